"""Takes the head's shifts out of world directions.

A head turns about its neck, so the eyes also shift. In a turn of 30°, the direction to a fixed point 1 m away changes
by 3°, which would pass for pursuit.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from eyetrack_vr.arrays import Array


def parallax_rad(shifts_m: Array, directions: Array, distances_m: Array) -> Array:
    """Returns the rotation vector by which each small shift turns the direction to a fixed point; 0 where unknown."""
    return np.asarray(np.nan_to_num(np.cross(shifts_m, directions) / distances_m[:, None], posinf=0, neginf=0))


def without_parallax(directions: Array, steps_rad: Array) -> Array:
    """Returns the directions with all steps so far undone. The eyes' own movements keep their sizes."""
    if not steps_rad.any():
        return directions
    undone, span = Rotation.from_rotvec(-steps_rad), 1
    while span < len(undone):  # a running product, in as many passes as the count has binary digits
        undone = Rotation.concatenate([undone[:span], undone[:-span] * undone[span:]])
        span *= 2
    return np.asarray(undone.apply(directions))
