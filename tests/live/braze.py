"""A Liquid engine with stand-ins for what Braze adds to Liquid, as Braze's docs describe it."""

import json
import re
from base64 import b64encode
from contextlib import closing, suppress
from http.client import HTTPConnection
from urllib.parse import urlsplit

from liquid import Environment

TIMEOUT_SECONDS = 2
RETRIES = 5


class AbortedError(Exception):
    """The mail is not sent."""


class Tag:
    blank = False

    def __init__(self, token, arguments):
        self.token = token
        self.arguments = arguments

    @classmethod
    def parse(cls, token, parser):
        return cls(token, parser.raw_expression())


class AbortMessage(Tag):
    def render(self, context, buffer):
        raise AbortedError(self.arguments.strip("()'"))


class ConnectedContent(Tag):
    def render(self, context, buffer):
        braze = context.env
        url, *options = re.split(r"\s+:", self.arguments)
        options = dict(option.partition(" ")[::2] for option in options)
        assert set(options) <= {"basic_auth", "retry", "save"}
        url = braze.render(url, braze.profile)
        for _ in range(1 + RETRIES * ("retry" in options)):
            status, body = _get(url, braze.credentials[options["basic_auth"]])
            if status < 500:
                break
            braze.back_off()
        else:
            if "retry" in options:
                raise AbortedError("Out of retries")
        if status == 200:
            context.assign(options["save"], {**json.loads(body), "__http_status_code__": status})


class Braze(Environment):
    """`credentials` has "username:password" by name. `back_off` is called after a failed call."""

    def __init__(self, credentials, back_off=lambda: None):
        super().__init__()
        self.tags |= {"connected_content": ConnectedContent, "abort_message": AbortMessage}
        self.credentials = credentials
        self.back_off = back_off

    def mail(self, source, **profile):
        """Return the mail's HTML for a user, whose attributes Braze writes as ${name}."""
        self.profile = profile
        return self.render(re.sub(r"\$\{(\w+)\}", r"\1", source), profile)


def _get(url, credential):
    """Return the status and the body, and follow no redirect. A timeout is Braze's status 599."""
    parts = urlsplit(url)
    assert parts.hostname in ("localhost", "127.0.0.1")
    headers = {
        "Authorization": f"Basic {b64encode(credential.encode()).decode()}",
        "Content-Type": "application/json",
        "Accept": "*/*",
        "User-Agent": "Braze Sender 0123456789abcdef",
    }
    connection = HTTPConnection(parts.netloc, timeout=TIMEOUT_SECONDS)
    with closing(connection), suppress(TimeoutError):
        connection.request("GET", f"{parts.path}?{parts.query}", headers=headers)
        response = connection.getresponse()
        return response.status, response.read()
    return 599, b""
