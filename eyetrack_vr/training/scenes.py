"""Training scenes: rendered ones, varied more widely than any camera, and labelled real frames."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from eyetrack_vr.arrays import Array, stack, unit
from eyetrack_vr.optics.camera import Camera, swap_raw_and_upright, swap_raw_and_upright_image
from eyetrack_vr.optics.ellipse import fit_outlines
from eyetrack_vr.optics.eye import Pose
from eyetrack_vr.optics.rig import Rig
from eyetrack_vr.simulation import paint
from eyetrack_vr.simulation.render import expose, render
from eyetrack_vr.simulation.sketch import sketch_eye
from eyetrack_vr.simulation.wearer import random_anatomy, random_rig
from eyetrack_vr.training.labelled import Label

SCENE_PX = 176
OTHER_HARDWARE_SHARE = 0.25
LARGEST_IRIS_PX = 112.0
# Labels do not give the size of the iris. Crops vary in scale enough to cover these guesses.
IRIS_SHARE_OF_FRAME = 0.45
IRIS_PER_RING_RADIUS = 4.5


class Scene(NamedTuple):
    """An upright image and its labels. NaN is unknown and is left out of the loss."""

    gray: Array
    opening: Array | None  # uint8, at a quarter of the size
    pupil_px: Array  # x, y, xx, xy, yy
    iris_px: float  # always usable for cropping; a label only in rendered scenes
    glints_px: Array
    glint_present: Array  # 1, 0 or NaN
    pupil_visible: float
    openness: float
    on_rig: bool


def rendered_scene(rng: np.random.Generator, design: Rig, *, whole_frame: bool) -> Scene:
    on_rig = rng.random() > OTHER_HARDWARE_SHARE
    rig = random_rig(rng, design, position_sd_mm=rng.uniform(0.3, 2.4), angle_sd_deg=4)
    rig = rig if on_rig else _other_hardware(rng, rig)
    anatomy = random_anatomy(rng, spread=1.2)
    slope = np.tan(np.radians(np.clip(rng.normal(0, 16, 2), -38, 38)))
    pose = Pose(
        rotation_centre_mm=design.typical_cornea_centre_mm
        + np.clip(rng.normal(size=3), -2.2, 2.2) * [3, 3, 4]
        - [0, 0, 5],
        optical_axis=unit(stack(slope[0], slope[1], 1.0)),
        pupil_diameter_mm=1.5 + 6.8 * rng.beta(1.5, 2.3),
    )
    closure = rng.choice([0, rng.random() ** 1.5, 1], p=[0.68, 0.27, 0.05])
    sketch = sketch_eye(rng, rig, Camera((1, 1), 500.0), anatomy, pose, lid_closure=closure, wild=True)
    iris_px = float(np.exp(rng.uniform(np.log(24), np.log(80))) if whole_frame else rng.uniform(44, LARGEST_IRIS_PX))
    scale = iris_px / sketch.iris_diameter_px()
    place_px = SCENE_PX / 2 + rng.uniform(-1, 1, 2) * (45 if whole_frame else 8)
    sketch = sketch.moved(scale, place_px - scale * sketch.pupil_px.mean(axis=0))
    lid_travel_mm = rng.uniform(0.5, 4) if 0 < closure < 1 and rng.random() < 0.4 else 0.0
    rendering = render(rng, sketch, (SCENE_PX, SCENE_PX), wild=True, lid_travel_mm=lid_travel_mm)
    blur_px = rng.uniform(0.3, 0.9) if rng.random() < 0.75 else rng.uniform(0.5, iris_px / 40)
    gray = expose(rng, rendering.light, blur_px=blur_px, noise=rng.uniform(0.7, 2.3) ** 2, sharpening=rng.random() ** 2)
    clarity = rendering.glint_clarity
    return Scene(
        gray=paint.jpeg(gray, int(rng.integers(30, 96))) if rng.random() < 0.5 else gray,
        opening=cv2.resize(rendering.opening * 255, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA).astype(
            np.uint8
        ),
        pupil_px=fit_outlines(sketch.pupil_px),
        iris_px=iris_px,
        glints_px=sketch.glints_px if on_rig else np.zeros((len(design.leds_mm), 2)),
        glint_present=np.select([clarity > 0.6, clarity < 0.2], [1.0, 0.0], np.nan)
        if on_rig
        else np.full(len(design.leds_mm), np.nan),
        pupil_visible=rendering.pupil_visible,
        openness=sketch.openness,
        on_rig=on_rig,
    )


def _other_hardware(rng: np.random.Generator, rig: Rig) -> Rig:
    """A camera anywhere in front of the eye and any ring of LEDs, so that the pupil is found on any rig."""
    eye_mm = rig.typical_cornea_centre_mm
    from_eye = unit(stack(*np.clip(rng.normal(0, 0.55, 2), -1.2, 1.2), 1.0))
    right = unit(np.cross([0, 1, 0], -from_eye))
    rotation = stack(right, np.cross(-from_eye, right), -from_eye)
    count = rng.integers(2, 11)
    angles_rad = rng.uniform(0, 7) + np.arange(count) * 2 * np.pi / count
    return rig._replace(
        leds_mm=stack(np.cos(angles_rad), np.sin(angles_rad), 0.0) * rng.uniform(3, 45) + rng.normal(0, 3, (count, 3)),
        camera_mm=eye_mm + from_eye * rng.uniform(35, 70),
        lens_from_upright_camera=rotation @ Rotation.from_rotvec([0, 0, rng.normal(0, 0.35)]).as_matrix(),
    )


def labelled_scene(label: Label) -> Scene:
    gray, points_px = label.raw_gray(), np.vstack([label.pupil_px, label.glints_px])
    if label.eye_id is not None:
        points_px = swap_raw_and_upright(points_px, label.eye_id, gray.shape[::-1])
        gray = swap_raw_and_upright_image(gray, label.eye_id)
    present = np.isfinite(points_px[1:, 0])
    on_rig = label.eye_id is not None and bool(present.any())
    iris_px = IRIS_SHARE_OF_FRAME * min(gray.shape)
    if present.sum() >= 4:
        iris_px = IRIS_PER_RING_RADIUS * float(np.sqrt(points_px[1:][present].var(axis=0).sum()))
    scale = min(1.0, LARGEST_IRIS_PX / iris_px)
    points_px = (points_px + 0.5) * scale - 0.5
    pupil_px = points_px[0] if np.isfinite(points_px[0]).all() else np.array(gray.shape[::-1]) * scale / 2
    return Scene(
        gray=cv2.resize(gray, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA),
        opening=None,
        pupil_px=np.r_[pupil_px, np.nan, np.nan, np.nan],
        iris_px=iris_px * scale,
        glints_px=np.nan_to_num(points_px[1:]),
        glint_present=np.where(on_rig, present, np.nan),
        pupil_visible=label.pupil_visible,
        openness=np.nan,
        on_rig=on_rig,
    )
