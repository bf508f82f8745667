"""The sequential depth filter: a running mean over the current fixation. Direction is never smoothed."""

from typing import Optional

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.gaze.volume.types import Estimate

_MEMORY_S = 0.2
_SACCADE_SLOPE = 0.04  # about 2.3°
_VERGENCE_JUMP_SDS = 4.0


class DepthFilter:
    """Follows n streams side by side. Each sample counts by its precision, and fades with age."""

    def __init__(self) -> None:
        self._last: Optional[Estimate] = None
        self._time_s = 0.0
        self._weight: Array = np.zeros(1)

    def update(self, estimate: Estimate, time_s: float) -> Estimate:
        log_depth = estimate.log_depth
        weight = estimate.log_depth_sd**-2.0
        if self._last is not None and time_s >= self._time_s:
            same_fixation = (np.linalg.norm(estimate.slopes - self._last.slopes, axis=1) < _SACCADE_SLOPE) & (
                np.abs(log_depth - self._last.log_depth) < _VERGENCE_JUMP_SDS * estimate.log_depth_sd
            )
            kept = self._weight * same_fixation * np.exp((self._time_s - time_s) / _MEMORY_S)
            weight = weight + kept
            log_depth = log_depth + kept / weight * (self._last.log_depth - log_depth)
        # The sd stays as it is: most of it is calibration error, which does not average out.
        self._last, self._time_s, self._weight = estimate._replace(log_depth=log_depth), time_s, weight
        return self._last
