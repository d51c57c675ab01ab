"""A download as an HTTP response."""

from collections.abc import AsyncIterator, Iterator

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.cache import add_never_cache_headers
from django.utils.http import content_disposition_header

from django_recsim.campaigns.files.export import Export


def streamed(
    request: HttpRequest, export: Export, chunks: Iterator[bytes]
) -> StreamingHttpResponse:
    """Return a response that streams the export's chunks as an attachment."""
    return attachment(request, chunks, export.filename, export.content_type)


def attachment(
    request: HttpRequest, chunks: Iterator[bytes], filename: str, content_type: str
) -> StreamingHttpResponse:
    """Return a response that streams a file, and is never cached."""
    response = StreamingHttpResponse(
        _asynchronous(chunks) if isinstance(request, ASGIRequest) else chunks,
        content_type=content_type,
    )
    response["Content-Disposition"] = content_disposition_header(True, filename) or ""
    add_never_cache_headers(response)
    return response


async def _asynchronous(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    """Yield the chunks asynchronously. Under ASGI, Django gathers a plain iterator in memory."""
    while chunk := await sync_to_async(lambda: next(chunks, b""))():
        yield chunk
