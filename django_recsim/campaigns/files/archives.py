"""Splitting a stream of bytes into parts, and sending a zip archive while it is being written."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import RawIOBase
from itertools import groupby, islice
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

BLOCK_BYTES = 2**18
# Enough for a header and the first rows, after which a long list pauses to be checked.
UNJOINED_CHUNKS = 50


def split(chunks: Iterable[bytes], max_bytes: int) -> Iterator[Iterator[bytes]]:
    """Group whole chunks into parts of at most `max_bytes`. A larger chunk is a part by itself."""
    number = size = 0

    def part_number(chunk: bytes) -> int:
        nonlocal number, size
        size += len(chunk)
        if size > max_bytes:
            number += 1
            size = len(chunk)
        return number

    return (part for _, part in groupby(chunks, part_number))


def in_blocks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Join small chunks, since a server makes a system call for each one that it sends.

    The first few go alone, so that they don't wait for those that follow.
    """
    rest = filter(None, chunks)
    yield from islice(rest, UNJOINED_CHUNKS)
    yield from map(b"".join, split(rest, BLOCK_BYTES))


def zipped(files: Iterable[tuple[str, Iterable[bytes]]]) -> Iterator[bytes]:
    """Yield a zip archive of `files`, which are pairs of a name and the file's chunks."""
    pipe = _Pipe()
    with ZipFile(pipe, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, chunks in files:
            with archive.open(name, "w") as file:
                for block in in_blocks(chunks):
                    file.write(block)
                    _flush(file, archive)
                    yield pipe.drain()
    yield pipe.drain()


def _flush(file: Any, archive: Any) -> None:
    """Pass on what the compressor holds back, which may be thousands of rows.

    `zipfile` has no public way to do it. Should its private names change, rows only come later.
    """
    with suppress(AttributeError):
        size = file._compress_size
        held_back = file._compressor.flush(zlib.Z_SYNC_FLUSH)
        file._compress_size = size + archive.fp.write(held_back)


class _Pipe(RawIOBase):
    """A file that can't seek, so that ZipFile never goes back to bytes that were already sent."""

    _written = b""

    def write(self, data: Any) -> int:
        self._written += data
        return len(data)

    def drain(self) -> bytes:
        """Return what was written since the last call."""
        written = self._written
        self._written = b""
        return written
