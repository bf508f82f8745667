"""Finds where an unknown camera is and how it is turned, from the way the pupil follows the targets.

The pupil's motion gives the roll and the mirroring, and its foreshortening the direction from which it is seen.
"""

import cmath
from typing import NamedTuple, Tuple

import numpy as np

from eyetrack_vr.algebra import solve
from eyetrack_vr.arrays import Array, degrees_between, stack, unit
from eyetrack_vr.features.pattern import as_complex
from eyetrack_vr.optics.camera import Camera
from eyetrack_vr.optics.eye import Anatomy, fixate, resting_pose
from eyetrack_vr.optics.forward import CENTRE, SHAPE, image_eye
from eyetrack_vr.optics.rig import Rig

GRID_DEG = np.arange(-60, 61, 12)
MOST_OFF_AXIS_DEG = 63.0
MAX_TARGETS = 24
AS_DESIGNED_DEG = 22.0  # the search is no finer than this, on real pupils that are not round


class CameraGuess(NamedTuple):
    rig: Rig  # the given one, with its camera turned and perhaps moved
    focal_px: float
    as_designed: bool  # the camera is where the given rig has it


def search_camera(rig: Rig, screen_points_mm: Array, pupils_px: Array, glint_middles: Array) -> CameraGuess:
    """`glint_middles` are complex, and NaN where there are none. Counted from them, the pupil's place ignores slip."""
    by_glints = np.isfinite(glint_middles).mean() > 0.6
    rows = np.flatnonzero(np.isfinite(glint_middles) | (not by_glints))
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), MAX_TARGETS)).astype(int)]
    seen = as_complex(pupils_px[rows, CENTRE]) - (glint_middles[rows] if by_glints else 0)

    eye_mm = rig.typical_cornea_centre_mm
    cameras = _cameras_around(rig)
    # An LED at the camera marks the cornea's centre, as the middle of a ring roughly does.
    batch = Rig(
        cameras.camera_mm[:, None, None], cameras.camera_mm[:, None], cameras.lens_from_upright_camera[:, None], eye_mm
    )
    poses = fixate(Anatomy(), resting_pose(eye_mm), screen_points_mm[rows])
    due_px = image_eye(batch, Camera((1, 1), 1.0), Anatomy(), poses).vector_px()
    due = as_complex(due_px[..., CENTRE]) - by_glints * as_complex(due_px[..., -2:])
    plain, conjugate = _linear_maps(due, seen)
    mirrored = abs(conjugate) > abs(plain)
    turns = np.where(mirrored, conjugate, plain)

    stretches = (
        np.where(mirrored[:, None], _stretch(due_px).conj(), _stretch(due_px)) * (turns / abs(turns))[:, None] ** 2
    )
    misses = np.nan_to_num(abs(stretches - _stretch(pupils_px[rows])), nan=1.0)
    best = int(np.sqrt(misses + 0.01).sum(axis=1).argmin())
    as_designed = degrees_between(cameras.camera_mm[best] - eye_mm, rig.camera_mm - eye_mm) < AS_DESIGNED_DEG
    best = 0 if as_designed else best
    found = rig._replace(
        camera_mm=cameras.camera_mm[best], lens_from_upright_camera=cameras.lens_from_upright_camera[best]
    )
    return CameraGuess(
        found.rolled(cmath.phase(turns[best]), bool(mirrored[best])), float(abs(turns[best])), bool(as_designed)
    )


def _cameras_around(rig: Rig) -> Rig:
    """A batch: the rig's own camera, and then cameras at its distance that look at the eye from every side."""
    across, down = np.radians(np.meshgrid(GRID_DEG, GRID_DEG)).reshape(2, -1)
    outwards = stack(np.sin(across) * np.cos(down), np.sin(down), np.cos(across) * np.cos(down))
    outwards = outwards[outwards[:, 2] > np.cos(np.radians(MOST_OFF_AXIS_DEG))]
    right = unit(np.cross([0, 1, 0], -outwards))
    eye_mm = rig.typical_cornea_centre_mm
    return rig._replace(
        camera_mm=np.vstack([rig.camera_mm, eye_mm + outwards * np.linalg.norm(rig.camera_mm - eye_mm)]),
        lens_from_upright_camera=np.concatenate(
            [rig.lens_from_upright_camera[None], stack(right, np.cross(-outwards, right), -outwards)]
        ),
    )


def _linear_maps(due: Array, seen: Array) -> Tuple[Array, Array]:
    """Robustly fits `seen = plain * due + conjugate * due.conj() + shift`, for each row of `due`."""
    due = np.nan_to_num(due)
    terms, weights = stack(due, due.conj(), 1.0), np.ones(due.shape)
    for _ in range(5):
        weighted = np.swapaxes(terms.conj() * weights[..., None], 1, 2)
        maps = solve(weighted @ terms + 1e-12 * np.eye(3), weighted @ seen[:, None])
        misses = abs((terms @ maps)[..., 0] - seen)
        weights = 1 / (1 + (misses / (2 * np.median(misses, axis=1, keepdims=True) + 1e-9)) ** 2)
    return maps[:, 0, 0] + 1e-9, maps[:, 1, 0]


def _stretch(vectors_px: Array) -> Array:
    """How far from round each pupil is, and at twice the angle of its long axis."""
    xx, xy, yy = np.moveaxis(vectors_px[..., SHAPE], -1, 0)
    stretch: Array = (xx - yy + 2j * xy) / (xx + yy)
    return stretch
