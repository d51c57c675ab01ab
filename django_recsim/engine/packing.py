"""Turns named arrays into bytes and back, with no pickle."""

from io import BytesIO
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray


def pack(**arrays: Any) -> bytes:
    buffer = BytesIO()
    write(buffer, **arrays)
    return buffer.getvalue()


def unpack(data: bytes) -> dict[str, NDArray[Any]]:
    return read(BytesIO(data))


def write(stream: IO[bytes], /, **arrays: Any) -> None:
    np.savez(stream, allow_pickle=False, **arrays)


def read(stream: IO[bytes]) -> dict[str, NDArray[Any]]:
    with np.load(stream, allow_pickle=False) as arrays:
        return dict(arrays)
