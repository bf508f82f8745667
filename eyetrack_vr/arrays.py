"""Array types and the vector arithmetic that every part uses. Vectors lie along the last axis."""

from typing import TYPE_CHECKING, Any, Union

import numpy as np

if TYPE_CHECKING:
    Array = np.ndarray[Any, np.dtype[Any]]
else:
    Array = np.ndarray  # numpy 1.19 cannot subscript it

Scalars = Union[float, Array]


def dot(a: Array, b: Array) -> Array:
    product: Array = np.einsum("...i,...i->...", a, b)
    return product


def unit(vectors: Array) -> Array:
    scaled: Array = vectors / np.sqrt(dot(vectors, vectors))[..., None]
    return scaled


def rotate(rotation: Array, vectors: Array) -> Array:
    """Apply (..., 3, 3) matrices to (..., 3) vectors."""
    rotated: Array = np.einsum("...ij,...j->...i", rotation, vectors)
    return rotated


def stack(*components: Scalars) -> Array:
    """Vectors from components of any shapes that broadcast."""
    return np.stack(np.broadcast_arrays(*components), axis=-1)


def degrees_between(a: Array, b: Array) -> Array:
    angle_deg: Array = np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), dot(a, b)))
    return angle_deg
