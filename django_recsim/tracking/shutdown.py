"""Lets the retry queue and the box counts finish when uvicorn stops.

After a graceful shutdown uvicorn raises SIGTERM again, which ends the process without Python's
exit handlers. Django supports no ASGI lifespan events, so we hold that second signal back until
the event loop closes and the queue has finished.
"""

import asyncio
import signal
import threading
from contextvars import Context
from types import FrameType
from typing import Any

from django_recsim.tracking.box_counts import box_counts
from django_recsim.tracking.retry_queue import retry_queue

# The event loop holds its tasks only weakly.
_tasks: list[asyncio.Task[None]] = []


async def prepare() -> None:
    """Call this on the event loop, during a request. It does nothing under any other server."""
    handler: Any = signal.getsignal(signal.SIGTERM)
    if not (
        getattr(handler, "__module__", None) == "uvicorn.server"
        and threading.current_thread() is threading.main_thread()
        and hasattr(signal, "pthread_sigmask")
    ):
        return

    def handle_and_hold_back(number: int, frame: FrameType | None) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        handler(number, frame)

    signal.signal(signal.SIGTERM, handle_and_hold_back)
    _tasks.append(asyncio.create_task(_finish_when_cancelled(), context=Context()))


async def _finish_when_cancelled() -> None:
    """Wait until the event loop closes, which cancels every task."""
    try:
        await asyncio.Event().wait()
    finally:
        box_counts.finish()
        retry_queue.finish()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
