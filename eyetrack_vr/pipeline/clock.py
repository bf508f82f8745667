"""Time that runs on through the steps of Pupil's clock.

Any client can set that clock, by hours or back to zero. Datums and tables keep Pupil's times. Order, durations and
the timeline use *steady* time, which equals Pupil's until the first step.
"""

from typing import Callable, Iterable, List, NamedTuple, Sequence, Tuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.protocol.recorded import ClockStep

LEAST_STEP_S = 1.0  # the eyes' datums can reach the recorder this far out of order
LONGEST_DROPOUT_S = 600.0  # a longer silence of both cameras is a step forward, even if nobody recorded one
SETTLING_SAMPLES = 200  # around a step, samples from both clocks are mixed


class Epoch(NamedTuple):
    """A stretch between two steps, on Pupil's clock."""

    start_s: float
    end_s: float
    to_steady_s: float


class RecordingClock:
    def __init__(self, times_s: Array, recorded_steps: Iterable[ClockStep] = ()) -> None:
        """Finds the steps in `times_s`, which are those of frames or datums in the order of their arrival."""
        times_s = times_s[np.isfinite(times_s)]
        self.epochs: List[Epoch] = []
        first, to_steady_s = 0, 0.0
        for last, following in _steps(times_s, list(recorded_steps)):
            self.epochs.append(Epoch(*_range_s(times_s[first : last + 1]), to_steady_s))
            period_s = (self.epochs[-1].end_s - self.epochs[-1].start_s) / max(last - first, 1)
            to_steady_s += float(times_s[last] + period_s - times_s[following])
            first = following
        self.epochs.append(Epoch(*_range_s(times_s[first:]), to_steady_s))

    @property
    def steps(self) -> List[ClockStep]:
        pairs = zip(self.epochs, self.epochs[1:])
        return [ClockStep(after.start_s, before.to_steady_s - after.to_steady_s) for before, after in pairs]

    @property
    def span_s(self) -> Sequence[float]:
        """The first and last time, in steady time."""
        return self.epochs[0].start_s, self.epochs[-1].end_s + self.epochs[-1].to_steady_s

    def include(self, other: "RecordingClock") -> None:
        """Widens each stretch to hold another camera's times."""
        for index, (own, theirs) in enumerate(zip(self.epochs, other.epochs)):
            if min(_distance_s(own, theirs.start_s), _distance_s(theirs, own.start_s)) < LONGEST_DROPOUT_S:
                self.epochs[index] = own._replace(
                    start_s=min(own.start_s, theirs.start_s), end_s=max(own.end_s, theirs.end_s)
                )

    def steady_s(self, time_s: float) -> float:
        """Converts a lone time. One that occurred twice is taken as the earlier."""
        return time_s + self.epochs[self._nearest(time_s, 0)].to_steady_s

    def steady_times_s(self, times_s: Array) -> Array:
        return times_s if len(self.epochs) == 1 else np.array([self.steady_s(time_s) for time_s in times_s.tolist()])

    def distance_s(self, time_s: float) -> float:
        """Returns how far a time lies outside the recording."""
        return _distance_s(self.epochs[self._nearest(time_s, 0)], time_s)

    def follower(self) -> Callable[[float], float]:
        """Returns a converter for one camera's times in their order, which tells apart times that occurred twice."""
        index, last_s = 0, -np.inf

        def steady_s(time_s: float) -> float:
            nonlocal index, last_s
            if abs(time_s - last_s) > LEAST_STEP_S / 2:
                went_back = time_s < last_s - LEAST_STEP_S / 2
                index = self._nearest(time_s, min(index + went_back, len(self.epochs) - 1))
            last_s = time_s
            return time_s + self.epochs[index].to_steady_s

        return steady_s

    def followed_s(self, times_s: Array) -> Array:
        """Converts one camera's times in their order, as `follower` does."""
        return times_s if len(self.epochs) == 1 else np.fromiter(map(self.follower(), times_s), float, len(times_s))

    def _nearest(self, time_s: float, first: int) -> int:
        if first == len(self.epochs) - 1:
            return first
        return min(range(first, len(self.epochs)), key=lambda index: _distance_s(self.epochs[index], time_s))


def describe_step(step_s: float) -> str:
    size = f"{abs(step_s):.1f} s" if abs(step_s) < 3600 else f"{abs(step_s) / 3600:.1f} hours"
    return f"Pupil's clock stepped {'back' if step_s < 0 else 'forward'} by {size}"


def _range_s(times_s: Array) -> Tuple[float, float]:
    return (float(times_s.min()), float(times_s.max())) if len(times_s) else (0.0, 0.0)


def _distance_s(epoch: Epoch, time_s: float) -> float:
    return max(epoch.start_s - time_s, time_s - epoch.end_s, 0.0)


def _steps(times_s: Array, recorded: Sequence[ClockStep]) -> List[List[int]]:
    """Returns the last index before each step and the first after it."""
    changes_s = np.diff(times_s)
    groups: List[List[int]] = []
    for index in np.flatnonzero(np.abs(changes_s) > LEAST_STEP_S).tolist():
        # Only a jump that undoes the one before it is a late sample.
        if groups and index - groups[-1][1] < SETTLING_SAMPLES and _undoes(changes_s, groups[-1][1] - 1, index):
            groups[-1][1] = index + 1
        else:
            groups.append([index, index + 1])

    def is_step(last: int, following: int) -> bool:
        change_s = times_s[following] - times_s[last]
        told = any(abs(step.time_s - times_s[following]) + abs(step.step_s - change_s) < 2.0 for step in recorded)
        return bool(change_s < -LEAST_STEP_S or change_s > LONGEST_DROPOUT_S or told)

    return [group for group in groups if is_step(*group)]


def _undoes(changes_s: Array, earlier: int, later: int) -> bool:
    return bool(abs(changes_s[earlier] + changes_s[later]) < LEAST_STEP_S)
