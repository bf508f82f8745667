"""Matches the two cameras' samples. Each is used once, and the times that come out strictly increase."""

import math
from collections import deque
from typing import Deque, Generic, Iterable, List, Tuple, TypeVar

Sample = TypeVar("Sample")
Group = Tuple[float, Tuple[Sample, ...]]  # a time, and one or two samples by eye id

CLOCK_STEP_S = 0.5
LONGEST_DELAY_S = 2.0  # of one eye's samples behind the other's
LONGEST_PERIOD_S = 0.05
PAIR_WITHIN_PERIODS = 0.75
PATIENCE_S, PATIENCE_PERIODS = 0.04, 2.5  # an eye that is further behind than both counts as silent


class Pairing(Generic[Sample]):
    def __init__(self, eye_ids: Iterable[int] = (0, 1)) -> None:
        self._both = len(set(eye_ids)) == 2
        self._queues: Tuple[Deque[Tuple[float, Sample]], ...] = (deque(), deque())
        self._newest_s, self._period_s = [math.nan, math.nan], [math.nan, math.nan]
        self._old_clock_s = [math.nan, math.nan]
        self._first_s, self._sent_s = math.nan, -math.inf

    def add(self, eye_id: int, timestamp_s: float, sample: Sample) -> List[Group[Sample]]:
        step_s = timestamp_s - self._newest_s[eye_id]
        if not math.isfinite(timestamp_s) or -CLOCK_STEP_S < step_s <= 0:
            return []
        since_step_s = abs(timestamp_s - self._old_clock_s[eye_id])
        if since_step_s < LONGEST_DELAY_S and since_step_s < abs(timestamp_s - self._newest_s[1 - eye_id]):
            return []  # it was on its way when the clock stepped back
        self._old_clock_s[eye_id] = math.nan
        groups: List[Group[Sample]] = []
        if step_s < 0:
            groups, self._old_clock_s[1 - eye_id] = self.flush(), self._sent_s
            self._sent_s, self._newest_s = -math.inf, [math.nan, math.nan]
        elif step_s < CLOCK_STEP_S:
            # Dropped frames lengthen steps and never shorten them, so the period follows short steps sooner.
            period_s = self._period_s[eye_id]
            gain = 0.3 if step_s < period_s else 0.05
            self._period_s[eye_id] = step_s if math.isnan(period_s) else period_s + gain * (step_s - period_s)
        if math.isnan(self._newest_s[0]) and math.isnan(self._newest_s[1]):
            self._first_s = timestamp_s
        self._newest_s[eye_id] = timestamp_s
        self._queues[eye_id].append((timestamp_s, sample))
        other_s = self._first_s if math.isnan(self._newest_s[1 - eye_id]) else self._newest_s[1 - eye_id]
        silent = timestamp_s - other_s > PATIENCE_S and timestamp_s - other_s > PATIENCE_PERIODS * self._period()
        return groups + self._release(everything=silent or not self._both)

    def flush(self) -> List[Group[Sample]]:
        """Returns the samples that still wait for a partner, at the end of a stream."""
        return self._release(everything=True)

    def _period(self) -> float:
        return min(LONGEST_PERIOD_S, *self._period_s)  # a period that is still NaN never compares as less

    def _release(self, *, everything: bool) -> List[Group[Sample]]:
        right, left = self._queues
        groups: List[Group[Sample]] = []
        while (right and left) or (everything and (right or left)):
            if right and left and abs(right[0][0] - left[0][0]) <= PAIR_WITHIN_PERIODS * self._period():
                (right_s, first), (left_s, second) = right.popleft(), left.popleft()
                group: Group[Sample] = ((right_s + left_s) / 2, (first, second))
            else:
                own_s, only = (right if not left or (right and right[0][0] < left[0][0]) else left).popleft()
                group = own_s, (only,)
            if group[0] > self._sent_s:
                self._sent_s = group[0]
                groups.append(group)
        return groups
