"""Gauss-Newton for the eye's pose in one frame, leaving out glints that do not reproject."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.calibration.model import EyeModel
from eyetrack_vr.gaze.surrogate import GAZE_ANGLES, VARIABLES, Surrogate
from eyetrack_vr.optics.forward import GLINTS, SHAPE

MAX_STEPS, SMALL_STEP, LARGEST_STEP = 8, 0.02, 0.6
REACH = 1.3  # how far past its samples the polynomial is trusted
FALSE_GLINT_SDS, FALSE_GLINT_MM = 5.0, 0.1  # a glint has to be off by both
ODD_SHAPE_SDS = 2.5
FREE_SD_MM, HELD_SD_MM = 8.0, 0.1
_RIDGE = 1e-3 * np.eye(VARIABLES)


class Solution(NamedTuple):
    variables: Array
    outputs: Array  # of the surrogate
    derivatives: Array  # (variables, outputs)
    covariance: Array
    glints_seen: int
    glints_used: int
    misfit: float
    fitted: Array  # by LED: its glint was used

    def gaze_sd_deg(self) -> float:
        """Along each axis, from this frame's noise alone."""
        slopes = self.derivatives[:, GAZE_ANGLES]
        variance_rad2 = float((self.covariance @ slopes * slopes).sum()) / 2
        return math.degrees(math.sqrt(max(variance_rad2, 0))) * max(self.misfit, 1)


class PoseSolver:
    def __init__(self, model: EyeModel) -> None:
        self._surrogate = Surrogate(model)
        self._sd_px = model.noise.vector_px(len(model.rig.leds_mm))
        self.anchoring_glints = 1 if len(model.rig.leds_mm) == 1 else 2  # so many place the eye
        self._false_glint_sds = max(FALSE_GLINT_SDS, FALSE_GLINT_MM * model.px_per_mm() / model.noise.glint_px)

    def solve(
        self, vector_px: Array, start: Array, centre_mm: Array, moved_sd_mm: float, held_sd_mm: float = HELD_SD_MM
    ) -> Solution:
        """The rotation centre may be `moved_sd_mm` from `centre_mm`, or `held_sd_mm` if too few glints place it."""
        # Four glints vouch for each other. Two or three are checked against where the eye was; fewer cannot place it.
        centre_sds_mm = (
            (held_sd_mm,) * self.anchoring_glints + (moved_sd_mm,) * (4 - self.anchoring_glints) + (FREE_SD_MM,)
        )
        seen = vector_px == vector_px
        wanted = np.concatenate([np.where(seen, vector_px, 0), centre_mm])
        scales = np.concatenate([seen / self._sd_px, centre_mm])
        glints = glints_seen = int(np.count_nonzero(seen) - GLINTS.start) // 2
        rows, variables, softened = len(wanted), start, False
        while True:
            scales[-3:] = 1 / centre_sds_mm[min(glints, 4)]
            for _ in range(MAX_STEPS):
                table = self._surrogate(variables)
                slopes, misses = table[1:, :rows] * scales, (wanted - table[0, :rows]) * scales
                covariance = cv2.invert(slopes @ slopes.T + _RIDGE, flags=cv2.DECOMP_CHOLESKY)[1]
                step = covariance @ (slopes @ misses)
                size = max(map(abs, step.tolist()))
                if size < SMALL_STEP:
                    variables = variables + step
                    break
                variables = np.clip(variables + step * min(LARGEST_STEP / size, 1), -REACH, REACH)
            squares = ((misses - step @ slopes) ** 2).tolist()
            by_glint = [x + y for x, y in zip(squares[GLINTS.start : -3 : 2], squares[GLINTS.start + 1 : -3 : 2])]
            odd_shape = sum(squares[SHAPE]) / (2 * ODD_SHAPE_SDS**2)
            jump = sum(squares[-3:]) if glints >= self.anchoring_glints else 0.0
            if max(by_glint, default=0) > self._false_glint_sds**2 or jump > FALSE_GLINT_SDS**2:
                worst = GLINTS.start + 2 * by_glint.index(max(by_glint))
                scales[worst : worst + 2], glints = 0, glints - 1
                if glints == 1:  # of two that disagree, either may be the false one
                    scales[GLINTS], glints = 0, 0
            elif odd_shape > 1 and not softened and glints >= 2:
                scales[SHAPE], softened = scales[SHAPE] / odd_shape, True  # a lid bends the shape first
            else:
                misfit = (sum(squares) / max(2 * glints - 1, 2)) ** 0.5 if size < SMALL_STEP else np.inf
                outputs, fitted = table[0] + step @ table[1:], scales[GLINTS.start : -3 : 2] > 0
                return Solution(variables, outputs, table[1:], covariance, glints_seen, glints, misfit, fitted)
