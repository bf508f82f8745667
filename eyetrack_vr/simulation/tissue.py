"""Paints skin, sclera, iris, pupil, lids and lashes. Levels are shares of white, before exposure."""

from typing import Tuple

import cv2
import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.optics.ellipse import fit_outlines
from eyetrack_vr.simulation import paint
from eyetrack_vr.simulation.sketch import Sketch

UNSEEN_PUPIL_SHARE = 0.04  # of training scenes, in which the pupil is no darker than the iris


def opening_mask(shape: Tuple[int, ...], sketch: Sketch) -> Array:
    mask = paint.polygon_mask(shape, np.vstack([sketch.upper_lid_px, sketch.lower_lid_px[::-1]]))
    return mask * np.float32(min(sketch.openness * 30, 1.0))


def paint_eyeball(rng: np.random.Generator, shape: Tuple[int, ...], sketch: Sketch, mm_px: float, wild: bool) -> Array:
    sclera = rng.uniform(0.32, 0.62)
    iris = sclera * rng.uniform(0.25, 1.0 if wild else 0.7)
    pupil = iris * rng.uniform(0.05, 0.72 if wild else 0.5)
    if wild and rng.random() < UNSEEN_PUPIL_SHARE:
        iris = pupil = iris * rng.uniform(0.2, 1)
    image = sclera * (1 + rng.uniform(0, 0.08) * paint.smooth_noise(rng, shape, 12))

    limbus, outline = fit_outlines(sketch.limbus_px), fit_outlines(sketch.pupil_px)
    iris_radius = cv2.magnitude(*paint.ellipse_coordinates(shape, limbus))
    pupil_radius, angle_rad = cv2.cartToPolar(*paint.ellipse_coordinates(shape, outline))
    outwards = (pupil_radius - 1) / np.maximum(pupil_radius - 1 + (1 - iris_radius) * pupil_radius, 1e-3)
    fibres = cv2.resize(rng.standard_normal((int(rng.integers(25, 120)), 5), dtype=np.float32), (32, 256))
    rings = cv2.resize(rng.standard_normal((1, 6), dtype=np.float32), (32, 1))
    rim = np.linspace(0, 1, 32, dtype=np.float32) ** rng.uniform(2, 8)
    polar = 1 + rng.uniform(0.01, 0.16) * fibres + rng.uniform(0, 0.11) * rings - rng.uniform(0, 0.35) * rim
    texture = cv2.remap(
        (iris * polar).astype(np.float32), np.clip(outwards, 0, 1) * 31, angle_rad * (255 / 6.2832), cv2.INTER_LINEAR
    )
    iris_edge_px = max(rng.uniform(0.2, 1.5) * mm_px, 1.0)
    paint.blend(image, texture, paint.soft_disc(iris_radius, (limbus[2] + limbus[4]) / 2, iris_edge_px))
    pupil_edge_px = max(rng.uniform(0.03, 0.2) * mm_px, 1.0)
    paint.blend(image, pupil, paint.soft_disc(pupil_radius, (outline[2] + outline[4]) / 2, pupil_edge_px))
    return image


def paint_lids(
    rng: np.random.Generator, image: Array, sketch: Sketch, opening: Array, mm_px: float, wild: bool
) -> None:
    shape = image.shape
    near_eye = paint.blur(opening, rng.uniform(0.4, 1.6) * mm_px)
    image *= 1 - rng.uniform(0, 0.9) * (1 - near_eye)
    skin = 1 + rng.uniform(0.02, 0.12) * paint.smooth_noise(rng, shape, 7)
    skin += 0.06 * rng.random() ** 3 * paint.smooth_noise(rng, shape, int(rng.integers(20, 70)))
    skin *= rng.uniform(0.3, 0.7) * (1 - rng.uniform(-0.3, 0.7) * near_eye)
    crease = paint.stroke_mask(shape, sketch.crease_px[None], rng.uniform(0.2, 1.0) * mm_px)
    skin *= 1 - rng.uniform(0, 0.5) * paint.blur(crease, rng.uniform(0.2, 0.8) * mm_px)
    paint.blend(image, skin, 1 - paint.blur(opening, rng.uniform(0.03, 0.25) * mm_px))

    mascara = wild and rng.random() < 0.25
    liner_px = np.stack([sketch.upper_lid_px, sketch.lower_lid_px])
    liner_px = liner_px + (liner_px - liner_px.mean(axis=(0, 1))) * rng.uniform(0, 0.25 if mascara else 0.03)
    liner = paint.stroke_mask(shape, liner_px[: rng.integers(1, 3)], rng.uniform(0.1, 1.8 if mascara else 0.3) * mm_px)
    liner = paint.blur(liner, rng.uniform(0.05, 0.3) * mm_px) * (1 - 0.7 * opening)
    image *= 1 - rng.uniform(-0.2 if wild else 0.2, 0.9 if mascara else 0.5) * liner
    lashes_px = np.vstack([sketch.upper_lashes_px, sketch.lower_lashes_px])
    lashes = paint.stroke_mask(shape, lashes_px, rng.uniform(0.04, 0.25 if mascara else 0.11) * mm_px)
    lash_level = rng.uniform(0.02, 0.1 if mascara else 0.3)
    paint.blend(image, lash_level, rng.uniform(0.5, 1) * paint.blur(lashes, rng.uniform(0.02, 0.12) * mm_px))


def paint_clutter(rng: np.random.Generator, image: Array, opening: Array, mm_px: float) -> None:
    """Dark things that are no pupil: moles, clumps of mascara, the lens's rim, a spectacle frame."""
    size_px = np.array(image.shape[::-1])
    shade = np.zeros_like(image)
    for _ in range(rng.integers(0, 5)):
        paint.add_spot(shade, (rng.random(2) * size_px).tolist(), rng.uniform(0.3, 3) * mm_px, rng.uniform(0.3, 2))
    if rng.random() < 0.3:
        ends_px = rng.uniform(-0.5, 1.5, (1, 3, 2)) * size_px
        shade += paint.blur(paint.stroke_mask(image.shape, ends_px, rng.uniform(1, 6) * mm_px), 0.3 * mm_px)
    image *= 1 - rng.uniform(0.4, 0.95) * np.minimum(shade, 1) * (1 - opening)
