"""The inverse of the forward model for a spherical cornea, as in Chugh 2020 (3.3.2 and 4.16).

It starts the calibration, and is the baseline that the full model is measured against.
"""

import itertools
from typing import List, Tuple

import numpy as np

from eyetrack_vr.arrays import Array, dot, stack, unit
from eyetrack_vr.optics import cornea
from eyetrack_vr.optics.camera import Camera
from eyetrack_vr.optics.eye import Anatomy
from eyetrack_vr.optics.rig import Rig

RADIUS_MM = float(Anatomy().cornea_radius_mm)
CENTRAL_ZONE_MM = 3.0


def led_pairs(rig: Rig) -> List[Tuple[int, ...]]:
    return list(itertools.combinations(range(len(rig.leds_mm)), 2))


def rays_lens(rig: Rig, camera: Camera, points_px: Array) -> Array:
    slopes = (points_px - (np.array(camera.size_px) - 1) / 2) / camera.focal_px
    return unit(stack(slopes[..., 0], slopes[..., 1], 1.0) @ rig.lens_from_upright_camera.T)


def cornea_centres_mm(rig: Rig, camera: Camera, glints_px: Array) -> Array:
    """(..., leds, 2) glints to one centre for each pair of LEDs, (..., pairs, 3); NaN where a glint is missing."""
    pairs = np.array(led_pairs(rig))
    seen = rays_lens(rig, camera, glints_px)[..., pairs, :]
    direction = unit(seen.sum(axis=-2))
    distance_mm = np.full(direction.shape[:-1], np.linalg.norm(rig.typical_cornea_centre_mm - rig.camera_mm))
    for _ in range(12):
        apex_mm = (rig.camera_mm + distance_mm[..., None] * direction + RADIUS_MM * cornea.FORWARD)[..., None, :]
        camera_mm = rig.camera_mm - apex_mm
        expected = unit(
            cornea.reflection_points_mm(np.eye(3) / RADIUS_MM, camera_mm, rig.leds_mm[pairs] - apex_mm) - camera_mm
        )
        gap_seen, gap_expected = seen[..., 0, :] - seen[..., 1, :], expected[..., 0, :] - expected[..., 1, :]
        direction = unit(direction + (seen - expected).mean(axis=-2))
        # The gap between two glints falls about with the square of the distance.
        ratio = dot(gap_expected, gap_expected) / (dot(gap_seen, gap_seen) + 1e-12)
        distance_mm = np.clip(distance_mm * ratio**0.25, 2 * RADIUS_MM, 300.0)
    centres_mm: Array = rig.camera_mm + distance_mm[..., None] * direction
    return centres_mm


def optical_axes(rig: Rig, camera: Camera, centres_mm: Array, pupil_px: Array, pupil_radius_mm: Array) -> Array:
    """Follow the pupil's ray into each cornea, to `pupil_radius_mm` from its centre (the thesis's K)."""
    ray = rays_lens(rig, camera, pupil_px)[..., None, :]
    entry_mm = _meet_sphere(rig.camera_mm - centres_mm, ray, np.array(RADIUS_MM))
    return unit(_meet_sphere(entry_mm, cornea.refract(ray, unit(entry_mm)), pupil_radius_mm))


def reflected_rays(rig: Rig, camera: Camera, centres_mm: Array, glints_px: Array) -> Tuple[Array, Array]:
    """Follows each glint's ray back to the cornea. Returns the point there, and the direction towards its LED."""
    rays = rays_lens(rig, camera, glints_px)
    surface_mm = _meet_sphere(rig.camera_mm - centres_mm, rays, np.array(RADIUS_MM))
    normals = unit(surface_mm)
    return centres_mm + surface_mm, rays - 2 * dot(rays, normals)[..., None] * normals


def central_pairs(rig: Rig, camera: Camera, centres_mm: Array, pupil_px: Array, glints_px: Array) -> Array:
    """Pairs whose glints both lie within 3 mm of the pupil, where the cornea is most like a sphere; else any seen."""
    gaps_px = np.linalg.norm(glints_px - pupil_px[..., None, :], axis=-1)[..., np.array(led_pairs(rig))].max(axis=-1)
    gaps_mm = gaps_px * (np.linalg.norm(centres_mm - rig.camera_mm, axis=-1) - RADIUS_MM / 2) / camera.focal_px
    central = np.nan_to_num(gaps_mm, nan=np.inf) < CENTRAL_ZONE_MM
    chosen: Array = np.where(central.any(axis=-1, keepdims=True), central, np.isfinite(gaps_mm))
    return chosen


def _meet_sphere(start_mm: Array, ray: Array, radius_mm: Array) -> Array:
    along_mm = -dot(start_mm, ray)
    inside_mm = np.sqrt(np.maximum(along_mm**2 - dot(start_mm, start_mm) + radius_mm**2, 0))
    point_mm: Array = start_mm + (along_mm - inside_mm)[..., None] * ray
    return point_mm
