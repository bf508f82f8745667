"""Products and linear systems in pieces so small that no library wakes its thread pool for them.

Inside Pupil the pools belong to every plugin, so we may not limit them, and a pool that has woken spins for about
0.1 s on cores that the renderer needs. With numpy 1.19, `np.linalg.solve` wakes OpenBLAS's at any size, and
so does the product of an array with its own transpose from about eight rows, unless one of the two is a copy.
"""

import itertools

import cv2
import numpy as np

from eyetrack_vr.arrays import Array

BLOCK = 64  # OpenBLAS multiplies matrices on one thread up to 64³ terms, and OpenCV solves this size without LAPACK


def product(left: Array, right: Array) -> Array:
    """Returns `left @ right` for a matrix and a matrix or vector."""
    if right.ndim == 1:
        column: Array = np.einsum("ij,j", left, right)
        return column
    result = np.zeros((len(left), right.shape[1]), np.result_type(left, right))
    down, inner, across = (
        [slice(at, at + BLOCK) for at in range(0, size, BLOCK)] for size in (*left.shape, len(result.T))
    )
    for rows, terms, columns in itertools.product(down, inner, across):
        result[rows, columns] += left[rows, terms] @ right[terms, columns].copy()
    return result


def solve(matrix: Array, right: Array) -> Array:
    """Solves a positive definite system, or a stack of small ones. `right` has a column for each problem."""
    size = matrix.shape[-1]
    if size == 1:
        quotient: Array = right / matrix
        return quotient
    if matrix.ndim == 2 and size <= BLOCK:
        solved, answer = cv2.solve(matrix, right)
        if not solved:
            raise np.linalg.LinAlgError("Singular matrix")
        return answer
    times, half = product if matrix.ndim == 2 else np.matmul, size // 2
    system, rest = np.concatenate([matrix, right], axis=-1), size - half
    upper = solve(system[..., :half, :half], system[..., :half, half:])
    reduced = system[..., half:, half:] - times(system[..., half:, :half], upper)
    lower = solve(reduced[..., :rest], reduced[..., rest:])
    return np.concatenate([upper[..., rest:] - times(upper[..., :rest], lower), lower], axis=-2)
