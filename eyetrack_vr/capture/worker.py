"""Works on frames beside the eye process's loop, which has to go on recording video."""

import sys
import threading
import time
from collections import deque
from types import FrameType
from typing import Any, Callable, Deque, Generic, List, Optional, Tuple, TypeVar

from eyetrack_vr.capture.signals import LockSignal, timed_signal
from eyetrack_vr.slow_steps import listen_for_slow_steps

SLOW_WORK_S = 0.005  # a frame at 200 Hz
# Slow work runs for a slice and then pauses. The loop may have to win the GIL back several times in a 5 ms frame.
SLICE_S = 0.0005
PAUSE_S = 0.0001  # long enough for a thread that waits for the GIL to wake and take it
CHORE_PAUSE_S = 0.0003  # in which the loop sends the result
Result = TypeVar("Result")


class Worker(Generic[Result]):
    """One thread that sleeps when it has nothing to do. What it is given must not raise.

    Python takes the GIL from a busy thread only after a timed wait: 5 ms, and on Windows up to a 15.6 ms tick more.
    So a job that announces a slow step, or follows three slow jobs, gives the GIL up by itself.
    """

    def __init__(self, next_chore: Callable[[], Optional[Callable[[], None]]] = lambda: None) -> None:
        """`next_chore` is asked after each job for work that can be done once the job's result has left."""
        self.skipped, self._next_chore = 0, next_chore
        self._waiting: Deque[Tuple[int, Callable[[], Result]]] = deque(maxlen=1)  # a queue would only add age
        self._results: Deque[Result] = deque()
        self._durations_s = deque([0.0], maxlen=3)
        self._expected_s, self._slice_end_s, self._paused_s = 0.0, 0.0, 0.0
        self._submitted, self._finished, self._stopped = 0, 0, False
        self._wake, self._go_on, self._pause = LockSignal(), timed_signal(), timed_signal()
        threading.Thread(target=self._work, name="eyetrack_vr", daemon=True).start()

    def submit(self, work: Callable[[], Result], patience_s: float) -> List[Result]:
        """Starts the work and returns the results that are ready, oldest first.

        It waits for this one only if it can be expected in time.
        """
        self.skipped += _take(self._waiting) is not None
        in_time = self._finished == self._submitted and self._expected_s < patience_s
        self._submitted += 1
        self._go_on.clear()
        self._waiting.append((self._submitted, work))
        self._wake.set()
        if in_time:
            self._go_on.wait(patience_s)
        return [self._results.popleft() for _ in range(len(self._results))]

    def stop(self) -> None:
        self._stopped = True
        self._wake.set()

    def _work(self) -> None:
        listen_for_slow_steps(self._run_in_slices)
        while not self._stopped:
            self._wake.wait()
            job = _take(self._waiting)
            if job and not self._stopped:
                self._run(*job)

    def _run(self, number: int, work: Callable[[], Result]) -> None:
        start_s, self._paused_s, tracer = time.perf_counter(), 0.0, sys.gettrace()
        if self._expected_s > SLOW_WORK_S:
            self._run_in_slices()
        self._results.append(work())
        sys.settrace(tracer)
        self._durations_s.append(time.perf_counter() - start_s - self._paused_s)
        self._expected_s = min(self._durations_s)
        self._finished = number
        self._go_on.set()
        chore = self._next_chore()
        if chore:
            self._pause.wait(CHORE_PAUSE_S)
            chore()
            sys.settrace(tracer)

    def _run_in_slices(self) -> None:
        """Ends the loop's wait, and has the rest of this job pause between its lines. The hook is this thread's."""
        self._go_on.set()
        sys.settrace(self._pause_if_due)
        caller = sys._getframe(1)
        while caller.f_back and caller.f_code is not self._run.__code__:  # `settrace` covers only the calls to come
            caller.f_trace, caller = self._pause_if_due, caller.f_back

    def _pause_if_due(self, frame: FrameType, event: str, argument: object) -> Any:
        now_s = time.perf_counter()
        if now_s >= self._slice_end_s:
            self._pause.wait(PAUSE_S)
            resumed_s = time.perf_counter()
            self._slice_end_s, self._paused_s = resumed_s + SLICE_S, self._paused_s + resumed_s - now_s
        return self._pause_if_due


def _take(slot: Deque[Result]) -> Optional[Result]:
    try:
        return slot.popleft()
    except IndexError:
        return None
