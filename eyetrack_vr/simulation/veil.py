"""Hides an eye behind heavy lashes and stray light, and measures how much of its pupil can still be seen."""

from typing import Tuple

import cv2
import numpy as np

from eyetrack_vr.arrays import Array, stack, unit
from eyetrack_vr.features.pupil_edge import VISIBLE_STEP, VISIBLE_STEP_SHARE
from eyetrack_vr.simulation import paint
from eyetrack_vr.simulation.render import IRIS_DIAMETER_MM
from eyetrack_vr.simulation.sketch import Sketch

EDGE_SECTORS = 24


def veil(rng: np.random.Generator, light: Array, sketch: Sketch) -> Tuple[Array, Array]:
    """Returns the veiled light, and the share of each pixel's own light that was lost."""
    shape, mm_px = light.shape, sketch.iris_diameter_px() / IRIS_DIAMETER_MM
    light, kept = np.minimum(light, 300), np.ones(shape, np.float32)
    haze = rng.uniform(0, 0.97) ** 0.6 * np.exp(rng.uniform(0, 0.3) * paint.smooth_noise(rng, shape, 4))
    if rng.random() < 0.6:  # the room, mirrored in the cornea
        patch_px = sketch.pupil_px.mean(axis=0) + (rng.normal(0, 1, 2) + rng.normal(0, 3.5, (7, 2))) * mm_px
        patch = paint.polygon_mask(shape, cv2.convexHull(patch_px.astype(np.float32))[:, 0])
        haze = np.maximum(haze * rng.random(), rng.uniform(0.6, 1) * paint.blur(patch, rng.uniform(0.1, 1.2) * mm_px))
    haze = np.clip(haze, 0, 1)
    mottle = 1 + rng.uniform(0, 0.12) * paint.smooth_noise(rng, shape, int(rng.integers(5, 30)))
    paint.blend(light, rng.uniform(70, 220) * mottle, haze)
    kept *= 1 - haze
    if rng.random() < 0.75:
        lashes = paint.stroke_mask(shape, _hanging_lashes_px(rng, sketch, mm_px), rng.uniform(0.1, 0.5) * mm_px)
        lashes = rng.uniform(0.6, 1) * paint.blur(lashes, rng.uniform(0.03, 0.35) * mm_px)
        paint.blend(light, rng.uniform(5, 90), lashes)
        kept *= 1 - lashes
    return light, 1 - kept


def _hanging_lashes_px(rng: np.random.Generator, sketch: Sketch, mm_px: float) -> Array:
    """Clumps that hang from the upper lid over the eye."""
    count = int(rng.integers(10, 90))
    down = unit(sketch.lower_lid_px.mean(axis=0) - sketch.crease_px.mean(axis=0))
    place = rng.choice(rng.uniform(0.1, 0.9, rng.integers(5, 30)), count) + rng.normal(0, 0.015, count)
    roots_px = stack(*(np.interp(place, np.linspace(0, 1, len(axis)), axis) for axis in sketch.upper_lid_px.T))
    headings = down + rng.normal(0, 0.35, 2) + rng.normal(0, 0.2, (count, 2))
    bends = rng.normal(0, 0.3, 2) + rng.normal(0, 0.15, (count, 2))
    along, lengths_px = np.linspace(-0.2, 1, 5)[:, None], rng.uniform(2, 9) * rng.uniform(0.4, 1, (count, 1, 1)) * mm_px
    lashes_px: Array = roots_px[:, None] + lengths_px * (headings[:, None] * along + bends[:, None] * along**2)
    return lashes_px


def pupil_clarity(gray: Array, pupil_px: Array) -> float:
    """From 0 to 1, by the share of the pupil's true outline along which the image gets brighter outwards."""
    x_px, y_px, xx, xy, yy = pupil_px.tolist()
    angles_rad = np.linspace(0, 2 * np.pi, EDGE_SECTORS, endpoint=False)
    spokes_px = stack(np.cos(angles_rad), np.sin(angles_rad)) @ np.array([[xx, xy], [xy, yy]])
    smooth = paint.blur(gray.astype(np.float32), max(0.05 * (xx + yy), 1.0))
    inside, outside = (paint.value_at(smooth, [x_px, y_px] + share * spokes_px) for share in (0.7, 1.3))
    # By chance a third of the outline passes; a pupil that is plain to see has all but what lashes cross.
    return float(np.clip((np.mean(outside - inside > VISIBLE_STEP + VISIBLE_STEP_SHARE * inside) - 0.35) / 0.45, 0, 1))
