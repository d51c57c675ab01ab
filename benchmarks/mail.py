"""Times mailing a newsletter to an SMTP server on loopback, beside a plain `send_mail` loop."""

import argparse
import asyncio
import multiprocessing
import socket
import time
from contextlib import contextmanager
from functools import partial

from django.test import override_settings

from benchmarks import large_site, scratch
from benchmarks.timing import in_new_process, peak_mebibytes
from tests.mail_server import smtp_settings

READS_PER_READER = 10
TEXT = {
    "subject": "{headline}, and more for you",
    "introduction": "Good morning. These are the stories that we think you will like.",
    "footer": "The Saltmere Courier, 1 Quay Street, Saltmere",
}


class Counter:
    """An SMTP handler that counts mails, and the distinct readers who get them."""

    def __init__(self, mails, readers):
        self._mails, self._readers, self._seen = mails, readers, set()

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self._seen.update(envelope.rcpt_tos)
        self._mails.value += 1
        self._readers.value = len(self._seen)
        return "250 OK"


def serve(listener, *counts):
    from aiosmtpd.smtp import SMTP

    async def forever():
        protocol = partial(SMTP, Counter(*counts), hostname="localhost")
        loop = asyncio.get_running_loop()
        server = await loop.create_server(protocol, sock=listener)
        await server.serve_forever()

    asyncio.run(forever())


@contextmanager
def smtp_server():
    """Yield the port of a server in a process of its own, and its counts of mails and readers."""
    context = multiprocessing.get_context("spawn")
    counts = context.Value("q", lock=False), context.Value("q", lock=False)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        # Or each new connection would wait 40 ms for an ACK, which only the loop would pay.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        process = context.Process(target=serve, args=(listener, *counts), daemon=True)
        process.start()
        try:
            yield listener.getsockname()[1], *counts
        finally:
            process.kill()


def timed(name, port, *arguments):
    """Call one of the two senders, and return its seconds, CPU seconds and peak memory."""
    import django
    from django.conf import settings

    django.setup()
    unlimited = {**settings.RECSIM, "MAILS_PER_MINUTE": 10**9}
    with override_settings(**smtp_settings(port), RECSIM=unlimited):
        started, cpu = time.perf_counter(), time.process_time()
        globals()[name](*arguments)
        return time.perf_counter() - started, time.process_time() - cpu, peak_mebibytes()


def ours():
    from django_recsim import schedule
    from django_recsim.models import Mailing

    while Mailing.objects.active().exists():
        schedule.mail(lambda message: None)


def plain_loop(count):
    """Mail the same templates with `send_mail`, with no checks and no record.

    Every reader gets the same five articles, so this loop makes no query for a mail either.
    """
    from django.conf import settings
    from django.contrib.auth.models import User
    from django.core.mail import send_mail
    from django.template.loader import render_to_string

    from django_recsim.campaigns.articles import stored_articles
    from django_recsim.campaigns.mail import composing
    from django_recsim.models import Mailing

    mailing = Mailing.objects.get()
    composer = composing.Composer(mailing.campaign, mailing)
    articles = list(map(composer.entry, filter(None, stored_articles(mailing.campaign, range(5)))))
    shared = {**TEXT, "articles": articles, "sender": "The Saltmere Courier", "date": "Today"}
    for pk, email in User.objects.values_list("pk", "email")[:count].iterator():
        context = {**shared, "unsubscribe_url": f"https://example.com/unsubscribe/{pk}/"}
        send_mail(
            TEXT["subject"],
            render_to_string(composing.TEXT_TEMPLATE, context),
            settings.RECSIM["MAIL_FROM"],
            [email],
            html_message=render_to_string(composing.HTML_TEMPLATE, context),
        )


def approve_newsletter():
    from benchmarks.campaigns import write_list
    from django_recsim.campaigns.mail import mailings
    from django_recsim.models import Campaign, Mailing

    write_list("--per-reader", "5", "--include-zero", "--verbosity", "0")
    campaign = Campaign.objects.get()
    seen = Mailing.objects.create(campaign=campaign, **TEXT).fingerprint(campaign)
    mailings.approve(campaign, seen=seen, user="benchmark", at=0, later_editions=False)


def measure(label, name, *arguments):
    """Print a sender's figures, and return its mails a second."""
    with smtp_server() as (port, mails, readers):
        seconds, cpu, memory = in_new_process(timed, name, port, *arguments)
        print(
            f"{label:16}{mails.value:9,} mails to {readers.value:9,} readers in {seconds:6.1f} s: "
            f"{mails.value / seconds:4.0f} a second, {1000 * cpu / mails.value:.2f} ms of CPU "
            f"each, {memory:.0f} MiB"
        )
        return mails.value / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--readers", type=int, default=100_000)
    parser.add_argument("--database", choices=["sqlite", *scratch.SERVERS], default="sqlite")
    arguments = parser.parse_args()
    with scratch.start(arguments.database):
        large_site.fill(arguments.readers * READS_PER_READER)
        approve_newsletter()
        # The loop runs before and after, since a machine's speed drifts.
        before = measure("send_mail loop", "plain_loop", arguments.readers // 20)
        rate = measure("django-recsim", "ours")
        after = measure("send_mail loop", "plain_loop", arguments.readers // 20)
        print(f"{2 * rate / (before + after):.2f}× the loop's rate")


if __name__ == "__main__":
    main()
