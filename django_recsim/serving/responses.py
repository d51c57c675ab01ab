"""Reads and replaces the HTML of a response, which GZipMiddleware may have compressed."""

import gzip
import zlib
from contextlib import suppress

from django.http import HttpResponse, HttpResponseBase
from django.middleware.gzip import GZipMiddleware
from django.utils.text import compress_string


def get_html(response: HttpResponseBase) -> bytes:
    """Return the response's HTML, or nothing if it is no page, streamed, or otherwise encoded."""
    if not isinstance(response, HttpResponse) or "html" not in response.get("Content-Type", ""):
        return b""
    if response.get("Content-Encoding") == "gzip":
        with suppress(OSError, EOFError, zlib.error):
            return gzip.decompress(response.content)
    return b"" if response.has_header("Content-Encoding") else response.content


def set_html(response: HttpResponse, html: bytes) -> None:
    if response.has_header("Content-Encoding"):
        # The random bytes are Django's defence against BREACH.
        html = compress_string(html, max_random_bytes=GZipMiddleware.max_random_bytes)
    response.content = html
    if response.has_header("Content-Length"):
        response["Content-Length"] = len(html)
