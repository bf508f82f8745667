"""Where rays meet boxes and spheres, or how narrowly they miss. Everything is in the shape's own frame."""

from typing import NamedTuple

import numpy as np

from eyetrack_vr.arrays import Array, dot

TINY = 1e-9
ACROSS = ([1, 2, 0], [2, 0, 1])  # for each axis, the other two


class Approach(NamedTuple):
    miss_rad: Array  # from the ray to the shape's outline; negative within it
    distance_m: Array  # to the surface, or to the outline on a miss. From inside a shape, to its far side


def to_boxes(origins_m: Array, directions: Array, half_sizes_m: Array) -> Approach:
    """Takes a row for each pair of ray and box. Off a corner, the miss is understated by up to 30%."""
    directions = np.where(np.abs(directions) < TINY, TINY, directions)
    middle_m, depth_m = -origins_m / directions, half_sizes_m / np.abs(directions)
    entry_m, exit_m = (middle_m - depth_m).max(axis=1), (middle_m + depth_m).min(axis=1)

    # Seen along the ray, the outline has a pair of edges parallel to each axis.
    (x, y), (dx, dy), (hx, hy) = (
        [values[:, axes] for axes in ACROSS] for values in (origins_m, directions, half_sizes_m)
    )
    squared, side = dx**2 + dy**2, y * dx - x * dy
    gaps_m = (np.abs(side) - hx * np.abs(dy) - hy * np.abs(dx)) / np.sqrt(squared)
    edges_m = ((np.copysign(hx, -side * dy) - x) * dx + (np.copysign(hy, side * dx) - y) * dy) / squared
    centre_m, reach_m = -dot(origins_m, directions)[:, None], dot(half_sizes_m, np.abs(directions))[:, None]
    edges_m = np.maximum(np.clip(edges_m, centre_m - reach_m, centre_m + reach_m), TINY)
    nearest = np.arange(len(gaps_m)), (gaps_m / edges_m).argmax(axis=1)
    return _approach(gaps_m[nearest], edges_m[nearest], entry_m, exit_m)


def to_spheres(origins_m: Array, directions: Array, half_sizes_m: Array) -> Approach:
    """Takes a row for each pair of ray and sphere. Unequal sizes make it an ellipsoid."""
    origins, steps = origins_m / half_sizes_m, directions / half_sizes_m
    closest_m = -dot(origins, steps) / dot(steps, steps)
    closest = origins + closest_m[:, None] * steps + TINY
    radii = np.sqrt(dot(closest, closest))
    chord_m = np.sqrt(np.maximum(1 - radii**2, 0) / dot(steps, steps))
    # Along the normal of the outline, which is at right angles to the ray.
    gaps_m = (radii - 1) * radii / np.linalg.norm(closest / half_sizes_m, axis=1)
    return _approach(gaps_m, np.maximum(closest_m, TINY), closest_m - chord_m, closest_m + chord_m)


def _approach(gaps_m: Array, outline_m: Array, entry_m: Array, exit_m: Array) -> Approach:
    crosses = gaps_m <= 0
    miss_rad = np.where(crosses & (entry_m <= 0), np.where(exit_m > 0, -np.inf, np.inf), gaps_m / outline_m)
    distance_m = np.where(crosses, np.where(entry_m > 0, entry_m, exit_m), outline_m)
    return Approach(miss_rad, np.maximum(distance_m, TINY))
