"""Slow jobs of the world process, one after another, without holding up its window."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Callable, Deque, Generator, Optional

from eyetrack_vr.errors import InputError

MAX_WAITING = 100

# A task runs in the loop. What it yields is called on another thread, and it gets back the result or the error.
Task = Generator[Callable[[], Any], Any, None]


class TaskQueue:
    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        self._on_error = on_error
        self._thread = ThreadPoolExecutor(1)
        self._waiting: Deque[Task] = deque()
        self._away: Optional[Future[Any]] = None

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, task: Task) -> None:
        if len(self._waiting) >= MAX_WAITING:
            raise InputError(f"{MAX_WAITING} requests are waiting, so this one was dropped")
        self._waiting.append(task)

    def advance(self) -> None:
        while self._waiting and (self._away is None or self._away.done()):
            task, back, self._away = self._waiting[0], self._away, None
            failure = back.exception() if back else None
            try:
                job = task.throw(failure) if failure else task.send(back.result() if back else None)
            except Exception as error:
                self._waiting.popleft()
                if not isinstance(error, StopIteration):
                    self._on_error(error)
            else:
                self._away = self._thread.submit(job)

    def stop(self) -> None:
        self._waiting.clear()
        self._thread.shutdown(wait=False)
