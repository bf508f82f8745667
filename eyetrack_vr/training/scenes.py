"""Training scenes: rendered eyes, varied more widely than any camera, scenes with no eye, and labelled real frames."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from eyetrack_vr.arrays import Array, stack, unit
from eyetrack_vr.optics.camera import Camera, swap_raw_and_upright, swap_raw_and_upright_image
from eyetrack_vr.optics.ellipse import fit_outlines
from eyetrack_vr.optics.eye import Pose
from eyetrack_vr.optics.rig import MAX_LEDS, Rig
from eyetrack_vr.simulation import paint
from eyetrack_vr.simulation.empty_scene import render_empty_scene
from eyetrack_vr.simulation.render import expose, render
from eyetrack_vr.simulation.sketch import sketch_eye
from eyetrack_vr.simulation.veil import pupil_clarity, veil
from eyetrack_vr.simulation.wearer import random_anatomy, random_rig
from eyetrack_vr.training.labelled import Label

SCENE_PX = 176
EMPTY_SHARE, OTHER_HARDWARE_SHARE, VEILED_SHARE = 0.11, 0.5, 0.14
LARGEST_IRIS_PX = 112.0
IRIS_SHARE_OF_FRAME = 0.55  # a guess, for a labelled frame in which no iris was measured
NO_SHAPE = np.full(3, np.nan)


class Scene(NamedTuple):
    """An image and its labels. NaN is unknown and is left out of the loss."""

    gray: Array
    opening: Array | None  # uint8, at a quarter of the size
    pupil_px: Array  # x, y, xx, xy, yy; without a pupil, x and y say where to crop
    iris_px: float  # always usable for cropping; a label only in rendered scenes
    glints_px: Array  # (MAX_LEDS, 2)
    glint_present: Array  # 1, 0 or NaN for each; all NaN if the glints are not labelled
    pupil_visible: float
    openness: float
    up: Array  # unit vector towards the brow
    on_rig: bool  # the glints are those of the design's LEDs, in order


def rendered_scene(rng: np.random.Generator, design: Rig, *, whole_frame: bool) -> Scene:
    if rng.random() < EMPTY_SHARE:
        return _empty_scene(rng)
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
    closure = rng.choice([0, rng.random() ** 1.5, 1], p=[0.7, 0.26, 0.04])
    sketch = sketch_eye(rng, rig, Camera((1, 1), 500.0), anatomy, pose, lid_closure=closure, wild=True)
    iris_px = float(np.exp(rng.uniform(np.log(24), np.log(80))) if whole_frame else rng.uniform(40, LARGEST_IRIS_PX))
    scale = iris_px / sketch.iris_diameter_px()
    place_px = SCENE_PX / 2 + rng.uniform(-1, 1, 2) * (45 if whole_frame else 8)
    sketch = sketch.moved(scale, place_px - scale * sketch.pupil_px.mean(axis=0))
    lid_travel_mm = rng.uniform(0.5, 4) if 0 < closure < 1 and rng.random() < 0.3 else 0.0
    rendering = render(rng, sketch, (SCENE_PX, SCENE_PX), wild=True, lid_travel_mm=lid_travel_mm)
    light, clarity, pupil_px = rendering.light, rendering.glint_clarity, fit_outlines(sketch.pupil_px)
    if rng.random() < VEILED_SHARE:
        light, cover = veil(rng, light, sketch)
        clarity = np.where(paint.value_at(cover, sketch.glints_px) > 0.3, np.minimum(clarity, 0.5), clarity)
    blur_px = rng.uniform(0.3, 0.9) if rng.random() < 0.7 else rng.uniform(0.5, iris_px / 40)
    gray = _photograph(rng, light, blur_px)
    opening = cv2.resize(rendering.opening * 255, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    return Scene(
        gray,
        opening.astype(np.uint8),
        pupil_px,
        iris_px,
        *_padded(sketch.glints_px, np.select([clarity > 0.6, clarity < 0.2], [1.0, 0.0], np.nan)),
        pupil_visible=min(rendering.pupil_visible, pupil_clarity(gray, pupil_px)),
        openness=sketch.openness,
        up=rig.up_in_image(pose.rotation_centre_mm),
        on_rig=on_rig,
    )


def _empty_scene(rng: np.random.Generator) -> Scene:
    light, darkest_px = render_empty_scene(rng, (SCENE_PX, SCENE_PX))
    return Scene(
        _photograph(rng, light, rng.uniform(0.4, 2.5)),
        np.zeros((SCENE_PX // 4,) * 2, np.uint8),
        np.r_[darkest_px, NO_SHAPE],
        rng.uniform(35, LARGEST_IRIS_PX),
        *_padded(np.zeros((0, 2)), np.zeros(0)),
        pupil_visible=0.0,
        openness=0.0,
        up=np.full(2, np.nan),
        on_rig=False,
    )


def _photograph(rng: np.random.Generator, light: Array, blur_px: float) -> Array:
    gray = expose(rng, light, blur_px=blur_px, noise=rng.uniform(0.6, 2.3) ** 2, sharpening=rng.random() ** 2)
    return paint.jpeg(gray, int(rng.integers(30, 96))) if rng.random() < 0.5 else gray


def _padded(glints_px: Array, present: Array) -> tuple[Array, Array]:
    spare = MAX_LEDS - len(present)
    return np.pad(glints_px, ((0, spare), (0, 0))), np.pad(present, (0, spare))


def _other_hardware(rng: np.random.Generator, rig: Rig) -> Rig:
    """A camera anywhere in front of the eye, mostly below it, with a ring of LEDs or a few beside the camera."""
    eye_mm = rig.typical_cornea_centre_mm
    from_eye = unit(stack(*np.clip(rng.normal([0, 0.3], 0.5), -1.2, 1.2), 1.0))
    right = unit(np.cross([0, 1, 0], -from_eye))
    camera_mm = eye_mm + from_eye * rng.uniform(30, 70)
    if rng.random() < 0.3:
        leds_mm = camera_mm + rng.normal(0, rng.uniform(2, 9), (rng.integers(1, 3), 3)) * [1, 1, 0.2]
    else:
        count = rng.integers(3, MAX_LEDS + 1)
        angles_rad = rng.uniform(0, 7) + (np.arange(count) + rng.normal(0, 0.25 * rng.random(), count)) * 6.283 / count
        leds_mm = stack(np.cos(angles_rad), np.sin(angles_rad), 0.0) * rng.uniform(12, 38)
        leds_mm += rng.normal(0, 2.5 * rng.random(), (count, 3))
    rotation = stack(right, np.cross(-from_eye, right), -from_eye)
    return rig._replace(
        leds_mm=leds_mm,
        camera_mm=camera_mm,
        lens_from_upright_camera=rotation @ Rotation.from_rotvec([0, 0, rng.normal(0, 0.35)]).as_matrix(),
    )


def labelled_scene(label: Label, iris_px: float | None) -> Scene:
    """A frame that names no camera is taken to be upright. Which way up a named camera sits is not known."""
    gray, points_px = label.raw_gray(), np.vstack([label.pupil_px, label.glints_px])
    if label.eye_id is not None:
        points_px = swap_raw_and_upright(points_px, label.eye_id, gray.shape[::-1])
        gray = swap_raw_and_upright_image(gray, label.eye_id)
    present = np.isfinite(points_px[1:, 0])
    iris_px = iris_px or IRIS_SHARE_OF_FRAME * min(gray.shape)
    scale = min(1.0, LARGEST_IRIS_PX / iris_px)
    points_px = (points_px + 0.5) * scale - 0.5
    pupil_px = points_px[0] if np.isfinite(points_px[0]).all() else np.array(gray.shape[::-1]) * scale / 2
    glints_px, glint_present = _padded(np.nan_to_num(points_px[1:]), present.astype(float))
    return Scene(
        gray=cv2.resize(gray, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA),
        opening=None,
        pupil_px=np.r_[pupil_px, NO_SHAPE],
        iris_px=iris_px * scale,
        glints_px=glints_px,
        glint_present=glint_present * (1 if present.any() else np.nan),
        pupil_visible=label.pupil_visible,
        openness=np.nan,
        up=np.array([0.0, -1.0]) * (1 if label.eye_id is None else np.nan),
        on_rig=label.eye_id is not None and bool(present.any()),
    )
