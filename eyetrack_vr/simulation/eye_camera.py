"""The camera that films one simulated eye."""

from typing import NamedTuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.optics.camera import swap_raw_and_upright_image
from eyetrack_vr.simulation.render import Rendering, expose, render
from eyetrack_vr.simulation.sketch import sketch_eye
from eyetrack_vr.simulation.wearer import Moment, WornEye

CLEAR_GLINT = 0.9


class LabelledFrame(NamedTuple):
    gray: Array
    truth: EyeFeatures  # its confidence is the share of the pupil that shows


class EyeCamera:
    """The seed decides the person's looks and the sensor's noise."""

    def __init__(self, eye: WornEye, seed: int) -> None:
        self.eye = eye
        self._seed = (seed, eye.display.eye_id)
        self._noise = np.random.default_rng(self._seed)
        self._last_moment = ""
        self._rendering: Rendering
        self._openness = 1.0

    def frame(self, moment: Moment) -> Array:
        """A raw frame, as the camera delivers it. A repeated moment costs only fresh noise."""
        if repr(moment) != self._last_moment:
            eye, looks = self.eye, np.random.default_rng(self._seed)
            pose = eye.pose(moment)
            sketch = sketch_eye(
                looks, eye.apparent_rig(pose), eye.camera, eye.anatomy, pose, lid_closure=moment.lid_closure, wild=False
            )
            glare = bool(eye.spectacles_dioptres)
            self._rendering = render(looks, sketch, eye.camera.size_px[::-1], wild=False, glare=glare)
            self._last_moment, self._openness = repr(moment), sketch.openness
        upright = expose(self._noise, self._rendering.light, blur_px=0.6, noise=1.5, sharpening=0.3)
        return swap_raw_and_upright_image(upright, self.eye.display.eye_id)

    def labelled_frame(self, moment: Moment, timestamp_s: float = 0.0) -> LabelledFrame:
        gray, truth = self.frame(moment), self.eye.true_features(moment, timestamp_s)
        truth.glints_px[self._rendering.glint_clarity < CLEAR_GLINT] = np.nan
        return LabelledFrame(gray, truth._replace(confidence=self._rendering.pupil_visible, openness=self._openness))
