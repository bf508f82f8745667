"""Turns a sketch into a camera frame and the truth about it."""

from copy import deepcopy
from typing import NamedTuple, Tuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.optics.ellipse import fit_outlines
from eyetrack_vr.simulation import paint, reflections, tissue
from eyetrack_vr.simulation.sketch import Sketch

IRIS_DIAMETER_MM = 11.8
MOVING_LID_POSITIONS = 8


class Rendering(NamedTuple):
    light: Array  # float32, 0 to 255 and beyond, before the sensor
    opening: Array  # 1 between the lids
    pupil_visible: float  # share of its area
    glint_clarity: Array  # 1 for a clear glint, 0 for none, a half where a labeller could say either


def render(
    rng: np.random.Generator,
    sketch: Sketch,
    shape: Tuple[int, int],
    *,
    wild: bool,
    lid_travel_mm: float = 0.0,
    glare: bool = False,
) -> Rendering:
    """The same seed gives the same looks in any pose. `wild` adds what only training should have to bear.

    A lid that travels during the exposure is smeared, and the truth counts all that it swept as hidden.
    """
    mm_px = sketch.iris_diameter_px() / IRIS_DIAMETER_MM
    opening = tissue.opening_mask(shape, sketch)
    image = tissue.paint_eyeball(rng, shape, sketch, mm_px, wild)
    exposed = opening
    if lid_travel_mm:
        image, exposed = _under_moving_lid(rng, image, sketch, lid_travel_mm * mm_px, mm_px, wild)
    else:
        tissue.paint_lids(rng, image, sketch, opening, mm_px, wild)
    if wild:
        tissue.paint_clutter(rng, image, opening, mm_px)
    lighting = np.exp(rng.uniform(0.05, 0.4 if wild else 0.15) * paint.smooth_noise(rng, shape, 3))
    image *= lighting * rng.uniform(0.4 if wild else 0.6, 1.5 if wild else 1.1)

    lit = rng.random(len(sketch.glints_px)) >= (rng.choice([0, 0.15, 1], p=[0.65, 0.29, 0.06]) if wild else 0)
    shine = np.zeros_like(image)
    reflections.paint_glints(rng, shine, sketch, lit, mm_px, wild)
    if wild and rng.random() < 0.4:
        reflections.paint_flecks(rng, shine, sketch, mm_px)
    if wild and rng.random() < 0.22:
        reflections.paint_room(rng, shine, sketch, mm_px)
    image += shine * exposed
    reflections.paint_specks(rng, image, sketch, mm_px)
    clear = opening
    if glare or (wild and rng.random() < 0.15):
        clear = opening * (reflections.paint_glasses(rng, image, sketch, mm_px) < 0.6)

    centre_px = fit_outlines(sketch.pupil_px)[:2]
    equal_area_radii = np.sqrt((np.arange(8) + 0.5) / 8)[:, None, None]
    probes_px = centre_px + equal_area_radii * (sketch.pupil_px - centre_px)
    around_px = sketch.glints_px[:, None] + 0.12 * mm_px * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])
    uncovered = paint.value_at(clear, around_px.reshape(-1, 2)).reshape(-1, 4).mean(axis=1)
    on_cornea = np.clip(sketch.glint_margin_mm / 0.1, 0, 1)
    return Rendering(
        light=image * 255,
        opening=opening,
        pupil_visible=float(paint.value_at(clear, probes_px.reshape(-1, 2)).mean()),
        glint_clarity=lit * uncovered * on_cornea,
    )


def _under_moving_lid(
    rng: np.random.Generator, eyeball: Array, sketch: Sketch, travel_px: float, mm_px: float, wild: bool
) -> Tuple[Array, Array]:
    """The mean image, and the share of the exposure for which each pixel was uncovered."""
    images, openings = [], []
    for index, raised_px in enumerate(np.linspace(0, travel_px, MOVING_LID_POSITIONS), start=1):
        raised = sketch.with_lid_raised(raised_px)
        images.append(eyeball.copy())
        openings.append(tissue.opening_mask(eyeball.shape, raised))
        same_looks = rng if index == MOVING_LID_POSITIONS else deepcopy(rng)
        tissue.paint_lids(same_looks, images[-1], raised, openings[-1], mm_px, wild)
    return np.mean(images, axis=0), np.mean(openings, axis=0)


def expose(rng: np.random.Generator, light: Array, *, blur_px: float, noise: float, sharpening: float) -> Array:
    """Lens, sensor and the camera's own sharpening, which rings dark around every glint."""
    image = np.minimum(paint.blur(light, blur_px), 255) + noise * rng.standard_normal(light.shape, dtype=np.float32)
    image += sharpening * (image - paint.blur(image, 1.4))
    frame: Array = np.clip(image + 0.5, 0, 255).astype(np.uint8)
    return frame
