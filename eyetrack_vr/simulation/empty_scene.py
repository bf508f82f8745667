"""Paints what an eye camera sees when nobody wears the headset: plastic, foam, cables and the room."""

from typing import Tuple

import numpy as np

from eyetrack_vr.arrays import Array, stack
from eyetrack_vr.simulation import paint


def render_empty_scene(rng: np.random.Generator, shape: Tuple[int, int]) -> Tuple[Array, Array]:
    """Returns the light before the sensor, and a dark place that a search for the pupil might stop at."""
    size_px = np.array(shape[::-1], float)
    image = np.exp(rng.uniform(0.1, 0.9) * paint.smooth_noise(rng, shape, int(rng.integers(2, 9))))
    softness_px = rng.uniform(0.5, 4)
    for _ in range(rng.integers(2, 14)):
        middle_px, reach_px = rng.random(2) * size_px, np.exp(rng.uniform(np.log(8), np.log(110)))
        if rng.random() < 0.7:
            mask = paint.polygon_mask(shape, middle_px + _outline(rng) * reach_px)
        else:
            arc_px = middle_px + 1.5 * reach_px * _oval(rng)[: rng.integers(6, 25)]
            mask = paint.stroke_mask(shape, arc_px[None], rng.uniform(1, 4) ** 2)
        level = np.exp(rng.normal(0, 0.8) + rng.uniform(0, 0.4) * paint.smooth_noise(rng, shape, 4))
        paint.blend(image, level, paint.blur(mask, softness_px * rng.uniform(0.5, 2)))
    place_px = size_px * rng.uniform(0.35, 0.65, 2)
    if rng.random() < 0.7:  # a hole or a shadow, as dark and as round as a pupil but with no iris around it
        hole = paint.polygon_mask(shape, place_px + _outline(rng) * rng.uniform(6, 34))
        image *= 1 - rng.uniform(0.3, 0.9) * paint.blur(hole, softness_px * rng.uniform(0.7, 2))
    image *= np.exp(0.25 * rng.random() ** 3 * paint.smooth_noise(rng, shape, int(rng.integers(15, 90))))
    image *= np.exp(rng.uniform(np.log(10), np.log(150))) / image.mean()
    for _ in range(rng.integers(0, 8) * (rng.random() < 0.4)):
        paint.add_spot(image, place_px + rng.normal(0, 30, 2), rng.uniform(0.6, 2.2) ** 2, rng.uniform(30, 500))
    if rng.random() < 0.1:  # a lamp, round which the camera's sharpening draws a dark ring
        paint.add_spot(image, place_px + rng.normal(0, 3, 2), rng.uniform(1, 7), rng.uniform(200, 2000))
    return (image + rng.uniform(0, 25)).astype(np.float32), place_px


def _oval(rng: np.random.Generator) -> Array:
    angles_rad = rng.uniform(0, 7) + np.linspace(0, 2 * np.pi, 24)
    points: Array = stack(np.cos(angles_rad), np.sin(angles_rad)) @ (np.eye(2) + rng.normal(0, 0.25, (2, 2)))
    return points


def _outline(rng: np.random.Generator) -> Array:
    """Of about unit radius: an oval, a lobed blot or a polygon."""
    oval = _oval(rng)
    if rng.random() < 0.35:
        return oval[np.sort(rng.choice(len(oval), rng.integers(3, 8), replace=False))]
    lobes = np.sin(np.linspace(0, 2 * np.pi, len(oval)) * rng.integers(2, 5) + rng.uniform(0, 7))
    blot: Array = oval * (1 + rng.uniform(0, 0.3) * lobes)[:, None]
    return blot
