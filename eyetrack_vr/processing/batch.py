"""Many recordings: on all cores or on Dask, skipping what is done and carrying on past what fails."""

import enum
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eyetrack_vr.errors import InputError
from eyetrack_vr.processing.destination import fingerprint, is_current
from eyetrack_vr.processing.extraction import Advance, frames_due
from eyetrack_vr.processing.job import PASSES, ResultWriter, chosen_eyes, process_recording
from eyetrack_vr.processing.options import Options
from eyetrack_vr.processing.workers import own_process
from eyetrack_vr.recording.folder import open_recording

SCHEDULER_TIMEOUT_S = 10


class Result(enum.Enum):
    DONE = "done"
    CURRENT = "up to date"
    FAILED = "failed"


@dataclass(frozen=True)
class JobOutcome:
    source: Path
    folder: Path
    result: Result
    reason: str = ""  # of a failure; after a success, what else the user should know


def process_all(
    folders: Mapping[Path, Path],
    options: Options,
    write: ResultWriter,
    *,
    cores: int,
    scheduler: str | None,
    force: bool,
    bar: Any,
) -> Iterator[JobOutcome]:
    """Processes each recording that is not up to date, and yields how it went.

    `folders` leads from each recording to its results. `bar` is a tqdm, and counts frames.
    """
    frames = {}
    for source, folder in folders.items():
        try:
            recording = open_recording(source)
            if not force and is_current(folder, fingerprint(recording, options)):
                yield JobOutcome(source, folder, Result.CURRENT)
            else:
                frames[source] = PASSES * sum(frames_due(recording, one) for one in chosen_eyes(recording, options))
        except (InputError, OSError) as error:
            yield _failure(source, folder, error)
    bar.reset(sum(frames.values()))
    if not frames or (not scheduler and min(cores, len(frames)) == 1):
        for source in frames:
            yield _attempt(source, folders[source], options, write, cores, bar.update)
        return
    with _executor(scheduler, cores) as (executor, attempt):
        longest_first = sorted(frames, key=frames.__getitem__, reverse=True)
        spare = 1 if scheduler else cores // len(frames)
        sources = {executor.submit(attempt, one, folders[one], options, write, spare): one for one in longest_first}
        for future in as_completed(sources):
            source, crash = sources[future], future.exception()
            bar.update(frames[source])
            yield _failure(source, folders[source], crash) if crash else future.result()


@contextmanager
def _executor(scheduler: str | None, cores: int) -> Iterator[tuple[Executor, Callable[..., JobOutcome]]]:
    if scheduler:
        with _dask_client(scheduler) as client:
            yield client.get_executor(pure=False), _attempt
    else:
        threads = ThreadPoolExecutor(cores)
        try:
            yield threads, _attempt_apart
        finally:
            threads.shutdown(cancel_futures=True)


def _dask_client(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask: install eyetrack_vr with its dask extra") from error
    try:
        return Client(scheduler, timeout=SCHEDULER_TIMEOUT_S, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler} ({error})") from error


def _attempt_apart(source: Path, folder: Path, options: Options, write: ResultWriter, cores: int) -> JobOutcome:
    with own_process() as process:
        return process.submit(_attempt, source, folder, options, write, cores).result()


def _attempt(
    source: Path, folder: Path, options: Options, write: ResultWriter, cores: int, advance: Advance = abs
) -> JobOutcome:
    try:
        kept = process_recording(open_recording(source), folder, options, write, cores=cores, advance=advance)
    except Exception as error:  # whatever one recording does, the others go on
        return _failure(source, folder, error)
    return JobOutcome(source, folder, Result.DONE, " ".join(f"Your edits are kept as {path}." for path in kept))


def _failure(source: Path, folder: Path, error: BaseException) -> JobOutcome:
    reason = " ".join((str(error) if isinstance(error, (InputError, OSError)) else repr(error)).splitlines())
    return JobOutcome(source, folder, Result.FAILED, reason if str(source) in reason else f"{source}: {reason}")
