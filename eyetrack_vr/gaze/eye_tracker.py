"""Follows one calibrated eye through its frames."""

import math
from typing import List, NamedTuple, Optional, Tuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.calibration.model import EyeModel
from eyetrack_vr.features.pattern import MISSING, View, named
from eyetrack_vr.features.types import LIKELY_CHANCE, USABLE_CONFIDENCE, EyeFeatures
from eyetrack_vr.gaze.glint_naming import GlintNamer
from eyetrack_vr.gaze.pose_solver import HELD_SD_MM, PoseSolver, Solution
from eyetrack_vr.gaze.rays import Ray
from eyetrack_vr.gaze.rotation_centre import RotationCentre
from eyetrack_vr.gaze.surrogate import DIAMETER, GAZE_ANGLES, OPTICAL_AXIS, PUPIL_CENTRE, ROTATION_CENTRE, VARIABLES
from eyetrack_vr.gaze.types import FITTING, EyeState, Status
from eyetrack_vr.gaze.unit_check import UnitCheck
from eyetrack_vr.optics.camera import focal_ratio, upright_signs
from eyetrack_vr.optics.ellipse import Ellipse
from eyetrack_vr.optics.forward import CENTRE

WORTH_SOLVING = 0.2  # confidence in the pupil
OUTLINE_SD_MM = 3.0  # how far the eye may have moved, where only the pupil's outline can tell
TIME_JUMP_S = 0.5
HALF_CONFIDENCE_SD_DEG, HALF_CONFIDENCE_MISFIT = 2.0, 9.0
PUPIL_ONLY_CONFIDENCE, PUPIL_ONLY_FADE_S, UNANCHORED_CONFIDENCE = 0.75, 15.0, 0.4
DISPUTED_CONFIDENCE, DISPUTED_MISFIT = 0.5, 2.0
PUPIL_DIAMETER_RANGE_MM = (1.0, 9.0)
SD_PER_MEAN_ERROR = 0.8  # of a round Gaussian
NAMING_FRAMES, NAMING_GAP_S = 32, 0.06  # for which lights keep their LEDs unchecked, and the longest step between two


class Measured(NamedTuple):
    """One frame's features in the upright pixels of the calibrated camera. Lists, because numpy is slow on so few."""

    pupil_px: List[float]  # its part of the measured vector
    lights_px: List[Tuple[float, float]]
    chances: List[float]


class Naming:
    """Which light was which LED's in a fit."""

    def __init__(self, chances: List[float], light_of_led: Array, solution: Solution) -> None:
        self.chances, self.frames = chances, 0
        self.likely_lights = sum(chance > LIKELY_CHANCE for chance in chances)
        self.fitted_light_of_led = np.where(solution.fitted, light_of_led, MISSING)
        self.fitted_lights: List[int] = self.fitted_light_of_led.tolist()


class EyeTracker:
    """Takes features to the eye's pose and ray. Only the centre of rotation is filtered over time, never the gaze."""

    def __init__(self, model: EyeModel, *, provisional: bool = False) -> None:
        """A `provisional` model is too loose to say that the headset has slipped, or is another one."""
        self._provisional = provisional
        self.model, self._solver, self._namer = model, PoseSolver(model), GlintNamer(model)
        self._leds = len(model.rig.leds_mm)
        self._forget()
        ahead, centre_mm = np.array([0.0, 0.0, 1.0]), model.rotation_centre_mm
        self._last = EyeState(
            eye_id=model.display.eye_id,
            timestamp_s=-math.inf,
            status=Status.NO_PUPIL,
            confidence=0.0,
            ray_headset=Ray(model.display.unity_eye_headset_mm, ahead),
            sd_deg=model.error_deg,
            pupil_diameter_mm=None,
            openness=0.0,
            glints_used=0,
            misfit=0.0,
            rotation_centre_lens_mm=centre_mm,
            optical_axis_lens=ahead,
            pupil_centre_lens_mm=centre_mm + ahead * (model.anatomy.rotation_depth_mm - model.anatomy.pupil_depth_mm),
        )

    def update(self, features: EyeFeatures) -> EyeState:
        if not 0 <= features.timestamp_s - self._last.timestamp_s < TIME_JUMP_S:
            self._forget()
        self._last = self._track(features)
        return self._last

    def _forget(self) -> None:
        self._centre, self._unit = RotationCentre(self.model.rotation_centre_mm), UnitCheck(self.model)
        self._solution: Optional[Solution] = None  # of the last frame that had one
        self._anchored: Optional[Solution] = (
            None  # the last one whose glints placed the eye, unless some failed to since
        )

    def _track(self, features: EyeFeatures) -> EyeState:
        if features.pupil is None or not math.isfinite(sum(features.pupil)):
            return self._lost(features, Status.NO_PUPIL)
        if not features.confidence >= WORTH_SOLVING:
            return self._lost(features, Status.UNCLEAR)
        lights = features.all_lights()
        measured = self._in_calibrated_pixels(features, features.pupil, lights)
        if measured is None:
            return self._lost(features, Status.OTHER_CAMERA)
        solution = self._solve_near(measured, features.timestamp_s)
        if solution is None:
            solution, light_of_led = self._solve(measured, features.timestamp_s)
            self._naming = Naming(measured.chances, light_of_led, solution)
        self._anchored, likely_lights = None if measured.chances else self._anchored, self._naming.likely_lights
        mismatch = None if self._provisional else self._unit.update(features, solution, likely_lights)
        if mismatch or not math.isfinite(solution.misfit):
            self._solution = None
            return self._lost(features, mismatch or Status.POOR_FIT)

        self._solution = solution
        disputed = _disputed(solution, min(likely_lights, self._leds))
        status, confidence, sd_deg, outputs = self._conclude(features, measured.pupil_px, solution, disputed)
        diameter_mm = float(outputs[DIAMETER])
        measurable = PUPIL_DIAMETER_RANGE_MM[0] <= diameter_mm <= PUPIL_DIAMETER_RANGE_MM[1]
        return EyeState(
            eye_id=features.eye_id,
            timestamp_s=features.timestamp_s,
            status=status,
            confidence=confidence,
            ray_headset=Ray(self.model.display.unity_eye_headset_mm, self._direction(outputs[GAZE_ANGLES].tolist())),
            sd_deg=math.hypot(sd_deg, SD_PER_MEAN_ERROR * self.model.error_deg),
            pupil_diameter_mm=diameter_mm if measurable and status in (*FITTING, Status.PUPIL_ONLY) else None,
            openness=features.openness,
            glints_used=solution.glints_used,
            misfit=solution.misfit,
            rotation_centre_lens_mm=outputs[ROTATION_CENTRE],
            optical_axis_lens=outputs[OPTICAL_AXIS],
            pupil_centre_lens_mm=outputs[PUPIL_CENTRE],
            glints_px=named(lights, self._naming.fitted_light_of_led),
        )

    def _conclude(
        self, features: EyeFeatures, pupil_px: List[float], solution: Solution, disputed: bool
    ) -> Tuple[Status, float, float, Array]:
        """Updates the centre of rotation. Returns the status, the confidence, the gaze's sd and the final outputs."""
        outputs, sd_deg, now_s = solution.outputs, solution.gaze_sd_deg(), features.timestamp_s
        misfit_doubt = (solution.misfit / HALF_CONFIDENCE_MISFIT) ** 4
        # Before a calibration the model is loose on purpose, which says nothing against this frame.
        trust = 1 / (1 + (sd_deg / max(HALF_CONFIDENCE_SD_DEG, self.model.error_deg)) ** 4 + misfit_doubt)
        if not self._leds:
            status, ceiling = Status.NO_LEDS, PUPIL_ONLY_CONFIDENCE
            if features.confidence >= USABLE_CONFIDENCE and not self._provisional:
                free = self._solver.solve(
                    np.array(pupil_px), solution.variables, self._centre.centre_mm, 0.0, OUTLINE_SD_MM
                )
                disputed = not (math.isfinite(free.misfit) and self._centre.outline_update(solution, free, now_s))
                sd_deg = free.gaze_sd_deg() if self._centre.has_slipped else sd_deg
        elif solution.glints_used >= self._solver.anchoring_glints:
            status, ceiling = Status.TRACKING if self._leds > 2 else Status.FEW_LEDS, 1.0
            # A fit that is right but unsure still counts, or one glint could never gather enough frames to be sure.
            if features.confidence / (1 + misfit_doubt) >= USABLE_CONFIDENCE and not disputed:
                outputs, self._anchored = self._centre.kalman_update(solution, now_s), solution
        else:
            fading = PUPIL_ONLY_CONFIDENCE * math.exp((self._centre.measured_s - now_s) / PUPIL_ONLY_FADE_S)
            status, ceiling = Status.PUPIL_ONLY, max(fading, UNANCHORED_CONFIDENCE)
        trust = min(trust, DISPUTED_CONFIDENCE) if disputed else trust
        if features.confidence * trust < USABLE_CONFIDENCE:
            status = Status.UNCLEAR if features.confidence < trust else Status.POOR_FIT
        return status, min(features.confidence * trust, ceiling), sd_deg, outputs

    def _solve_near(self, measured: Measured, timestamp_s: float) -> Optional[Solution]:
        """Reuses the last fit's names and derivatives, if the extractor has followed the same lights since."""
        if not (self._anchored and self._anchored is self._solution and measured.chances == self._naming.chances):
            return None
        self._naming.frames += 1
        if self._naming.frames >= NAMING_FRAMES or timestamp_s - self._centre.measured_s > NAMING_GAP_S:
            return None
        wanted = measured.pupil_px[:]
        for light in self._naming.fitted_lights:
            wanted += measured.lights_px[light]
        return self._solver.solve_near(self._anchored, np.array(wanted + self._centre.centre_mm.tolist()))

    def _solve(self, measured: Measured, timestamp_s: float) -> Tuple[Solution, Array]:
        """Names the lights and fits the pose to them. Returns the fit, and the index of each LED's light."""
        centre_mm, moved_sd_mm = self._centre.centre_mm, self._centre.moved_sd_mm(timestamp_s)
        pupil_px, points = measured.pupil_px, np.array([*measured.lights_px, (math.nan, math.nan)]).view(complex)[:, 0]
        view = View(complex(*pupil_px[CENTRE]), points[:-1], np.array(measured.chances))
        variables = self._solution.variables if self._solution else np.zeros(VARIABLES)

        def solve(light_of_led: Array, start: Array, held_sd_mm: float = HELD_SD_MM) -> Solution:
            vector_px = np.concatenate([pupil_px, points[light_of_led].view(float)])
            return self._solver.solve(vector_px, start, centre_mm, moved_sd_mm, held_sd_mm)

        followed = self._namer.follow(view, self._anchored) if self._anchored else None
        if followed is not None:
            solution = solve(followed, variables)
            if solution.glints_used >= min(solution.glints_seen, 4) and math.isfinite(solution.misfit):
                return solution, followed
        none = np.full(self._leds, MISSING)
        if not (self._leds and len(view.points)):
            return solve(none, variables), none
        by_pupil = solve(none, variables, min(moved_sd_mm, OUTLINE_SD_MM))
        found = self._namer.search(view, by_pupil)
        return solve(found, by_pupil.variables), found

    def _lost(self, features: EyeFeatures, status: Status) -> EyeState:
        return self._last._replace(
            timestamp_s=features.timestamp_s,
            status=status,
            confidence=0.0,
            pupil_diameter_mm=None,
            openness=features.openness,
            glints_used=0,
            glints_px=None,
        )

    def _in_calibrated_pixels(self, features: EyeFeatures, pupil: Ellipse, lights: Array) -> Optional[Measured]:
        """Returns None for another kind of camera."""
        size_px, model = features.size_px, self.model
        ratio: Optional[float] = 1.0
        if size_px != model.camera.size_px:
            ratio = focal_ratio(model.camera.size_px, model.stated_focal_px, size_px, features.stated_focal_px)
        if ratio is None:
            return None
        (sign_x, sign_y), (xx_px, xy_px, yy_px) = upright_signs(features.eye_id), pupil.shape_px()
        scale_x, scale_y = ratio * sign_x, ratio * sign_y
        shift_x_px = (model.camera.size_px[0] - 1 - scale_x * (size_px[0] - 1)) / 2
        shift_y_px = (model.camera.size_px[1] - 1 - scale_y * (size_px[1] - 1)) / 2
        shape_px, rows = [ratio * xx_px, scale_x * sign_y * xy_px, ratio * yy_px], lights.tolist()
        return Measured(
            [*shape_px, scale_x * pupil.x_px + shift_x_px, scale_y * pupil.y_px + shift_y_px],
            [(scale_x * x_px + shift_x_px, scale_y * y_px + shift_y_px) for x_px, y_px, _ in rows],
            [row[2] for row in rows],
        )

    def _direction(self, angles_rad: Tuple[float, float]) -> Array:
        x = math.sin(angles_rad[0] + math.radians(self.model.recentre_deg[0]))
        y = math.sin(angles_rad[1] + math.radians(self.model.recentre_deg[1]))
        z = math.sqrt(max(1 - x * x - y * y, 0.1))
        direction: Array = np.array([x, y, z]) / math.sqrt(x * x + y * y + z * z)
        return direction


def _disputed(solution: Solution, likely_lights: int) -> bool:
    """Most glints were false, or the headset has jumped, or two glints fit only loosely and no third can decide."""
    seen = max(solution.glints_seen, likely_lights)
    if solution.glints_used == 2:
        return seen > 3 or solution.misfit > DISPUTED_MISFIT
    return solution.glints_used < 2 <= seen
