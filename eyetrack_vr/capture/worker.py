"""Works on frames beside the eye process's loop, which has to go on recording video."""

import threading
import time
from collections import deque
from typing import Callable, Deque, Generic, List, Optional, TypeVar

Result = TypeVar("Result")


class Worker(Generic[Result]):
    """One thread that sleeps when it has nothing to do. What it is given must not raise."""

    def __init__(self) -> None:
        self.skipped = 0
        self._waiting: Deque[Callable[[], Result]] = deque(maxlen=1)  # a queue would only add age
        self._results: Deque[Result] = deque()
        self._durations_s = deque([0.0], maxlen=3)
        self._stopped = False
        # Bare locks as signals: an Event or a Future costs several times as much for each frame.
        self._wake, self._idle = threading.Lock(), threading.Lock()
        self._wake.acquire()
        threading.Thread(target=self._work, name="eyetrack_vr", daemon=True).start()

    def submit(self, work: Callable[[], Result], patience_s: float) -> List[Result]:
        """Starts the work and returns the results that are ready, oldest first.

        It waits for this one only if it can be expected in time.
        """
        self.skipped += _take(self._waiting) is not None
        was_idle = self._idle.acquire(blocking=False)
        self._waiting.append(work)
        _signal(self._wake)
        if was_idle and min(tuple(self._durations_s)) < patience_s and self._idle.acquire(timeout=patience_s):
            _signal(self._idle)
        return [self._results.popleft() for _ in range(len(self._results))]

    def stop(self) -> None:
        self._stopped = True
        _signal(self._wake)

    def _work(self) -> None:
        while self._wake.acquire() and not self._stopped:
            work = _take(self._waiting)
            if work:
                start_s = time.perf_counter()
                self._results.append(work())
                self._durations_s.append(time.perf_counter() - start_s)
            if not self._waiting:
                _signal(self._idle)


def _signal(lock: threading.Lock) -> None:
    try:  # noqa: SIM105  (`suppress` is slow)
        lock.release()
    except RuntimeError:  # it is signalled already
        pass


def _take(slot: Deque[Result]) -> Optional[Result]:
    try:
        return slot.popleft()
    except IndexError:
        return None
