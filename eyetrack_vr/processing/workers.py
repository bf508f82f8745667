"""Frames and matrices are small, so threads only wait for each other. Cores are used by processes."""

import functools
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, TypeVar

import cv2
from threadpoolctl import threadpool_limits

from eyetrack_vr.features.network import Network

FRAMES_PER_PROCESS = 2000  # with fewer, starting a process takes longer than it saves
MOST_PROCESSES = 61  # Windows waits on no more
TASKS_PER_WORKER = 2  # handed out ahead, so that no worker waits and few results pile up
Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


class InOrder(Protocol):
    """Works like `map`. The outcomes do not depend on how many workers there are."""

    def __call__(self, work: Callable[[Task], Outcome], tasks: Iterable[Task], /) -> Iterator[Outcome]: ...


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def single_threaded() -> Iterator[None]:
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(before)


def load_network(path: Path) -> Network:
    """Loads the weights once in each process, and again if the file changes."""
    return _network(path, path.stat().st_mtime_ns if path.is_file() else 0)


@functools.lru_cache(maxsize=1)
def _network(path: Path, modified_ns: int) -> Network:
    return Network(path)


@contextmanager
def worker_processes(cores: int, frames: int) -> Iterator[InOrder]:
    """Starts as many processes as so many frames are worth. Where that is one, this process does the work."""
    count = min(cores, frames // FRAMES_PER_PROCESS, MOST_PROCESSES)
    if count < 2:
        yield map
        return
    context = multiprocessing.get_context("spawn")
    with _in_order(ProcessPoolExecutor(count, context, initializer=_start_worker), count) as in_order:
        yield in_order


@contextmanager
def worker_threads(cores: int) -> Iterator[InOrder]:
    """Starts threads, for work that a library does without Python's lock."""
    with _in_order(ThreadPoolExecutor(cores), cores) as in_order:
        yield in_order


@contextmanager
def _in_order(executor: Executor, workers: int) -> Iterator[InOrder]:
    def in_order(work: Callable[[Any], Any], tasks: Iterable[Any]) -> Iterator[Any]:
        running: deque[Future[Any]] = deque()
        for task in tasks:
            running.append(executor.submit(work, task))
            if len(running) >= TASKS_PER_WORKER * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    try:
        yield in_order
    finally:
        executor.shutdown(cancel_futures=True)


def own_process() -> Executor:
    """Starts one fresh process, so that a crash in a decoder takes nothing else along."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=_end_with_parent)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl+C ends it at once, and the parent tidies up
    cv2.setNumThreads(1)
    threadpool_limits(1)
    _end_with_parent()


def _end_with_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
