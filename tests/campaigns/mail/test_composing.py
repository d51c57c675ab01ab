"""What a reader's mail holds."""

import email.policy
import re
from email import message_from_bytes

import pytest
from hypothesis import given
from hypothesis import strategies as st

from django_recsim.campaigns.mail.message import CampaignMessage
from django_recsim.shortcuts import reading_history
from tests.campaigns.mail.sending import (
    SENDER,
    body,
    confirmation,
    send,
    tick,
    unsubscribe_url,
    write,
)
from tests.campaigns.marketing import newsletter
from tests.host.models import Story, Subscriber
from tests.newsroom import browser, campaign_url, follow_link, page_text

pytestmark = pytest.mark.django_db


def test_a_mail_has_the_text_and_the_readers_articles_in_html_and_plain_text(
    campaign, sender, server, candidate
):
    write(sender, subject="For you: {headline}", introduction="Good\nmorning", footer="1 Quay St")
    confirmation(sender)()
    tick()
    mail = server.mail_to("ann")
    assert (mail["Subject"], mail["From"], mail["To"]) == (
        "For you: Candidate",
        SENDER,
        "ann@example.com",
    )
    link = f"https://courier.example{candidate.get_absolute_url()}?utm_source=newsletter"
    for content in (body(mail), body(mail, "plain")):
        assert all(each in content for each in (link, "1 Quay St", unsubscribe_url(mail)))
        assert "Seed" not in content
    assert "Good<br>morning" in body(mail)


def test_the_one_click_headers_reach_the_server_as_plain_urls(campaign, sender, server):
    send(sender)
    raw = server.envelopes[0].content.decode("ascii")
    assert re.search(r"\r\nList-Unsubscribe: <https://courier.example/recsim/[\w/-]+>\r\n", raw)
    assert "\r\nList-Unsubscribe-Post: List-Unsubscribe=One-Click\r\n" in raw
    assert len({server.mail_to(name)["Message-ID"] for name in server.names}) == 3


def test_a_headline_and_an_introduction_stay_text(campaign, sender, server):
    Story.objects.filter(title="Candidate").update(title="<b>A&B</b> {date}\r\nBcc: x@example.com")
    write(sender, subject="{headline}", introduction="<script>alert(1)</script>")
    confirmation(sender)()
    tick()
    mail = server.mail_to("bob")
    assert mail["Subject"] == "<b>A&B</b> {date} Bcc: x@example.com"
    assert mail["Bcc"] is None
    assert "<b>" not in body(mail)
    assert "<script>" not in body(mail)
    assert "<b>A&B</b>" in body(mail, "plain")


@pytest.mark.parametrize(
    "placeholder",
    ["{name}", "{{ first_name }}", "*|FNAME|*", "{Headline}", "{first-name}", "%%name%%"],
)
def test_a_placeholder_that_would_reach_readers_is_refused(campaign, sender, placeholder):
    page = write(sender, introduction=f"Dear {placeholder},")
    assert f"“{placeholder}” would not be filled in" in page_text(page)


TEXT = st.text(st.characters(codec="utf-8") | st.sampled_from("=_.-\n\r "), max_size=300)
WORDS = st.lists(st.text(st.characters(categories=["L", "N", "S"]), min_size=1), min_size=1)


@given(WORDS, TEXT, TEXT)
def test_any_text_survives_as_short_lines_of_ascii(words, text, html):
    subject = " ".join(words)
    text = f"{text}\n--=_recsim--\n"
    message = CampaignMessage(subject, text, SENDER, ["ann@example.com"])
    message.attach_alternative(html, "text/html")
    raw = message.message().as_bytes(linesep="\r\n")
    assert raw.isascii()
    assert max(map(len, raw.split(b"\r\n"))) <= 998
    mail = message_from_bytes(raw, policy=email.policy.default)
    assert mail["Subject"] == subject
    for subtype, content in (("plain", text), ("html", html)):
        assert re.split("\r\n?|\n", body(mail, subtype)) == re.split("\r\n?|\n", content)


def test_a_link_credits_the_read_to_its_recipient(server, sender, readers, candidate):
    newsletter(sender, link_tokens=True)
    send(sender)
    link = re.search(r"https://courier.example(/stories/\S+)", body(server.mail_to("ann"), "plain"))
    follow_link(browser(), link[1])
    assert [len(reading_history(each)["reads"]) for each in readers] == [2, 1, 1]


def test_a_host_overrides_a_block_and_uses_the_audiences_columns(
    server, sender, seed, candidate, customers, settings, tmp_path
):
    Subscriber.objects.create(customer="c1", address="ann@example.com", name="Ann & Co")
    folder = tmp_path / "django_recsim" / "mail"
    folder.mkdir(parents=True)
    (folder / "campaign.html").write_text(
        '{% extends "django_recsim/mail/campaign.html" %}'
        "{% block header %}Dear {{ member.name }}{% endblock %}"
    )
    settings.TEMPLATES = [{**settings.TEMPLATES[0], "DIRS": [tmp_path]}]
    newsletter(sender, include="zero")
    send(sender)
    assert "Dear Ann &amp; Co" in body(server.mail_to("ann"))


def test_the_preview_names_no_reader_and_runs_no_script(campaign, sender):
    write(sender, introduction="Hello")
    preview = sender.get(campaign_url("sample"))
    assert "Candidate" in preview.text
    assert "Hello" in preview.text
    assert "/unsubscribe/sample/" in preview.text
    assert not re.search(r"\b(ann|bob|cat)\b", preview.text)
    assert preview["Content-Security-Policy"].startswith("sandbox")
    assert sender.get(campaign_url("sample"), {"text": ""}).text.startswith("Today\n")


def test_a_test_goes_to_the_marketer_alone_and_marks_nothing(campaign, marketer, server):
    page = write(marketer, test="yes")
    assert "A test was sent to marketer@example.com." in page.text
    assert server.names == ["marketer"]
    assert server.mail_to("marketer")["Subject"] == "[Test] Today"
    assert not campaign.has_gone_out()
    server.stop()
    assert "The mail server did not take the test" in write(marketer, test="yes").text
