"""Signals from one thread to another, whose timed wait never runs on to Windows' next 15.6 ms tick."""

import ctypes
import sys
import threading
import weakref
from typing import Any, Union

# From synchapi.h and winnt.h.
CREATE_WAITABLE_TIMER_HIGH_RESOLUTION = 0x2
TIMER_ALL_ACCESS = 0x1F0003
INFINITE = -1
TIMER_UNITS_PER_S = 10_000_000


class LockSignal:
    """A signal made of a bare lock: an `Event` costs several times as much. On Windows, use only its untimed wait."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._lock.acquire()

    def set(self) -> None:
        try:  # noqa: SIM105  (`suppress` is slow)
            self._lock.release()
        except RuntimeError:  # it is set already
            pass

    def clear(self) -> None:
        self._lock.acquire(False)

    def wait(self, timeout_s: float = -1) -> None:
        """Returns when the signal is set, and clears it, or when the time is up."""
        self._lock.acquire(True, timeout_s)


class WindowsSignal:
    """A signal made of an event and a high-resolution timer, which is its own and changes no setting of the process.

    Windows has such timers from version 10, 1803. Before that, `wait` returns at once rather than too late.
    """

    def __init__(self) -> None:
        # Only the wait lets go of the GIL, which the other thread would take.
        self._kernel32: Any = ctypes.PyDLL("kernel32")
        self._wait_for_any = ctypes.CDLL("kernel32").WaitForMultipleObjects
        self._kernel32.CreateEventW.restype = self._kernel32.CreateWaitableTimerExW.restype = ctypes.c_void_p
        self._event = self._owned(self._kernel32.CreateEventW(None, False, False, None))
        self._timer = self._owned(
            self._kernel32.CreateWaitableTimerExW(None, None, CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, TIMER_ALL_ACCESS)
        )
        self._handles = (ctypes.c_void_p * 2)(self._event, self._timer)

    def set(self) -> None:
        self._kernel32.SetEvent(self._event)

    def clear(self) -> None:
        self._kernel32.ResetEvent(self._event)

    def wait(self, timeout_s: float) -> None:
        """Returns when the signal is set, and clears it, or when the time is up."""
        due = ctypes.c_int64(-round(timeout_s * TIMER_UNITS_PER_S))  # negative means from now
        armed = self._timer and self._kernel32.SetWaitableTimer(self._timer, ctypes.byref(due), 0, None, None, False)
        self._wait_for_any(2 if armed else 1, self._handles, False, INFINITE if armed else 0)

    def _owned(self, address: int) -> ctypes.c_void_p:
        handle = ctypes.c_void_p(address)
        if handle:
            weakref.finalize(self, self._kernel32.CloseHandle, handle).atexit = False
        return handle


def timed_signal() -> Union[LockSignal, WindowsSignal]:
    """Makes the signal whose timed wait is exact on this system."""
    return WindowsSignal() if sys.platform == "win32" else LockSignal()
