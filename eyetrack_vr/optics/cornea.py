"""Reflection and refraction at the cornea, in the eye frame. Points come as (..., n, 3).

The surface is the ellipsoid p·Cp + 2z = 0, whose matrix C holds the curvatures.
"""

import numpy as np

from eyetrack_vr.algebra import solve
from eyetrack_vr.arrays import Array, dot, stack, unit
from eyetrack_vr.optics.eye import CORNEA_REFRACTIVE_INDEX, Anatomy

# Each step cuts the error at least threefold within the add-on's range of views.
REFLECTION_STEPS = 8
REFRACTION_STEPS = 8
FORWARD = np.array([0.0, 0.0, 1.0])


def curvature_matrix(anatomy: Anatomy) -> Array:
    axial, oblique = anatomy.toricity_axial, anatomy.toricity_oblique
    rows = stack(1 + axial, oblique, 0.0, oblique, 1 - axial, 0.0, 0.0, 0.0, 1 + anatomy.asphericity)
    per_mm: Array = rows / np.asarray(anatomy.cornea_radius_mm)[..., None]
    return per_mm.reshape(per_mm.shape[:-1] + (3, 3))


def reflection_points_mm(curvature: Array, camera_mm: Array, leds_mm: Array) -> Array:
    """Where each LED's light bounces towards the camera: the normal there bisects the two directions."""
    inverse = solve(curvature, np.broadcast_to(np.eye(3), curvature.shape))
    centre_mm = -inverse[..., 2:, :]
    points_mm: Array = np.zeros(3)
    for _ in range(REFLECTION_STEPS):
        normals = unit(camera_mm - points_mm) + unit(leds_mm - points_mm)
        stretched = normals @ inverse
        points_mm = centre_mm + stretched * np.sqrt(inverse[..., 2:, 2] / dot(normals, stretched))[..., None]
    return points_mm


def refract(rays: Array, outward_normals: Array) -> Array:
    """Snell's law, from the air into the eye."""
    ratio, cos_in = 1 / CORNEA_REFRACTIVE_INDEX, -dot(rays, outward_normals)
    cos_out = np.sqrt(1 - ratio * ratio * (1 - cos_in * cos_in))
    refracted: Array = ratio * rays + (ratio * cos_in - cos_out)[..., None] * outward_normals
    return refracted


def entry_points_mm(curvature: Array, camera_mm: Array, inner_mm: Array) -> Array:
    """Where the camera's rays enter the cornea on their way to points behind it."""
    camera_curved = camera_mm @ curvature
    outside = dot(camera_curved, camera_mm) + 2 * camera_mm[..., 2]
    aim_mm = inner_mm
    for _ in range(REFRACTION_STEPS):
        rays = unit(aim_mm - camera_mm)
        bend, slope = dot(rays @ curvature, rays), dot(camera_curved, rays) + rays[..., 2]
        distance_mm = (-slope - np.sqrt(np.maximum(slope * slope - bend * outside, 0))) / bend
        entry_mm: Array = camera_mm + distance_mm[..., None] * rays
        refracted = refract(rays, unit(entry_mm @ curvature + FORWARD))
        to_inner_mm = inner_mm - entry_mm
        aim_mm = aim_mm + to_inner_mm - dot(to_inner_mm, refracted)[..., None] * refracted
    return entry_mm
