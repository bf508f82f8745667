"""From a client's stream of reference samples to targets, and what their layout says of Unity's aspect ratio."""

import math
from typing import Iterable, List, NamedTuple, Optional, Sequence

import numpy as np

from eyetrack_vr.arrays import Array, stack
from eyetrack_vr.calibration.failure import CalibrationError, Failure

MAX_REFERENCES, MAX_TARGETS = 200_000, 300
NEAREST_TARGET_MM = 50.0
SAME_TARGET_SHARE = 0.005  # of its distance: about 0.3°
LONGEST_PAUSE_S = 1.0
SHORTEST_TARGET_S = 0.2
ASPECT_RANGE = (0.4, 3.0)


class Reference(NamedTuple):
    """One sample, with y down. From Unity, y is still divided by the aspect ratio."""

    timestamp_s: float
    position_headset_mm: Sequence[float]


class Target(NamedTuple):
    start_s: float
    end_s: float
    position_headset_mm: Array

    def with_aspect(self, aspect: float) -> "Target":
        return self._replace(position_headset_mm=self.position_headset_mm * np.array([1.0, aspect, 1.0]))


def group_targets(references: Sequence[Reference]) -> List[Target]:
    """Runs of samples at one place, in order of time. Samples that are not finite and in front are left out."""
    if not references:
        raise CalibrationError(Failure.NO_TARGETS)
    if len(references) > MAX_REFERENCES:
        raise CalibrationError(Failure.TOO_MANY_TARGETS, f"the limit is {MAX_REFERENCES} samples")
    rows = [(time_s, *position_mm) for time_s, position_mm in references]
    usable = sorted(row for row in rows if len(row) == 4 and math.isfinite(sum(row)) and row[3] >= NEAREST_TARGET_MM)
    if not usable:
        raise CalibrationError(Failure.BAD_TARGETS, f"none is finite and at least {NEAREST_TARGET_MM:.0f} mm ahead")
    runs = [[usable[0]]]
    for row in usable[1:]:
        moved_mm = max(abs(now - first) for now, first in zip(row[1:], runs[-1][0][1:]))
        if moved_mm > SAME_TARGET_SHARE * row[3] or row[0] - runs[-1][-1][0] > LONGEST_PAUSE_S:
            runs.append([])
        runs[-1].append(row)
        if len(runs) > MAX_TARGETS:
            raise CalibrationError(Failure.TOO_MANY_TARGETS, f"the limit is {MAX_TARGETS}")
    targets = []
    for run in runs:
        margin_s = max(SHORTEST_TARGET_S - (run[-1][0] - run[0][0]), 0) / 2
        targets.append(Target(run[0][0] - margin_s, run[-1][0] + margin_s, np.median(np.array(run)[:, 1:], axis=0)))
    return targets


def aspect_from_circles(targets: Sequence[Target]) -> Optional[float]:
    """hmd-eyes puts its targets on circles, so the ellipse that they arrive on gives the ratio exactly."""
    for plane_mm in _planes_mm(targets):
        x, y = ((plane_mm - plane_mm.mean(axis=0)) / (np.ptp(plane_mm, axis=0).max() + 1e-9)).T
        # One of the points may be the circle's centre. Four points fit any such ellipse; the fifth is the check.
        for kept in [np.arange(len(x)) != centre for centre in range(-1, len(x))]:
            terms = stack(-y * y, x, y, 1.0)[kept]
            if len(terms) >= 5:
                weights, _, rank, _ = np.linalg.lstsq(terms, x[kept] ** 2, rcond=1e-6)
                exact = rank == 4 and np.abs(terms @ weights - x[kept] ** 2).max() < 1e-4
                if exact and ASPECT_RANGE[0] ** 2 < weights[0] < ASPECT_RANGE[1] ** 2:
                    return math.sqrt(weights[0])
    return None


def aspect_if_square(targets: Sequence[Target]) -> Optional[float]:
    """The ratio that would make the layout as high as it is wide."""
    spread_x, spread_y = np.sqrt(sum(plane_mm.var(axis=0) for plane_mm in _planes_mm(targets)) + np.zeros(2))
    return float(spread_x / spread_y) if ASPECT_RANGE[0] * spread_y < spread_x < ASPECT_RANGE[1] * spread_y else None


def _planes_mm(targets: Sequence[Target]) -> Iterable[Array]:
    positions_mm = np.unique(np.round([target.position_headset_mm for target in targets], 3), axis=0)
    return (positions_mm[positions_mm[:, 2] == z_mm, :2] for z_mm in np.unique(positions_mm[:, 2]))
