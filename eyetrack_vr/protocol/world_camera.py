"""Projects a point of the headset frame to its `norm_pos` in the world video, as Pupil's camera models do."""

from typing import Any, Callable, Sequence, Tuple

import cv2
import numpy as np

Projection = Callable[[Sequence[float]], Tuple[float, float]]


def world_projection(cam_type: str, camera_matrix: Any, dist_coefs: Any, size_px: Sequence[float]) -> Projection:
    """Returns the projection of a camera, given the fields of Pupil's intrinsics."""
    matrix, distortion, origin = np.array(camera_matrix, float), np.array(dist_coefs, float), np.zeros((1, 1, 3))
    (focal_x_px, _, centre_x_px), (_, focal_y_px, centre_y_px), _ = matrix.tolist()
    width_px, height_px = size_px

    def pinhole(point_mm: Sequence[float]) -> Tuple[float, float]:
        x_mm, y_mm, z_mm = point_mm
        x_px, y_px = centre_x_px + focal_x_px * x_mm / z_mm, centre_y_px + focal_y_px * y_mm / z_mm
        return x_px / width_px, 1 - y_px / height_px

    def distorting(point_mm: Sequence[float]) -> Tuple[float, float]:
        project = cv2.fisheye.projectPoints if cam_type == "fisheye" else cv2.projectPoints
        x_px, y_px = project(np.array([[point_mm]], float), origin, origin, matrix, distortion)[0].ravel().tolist()
        return x_px / width_px, 1 - y_px / height_px

    return distorting if cam_type == "fisheye" or distortion.any() else pinhole  # which is many times faster


NO_WORLD_CAMERA = world_projection("dummy", [[1000, 0, 640], [0, 1000, 360], [0, 0, 1]], [], (1280, 720))  # Pupil's
