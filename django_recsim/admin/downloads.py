"""A CSV as a download."""

from collections.abc import AsyncIterator, Iterator
from itertools import chain

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.cache import add_never_cache_headers
from django.utils.http import content_disposition_header

from django_recsim import clock


def csv_download(request: HttpRequest, name: str, chunks: Iterator[str]) -> StreamingHttpResponse:
    # Excel reads UTF-8 only after a byte order mark. Taking the first chunk now makes a faulty
    # hook an error page, not a file that stops short.
    chunks = chain(["\ufeff" + next(chunks)], chunks)
    response = StreamingHttpResponse(
        _asynchronous(chunks) if isinstance(request, ASGIRequest) else chunks,
        content_type="text/csv; charset=utf-8",
    )
    filename = f"{name}-{clock.moment(clock.now()):%Y-%m-%d}.csv"
    response["Content-Disposition"] = content_disposition_header(True, filename) or ""
    add_never_cache_headers(response)
    return response


async def _asynchronous(chunks: Iterator[str]) -> AsyncIterator[str]:
    """Under ASGI, Django would gather a plain iterator in memory."""
    while chunk := await sync_to_async(lambda: next(chunks, ""))():
        yield chunk
