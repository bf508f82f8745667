"""One robust least-squares fit of rig, camera and anatomy, together with the eye's pose at each target.

A pose touches only its own target's rows, so poses are eliminated target by target (the Schur complement).
That keeps the cost linear in the number of targets, and makes leaving one out a subtraction.
"""

from typing import NamedTuple, Tuple

import numpy as np

from eyetrack_vr.algebra import product, solve
from eyetrack_vr.arrays import Array, rotate, stack, unit
from eyetrack_vr.calibration import unknowns
from eyetrack_vr.calibration.model import EyeModel
from eyetrack_vr.optics.eye import Pose, fixate
from eyetrack_vr.optics.forward import GLINTS, SHAPE

# A target's rows: the measured vector, then the eye's shift from its mean place (mm), then its miss of the target (°).
WOBBLE, MISS = slice(-5, -2), slice(-2, None)
SHAPE_ROWS, CENTRE_ROWS, GLINT_ROWS, WOBBLE_ROWS, MISS_ROWS = range(5)
POSE_UNKNOWNS = 6  # rotation centre, slopes of the optical axis, pupil diameter
STEP = 1e-5
STALE_GAIN = 1.0  # in cost. Until then the fit has moved by under one standard deviation, and keeps its derivatives
STUDENT_DEGREES = 5.0
# Features in mm at the eye, then wobble in mm and miss in degrees. The fit estimates each from its residuals.
FIRST_SD = np.array([0.04, 0.02, 0.04, 0.4, 0.5])
STILL_HEADSET_SD_MM = 0.05
LEAST_SD = np.array([0.006, 0.004, 0.004, 0.03, 0.08])
MOST_SD = np.array([0.2, 0.08, 0.2, 3.0, 1.0])


class _Linear(NamedTuple):
    """Residuals and their derivatives, by target and row."""

    residuals: Array
    by_shared: Array
    by_pose: Array

    def scaled(self, scales: Array) -> "_Linear":
        return _Linear(self.residuals * scales, self.by_shared * scales[..., None], self.by_pose * scales[..., None])

    def pose_solver(self, damping: float = 0.0) -> Array:
        transposed = np.swapaxes(self.by_pose, 1, 2)
        normal = transposed @ self.by_pose
        return solve(normal * (1 + damping * np.eye(POSE_UNKNOWNS)) + 1e-9 * np.eye(POSE_UNKNOWNS), transposed)

    def without_poses(self, solver: Array) -> Tuple[Array, Array, Array]:
        """The reduced derivatives, and each target's share of the normal matrix and of the gradient."""
        reduced = self.by_shared - self.by_pose @ (solver @ self.by_shared)
        transposed = np.swapaxes(reduced, 1, 2)
        return reduced, transposed @ self.by_shared, rotate(transposed, self.residuals)


def _shared_nudges(shared: int, rows: int) -> Tuple[Array, Array]:
    """Returns which nudge moves each unknown, as (unknowns, nudges), and which rows it can move, as (rows, unknowns).

    An LED moves its own glint alone, and the mean place of the eye only the wobble. So three nudges serve them all.
    """
    nudge_of, moved = np.arange(shared + POSE_UNKNOWNS), np.ones((rows, shared + POSE_UNKNOWNS), bool)
    moved[: WOBBLE.start, unknowns.CENTRE_MM] = moved[MISS, unknowns.CENTRE_MM] = False
    for led, first in enumerate(range(unknowns.LEDS_MM.start, shared, 3)):
        nudge_of[first : first + 3] = nudge_of[unknowns.CENTRE_MM]
        moved[:, first : first + 3] = ((np.arange(rows) - GLINTS.start) // 2 == led)[:, None]
    return nudge_of[:, None] == np.unique(nudge_of), moved


class Adjustment:
    def __init__(self, start: EyeModel, prior: unknowns.RigPrior, vectors_px: Array, targets_mm: Array) -> None:
        self._start, self._vectors_px, self._targets_mm = start, vectors_px, targets_mm
        self.prior_mean, self.prior_sd = unknowns.prior_belief(prior, float(start.camera.focal_px))
        self.shared = self.prior_mean.copy()
        self.shared[unknowns.CENTRE_MM] = start.rotation_centre_mm
        px_per_mm = start.px_per_mm()
        self._units = np.array([px_per_mm, px_per_mm, px_per_mm, 1, 1])
        self.sd = FIRST_SD * self._units
        if not len(start.rig.leds_mm):  # nothing then tells a shift of the eye from a turn
            self.sd[WOBBLE_ROWS] = STILL_HEADSET_SD_MM
        self._kinds = np.repeat(np.arange(5), [3, 2, vectors_px.shape[1] - 5, 3, 2])
        # Rows that go wrong together are weighed together: the ellipse's shape, its centre, each glint, and so on.
        sizes = [3, 2, *[2] * len(start.rig.leds_mm), 3, 2]
        groups = np.repeat(np.arange(len(sizes)), sizes)
        self._together = (groups[:, None] == groups).astype(float)
        self._nudged, self._moved_rows = _shared_nudges(len(self.shared), len(groups))
        self.used = np.c_[np.isfinite(vectors_px), np.ones((len(vectors_px), 5), bool)]

        resting = Pose(start.rotation_centre_mm, np.array([0.0, 0.0, 1.0]))
        axes = fixate(start.anatomy, resting, start.display.screen_point_lens_mm(targets_mm)).optical_axis
        xx, xy, yy = vectors_px[:, SHAPE].T
        diameters_mm = np.clip((xx + yy + np.hypot(xx - yy, 2 * xy)) / (1.35 * px_per_mm), 1.5, 8)
        self._poses = np.c_[np.tile(start.rotation_centre_mm, (len(axes), 1)), axes[:, :2] / axes[:, 2:], diameters_mm]
        self._linear, self._gain = self._linearise(), 0.0

    def model(self) -> EyeModel:
        return unknowns.model_from(self.shared, self._start)

    def solve(self, *, loosened: float = 1.0, steps: int = 8) -> None:
        """Levenberg-Marquardt. Far from the answer, `loosened` features keep it from taking them all for outliers."""
        sd, damping = self.sd * [loosened, loosened, loosened, 1, 1], 1e-6
        for _ in range(steps):
            scales, cost = self._weigh(self._linear.residuals, self.shared, sd)
            linear = self._linear.scaled(scales)
            for _ in range(6):
                solver = linear.pose_solver(damping)
                _, normals, gradients = linear.without_poses(solver)
                step = self._shared_step(normals.sum(axis=0), gradients.sum(axis=0), damping)
                poses = self._poses - rotate(solver, linear.residuals + linear.by_shared @ step)
                residuals = self._residuals(self.shared + step, poses)
                new_cost = self._weigh(residuals, self.shared + step, sd)[1]
                if new_cost < cost:
                    break
                damping = max(damping * 10, 1e-4)
            else:
                return
            self.shared, self._poses, damping = self.shared + step, poses, damping / 10
            self._gain += cost - new_cost
            self._linear = self._linear._replace(residuals=residuals)
            if self._gain > STALE_GAIN:
                self._linear, self._gain = self._linearise(), 0.0
            if cost - new_cost < 0.3:
                return

    def estimate_noise(self) -> None:
        """Variance components: each kind of row's squares over the freedom that the fit has left it."""
        scales, linear = self._weighted()
        solver = linear.pose_solver()
        reduced = linear.without_poses(solver)[0]
        leverage = (linear.by_pose * np.swapaxes(solver, 1, 2)).sum(axis=2)
        leverage += (reduced @ self.covariance() * reduced).sum(axis=2)
        squares = np.bincount(self._kinds, (linear.residuals**2).sum(axis=0))
        freedom = np.bincount(self._kinds, ((scales > 0) * (1 - leverage)).sum(axis=0))
        self.sd = np.clip(
            self.sd * np.sqrt((squares + 1) / (freedom + 1)), LEAST_SD * self._units, MOST_SD * self._units
        )

    def covariance(self) -> Array:
        linear = self._weighted()[1]
        normal = linear.without_poses(linear.pose_solver())[1].sum(axis=0) + np.diag(self.prior_sd**-2)
        return solve(normal, np.eye(len(normal)))

    def left_out_misses_deg(self) -> Array:
        """For each target, rightwards and downwards: the gaze that a fit without it gives, to first order."""
        linear = self._weighted()[1]
        _, normals, gradients = linear.without_poses(linear.pose_solver())
        steps = self._shared_step(normals.sum(axis=0) - normals, gradients.sum(axis=0) - gradients, 0.0)
        blind = _Linear(*(part[:, : MISS.start] for part in linear))
        pose_steps = -rotate(blind.pose_solver(), blind.residuals + rotate(blind.by_shared, steps))
        raw = self._linear
        misses_deg: Array = (raw.residuals + rotate(raw.by_shared, steps) + rotate(raw.by_pose, pose_steps))[:, MISS]
        return misses_deg

    def _shared_step(self, normal: Array, gradient: Array, damping: float) -> Array:
        normal = (normal + np.diag(self.prior_sd**-2)) * (1 + damping * np.eye(len(self.shared)))
        gradient = gradient + (self.shared - self.prior_mean) / self.prior_sd**2
        return -solve(normal, gradient[..., None])[..., 0]

    def _weighted(self) -> Tuple[Array, _Linear]:
        scales = self._weigh(self._linear.residuals, self.shared, self.sd)[0]
        return scales, self._linear.scaled(scales)

    def _weigh(self, residuals: Array, shared: Array, sd: Array) -> Tuple[Array, float]:
        """Row scales and the total cost under Student's t."""
        scales, sizes = self.used / sd[self._kinds], self._together.sum(axis=0)
        squares = product((residuals * scales) ** 2, self._together)
        cost = (np.log1p(squares / STUDENT_DEGREES) * (STUDENT_DEGREES + sizes) / sizes).sum()
        cost += (((shared - self.prior_mean) / self.prior_sd) ** 2).sum()
        return scales * np.sqrt((STUDENT_DEGREES + sizes) / (STUDENT_DEGREES + squares)), float(cost)

    def _linearise(self) -> _Linear:
        count = len(self.shared)
        nudges = STEP * np.c_[np.zeros((count + POSE_UNKNOWNS, 1)), self._nudged].T[:, None]
        residuals = self._residuals(self.shared + nudges[..., :count], self._poses + nudges[..., count:])
        derivatives = np.moveaxis(residuals[1:] - residuals[0], 0, -1)[..., self._nudged.argmax(axis=1)] / STEP
        derivatives *= self._moved_rows
        return _Linear(residuals[0], derivatives[..., :count], derivatives[..., count:])

    def _residuals(self, shared: Array, poses: Array) -> Array:
        model = unknowns.model_from(shared, self._start)
        pose = Pose(poses[..., :3], unit(stack(poses[..., 3], poses[..., 4], 1.0)), poses[..., 5])
        imaged_px = model.image(pose).vector_px()
        targets_mm = self._targets_mm * stack(1.0, np.exp(shared[..., unknowns.LOG_ASPECT]), 1.0)
        wanted = unit(targets_mm - model.display.unity_eye_headset_mm)
        miss = model.gaze_direction_headset(pose) - wanted
        rows = (
            imaged_px - np.nan_to_num(self._vectors_px),
            pose.rotation_centre_mm - model.rotation_centre_mm,
            np.degrees(miss[..., :2] - miss[..., 2:] * wanted[..., :2] / (1 + wanted[..., 2:])),
        )
        return np.concatenate(rows, axis=-1)
