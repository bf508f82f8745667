"""Windows' timing on a fake clock: timed waits, `time.monotonic` and `time.time` tick, and its precise calls do not.

A timed wait takes no real time. Unless it is signalled already, it moves the clock to the moment at which it ends.
"""

import ctypes
import math
import sys
import threading
import time
from datetime import datetime, timedelta
from types import SimpleNamespace

TICK_S, HIGH_RESOLUTION_S = 1 / 64, 0.0005
HIGH_RESOLUTION_FLAG, WAIT_TIMEOUT = 0x2, 0x102


class Windows:
    def __init__(self, monkeypatch, has_high_resolution=True):
        self.now_s, self.handles, self._has_high_resolution = 100.0, {}, has_high_resolution
        self._count, self._real_lock = 0, threading.Lock
        clocks = SimpleNamespace(perf_counter=lambda: self.now_s, monotonic=lambda: self.now_s // TICK_S * TICK_S)
        clocks.sleep, clocks.time = self._wait_for_tick, clocks.monotonic
        stand_ins = {
            time: clocks,
            threading: SimpleNamespace(**{**vars(threading), "Lock": self._lock}),
            sys: SimpleNamespace(**{**vars(sys), "platform": "win32"}),
            ctypes: SimpleNamespace(**{**vars(ctypes), "PyDLL": self._kernel32, "CDLL": self._kernel32}),
        }
        for module in [module for name, module in sys.modules.items() if name.startswith("eyetrack_vr.capture.")]:
            for real, stand_in in stand_ins.items():
                if getattr(module, real.__name__, None) is real:
                    monkeypatch.setattr(module, real.__name__, stand_in)

    def _wait_for_tick(self, seconds):
        if seconds > 0:
            self.now_s = math.ceil((self.now_s + seconds) / TICK_S) * TICK_S

    def _lock(self):
        lock = self._real_lock()

        def acquire(blocking=True, timeout=-1):
            taken = lock.acquire(blocking and timeout < 0)
            if not taken:
                self._wait_for_tick(timeout)
            return taken

        return SimpleNamespace(acquire=acquire, release=lock.release)

    def _kernel32(self, name):
        def create_timer(attributes, name, flags, access):
            step_s = HIGH_RESOLUTION_S if flags & HIGH_RESOLUTION_FLAG else TICK_S
            return self._open(step_s=step_s) if step_s == TICK_S or self._has_high_resolution else None

        def set_timer(timer, due, *_):
            assert due._obj.value <= 0
            step_s = self.handles[timer.value].step_s
            self.handles[timer.value].due_s = math.ceil((self.now_s - 1e-7 * due._obj.value) / step_s) * step_s
            return True

        def read_precise_time(filetime):
            since_1601 = datetime(1970, 1, 1) + timedelta(seconds=self.now_s) - datetime(1601, 1, 1)
            filetime._obj.value = 10 * (since_1601 // timedelta(microseconds=1))

        return SimpleNamespace(
            GetSystemTimePreciseAsFileTime=read_precise_time,
            CreateEventW=lambda *_: self._open(),
            CreateWaitableTimerExW=create_timer,
            SetWaitableTimer=set_timer,
            SetEvent=lambda event: setattr(self.handles[event.value], "due_s", -math.inf),
            ResetEvent=lambda event: setattr(self.handles[event.value], "due_s", math.inf),
            WaitForMultipleObjects=self._wait_for_any,
            CloseHandle=lambda handle: self.handles.pop(handle.value),
        )

    def _open(self, **fields):
        self._count += 1
        self.handles[self._count] = SimpleNamespace(due_s=math.inf, **fields)
        return self._count

    def _wait_for_any(self, count, handles, wait_for_all, timeout_ms):
        waited = [self.handles[handle] for handle in handles[:count]]
        first = min(waited, key=lambda one: one.due_s)
        if first.due_s == math.inf:
            assert timeout_ms >= 0, "this wait would never end"
            self._wait_for_tick(timeout_ms / 1000)
            return WAIT_TIMEOUT
        self.now_s, first.due_s = max(self.now_s, first.due_s), math.inf
        return waited.index(first)
