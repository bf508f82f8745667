"""Lets a step that takes longer than a frame say so to the thread that runs it."""

import threading
from typing import Callable

_thread = threading.local()


def announce_slow_step() -> None:
    """Call before more than about 3 ms of work. In Capture the eye loop then goes on; elsewhere nothing happens."""
    if hasattr(_thread, "listener"):
        _thread.listener()


def listen_for_slow_steps(listener: Callable[[], None]) -> None:
    """Sets what is called for the slow steps of the calling thread."""
    _thread.listener = listener
