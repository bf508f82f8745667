"""Tracks the eye's centre of rotation, which moves only when the headset does."""

import math
from typing import Optional

import cv2
import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.gaze.pose_solver import FREE_SD_MM, Linearisation, Solution
from eyetrack_vr.gaze.surrogate import GAZE_ANGLES, ROTATION_CENTRE

SLIP_SD_MM, SLIP_SD_MM_PER_S = 0.2, 20.0
DRIFT_MM2_PER_S = 0.01
MOVED_CHI2, MOVEMENT_MEMORY_S = 12.0, 0.08
# Without LEDs. The pupil's shape gives the gaze to a degree or two, so only a larger disagreement is slip.
SLIPPED_DEG, SLIPPED_SDS = 2.0, 1.5
DISAGREEMENT_MEMORY_S, CATCH_UP_S = 0.3, 3.0


class RotationCentre:
    def __init__(self, calibrated_mm: Array) -> None:
        self.centre_mm, self.measured_s = calibrated_mm, -math.inf
        self._axes, self._variances_mm2, self._movement_mm2 = np.eye(3), [FREE_SD_MM**2] * 3, 0.0
        self._linear: Optional[Linearisation] = None
        self._disagreement_deg, self._slipped_s = np.zeros(2), -math.inf

    def moved_sd_mm(self, timestamp_s: float) -> float:
        """How far it may have moved since it was last measured."""
        return min(SLIP_SD_MM + SLIP_SD_MM_PER_S * (timestamp_s - self.measured_s), FREE_SD_MM)

    def kalman_update(self, solution: Solution, timestamp_s: float) -> Array:
        """Returns the solution's outputs with the filtered centre. The filter lets go as soon as the headset moves."""
        if solution.linear is not self._linear:
            self._turn_axes(solution.linear)
        elapsed_s, noise_factor = min(timestamp_s - self.measured_s, 60.0), max(solution.misfit, 1) ** 2
        self._movement_mm2 *= math.exp(-elapsed_s / MOVEMENT_MEMORY_S)
        surprises_mm = self._axes.dot(self.centre_mm - solution.outputs[ROTATION_CENTRE]).tolist()
        noises_mm2 = [noise_factor * noise for noise in self._noises_mm2]
        wander_mm2 = DRIFT_MM2_PER_S * elapsed_s + self._movement_mm2 + 1e-12
        totals_mm2 = [noise + variance + wander_mm2 for noise, variance in zip(noises_mm2, self._variances_mm2)]
        if sum([surprise * surprise / total for surprise, total in zip(surprises_mm, totals_mm2)]) > MOVED_CHI2:
            self._movement_mm2 = 4 * sum(surprise * surprise for surprise in surprises_mm)
            totals_mm2 = [total + self._movement_mm2 for total in totals_mm2]
        pulls = [noise_factor * surprise / total for surprise, total in zip(surprises_mm, totals_mm2)]
        outputs: Array = solution.outputs + self._outputs_per_pull.dot(pulls)
        self.centre_mm, self.measured_s = outputs[ROTATION_CENTRE], timestamp_s
        self._variances_mm2 = [noise - noise * noise / total for noise, total in zip(noises_mm2, totals_mm2)]
        return outputs

    def _turn_axes(self, linear: Linearisation) -> None:
        """Along the axes of the measurement's noise, the filter is three filters of one number each."""
        slopes = linear.derivatives[:, ROTATION_CENTRE]
        shared = slopes.T.dot(linear.covariance)
        _, noises_mm2, axes = cv2.eigen(shared.dot(slopes))
        self._variances_mm2 = (axes.dot(self._axes.T) ** 2).dot(self._variances_mm2).tolist()
        self._linear, self._axes, self._noises_mm2 = linear, axes, abs(noises_mm2[:, 0]).tolist()
        self._outputs_per_pull = axes.dot(shared).dot(linear.derivatives).T

    @property
    def has_slipped(self) -> bool:
        """Whether `outline_update` has left the calibrated place."""
        return self._slipped_s > -math.inf

    def outline_update(self, held: Solution, free: Solution, timestamp_s: float) -> bool:
        """Moves the centre if the pupil's shape contradicts it. Returns whether the held solution can be trusted."""
        elapsed_s, self.measured_s = timestamp_s - self.measured_s, timestamp_s
        apart_deg = np.degrees(free.outputs[GAZE_ANGLES] - held.outputs[GAZE_ANGLES])
        self._disagreement_deg += min(elapsed_s / DISAGREEMENT_MEMORY_S, 1.0) * (apart_deg - self._disagreement_deg)
        limit_deg = max(SLIPPED_DEG, SLIPPED_SDS * free.gaze_sd_deg())
        slipped = math.hypot(*self._disagreement_deg) > limit_deg
        if slipped:
            self._slipped_s = timestamp_s
        if timestamp_s - self._slipped_s < CATCH_UP_S:  # a running mean of the centres since the slip
            gain = min(elapsed_s / (timestamp_s - self._slipped_s + DISAGREEMENT_MEMORY_S), 1.0)
            self.centre_mm = self.centre_mm + gain * (free.outputs[ROTATION_CENTRE] - self.centre_mm)
        return not slipped and math.hypot(*apart_deg) < 2 * limit_deg
