"""Gauss-Newton for the eye's pose in one frame, leaving out glints that do not reproject."""

import math
from typing import List, NamedTuple, Optional, Tuple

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


class Linearisation:
    """The least-squares problem at one pose, which serves for as long as the eye stays within a small step of it."""

    def __init__(self, variables: Array, table: Array, scales: Array) -> None:
        """`scales` are the inverse standard deviations of the measured vector and the centre; 0 leaves a row out."""
        self.variables, self.outputs, self.derivatives, self.scales = variables, table[0], table[1:], scales
        self._expected, self._slopes = table[0, : len(scales)], table[1:, : len(scales)] * scales
        self.covariance = cv2.invert(self._slopes.dot(self._slopes.T.copy()) + _RIDGE, None, cv2.DECOMP_CHOLESKY)[1]
        self._gain = self.covariance.dot(self._slopes)
        self._gaze_sd_deg: Optional[float] = None

    def step(self, wanted: Array) -> Tuple[Array, List[float]]:
        """Returns the Gauss-Newton step, and the square of each miss that is left, in standard deviations."""
        misses = (wanted - self._expected) * self.scales
        step = self._gain.dot(misses)
        misses -= step.dot(self._slopes)
        return step, (misses * misses).tolist()

    def gaze_sd_deg(self) -> float:
        if self._gaze_sd_deg is None:
            slopes = self.derivatives[:, GAZE_ANGLES]
            self._gaze_sd_deg = math.degrees(math.sqrt(max(np.vdot(self.covariance.dot(slopes), slopes) / 2, 0)))
        return self._gaze_sd_deg


class Solution(NamedTuple):
    linear: Linearisation
    step: Array  # from its pose
    outputs: Array  # of the surrogate
    glints_seen: int
    glints_used: int
    misfit: float

    @property
    def variables(self) -> Array:
        variables: Array = self.linear.variables + self.step
        return variables

    @property
    def fitted(self) -> Array:
        """By LED: its glint was used."""
        return self.linear.scales[GLINTS.start : -3 : 2] > 0

    def gaze_sd_deg(self) -> float:
        """Along each axis, from this frame's noise alone."""
        return self.linear.gaze_sd_deg() * max(self.misfit, 1)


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
        variables, softened = start, False
        table = self._surrogate(variables)
        while True:
            scales[-3:] = 1 / centre_sds_mm[min(glints, 4)]
            for _ in range(MAX_STEPS):
                linear = Linearisation(variables, table, scales)
                step, squares = linear.step(wanted)
                size = max(map(abs, step.tolist()))
                if size < SMALL_STEP:
                    break
                variables = np.minimum(np.maximum(variables + step * min(LARGEST_STEP / size, 1), -REACH), REACH)
                table = self._surrogate(variables)
            false_led, odd_shape = self._outliers(squares, glints)
            if false_led is not None:
                worst = GLINTS.start + 2 * false_led
                scales[worst : worst + 2], glints = 0, glints - 1
                if glints == 1:  # of two that disagree, either may be the false one
                    scales[GLINTS], glints = 0, 0
            elif odd_shape > 1 and not softened:
                scales[SHAPE], softened = scales[SHAPE] / odd_shape, True  # a lid bends the shape first
            else:
                solution = _solution(linear, step, squares, glints_seen, glints)
                return (
                    solution
                    if size < SMALL_STEP
                    else solution._replace(misfit=math.inf, step=variables - linear.variables)
                )

    def solve_near(self, last: Solution, wanted: Array) -> Optional[Solution]:
        """Takes one step with the glints and the linearisation of an earlier frame. None if those no longer serve.

        `wanted` is the measured vector, with any number for a glint that was not used, and then the rotation centre.
        """
        step, squares = last.linear.step(wanted)
        false_led, odd_shape = self._outliers(squares, last.glints_used)
        if max(map(abs, step.tolist())) < SMALL_STEP and false_led is None and odd_shape <= 1:
            return _solution(last.linear, step, squares, last.glints_seen, last.glints_used)
        return None

    def _outliers(self, squares: List[float], glints: int) -> Tuple[Optional[int], float]:
        """Returns the LED whose glint has to go, if any, and how odd the pupil's shape is: over 1 is too odd."""
        by_glint = [x + y for x, y in zip(squares[GLINTS.start : -3 : 2], squares[GLINTS.start + 1 : -3 : 2])]
        worst, jump = max(by_glint, default=0), sum(squares[-3:]) if glints >= self.anchoring_glints else 0.0
        false_led = by_glint.index(worst) if worst > self._false_glint_sds**2 or jump > FALSE_GLINT_SDS**2 else None
        return false_led, sum(squares[SHAPE]) / (2 * ODD_SHAPE_SDS**2) if glints >= 2 else 0.0


def _solution(linear: Linearisation, step: Array, squares: List[float], glints_seen: int, glints: int) -> Solution:
    misfit = math.sqrt(sum(squares) / max(2 * glints - 1, 2))
    return Solution(linear, step, linear.outputs + step.dot(linear.derivatives), glints_seen, glints, misfit)
