"""Runs the thesis's two networks with its post-processing (4.6 and 5.4). Also runs on Python 3.6."""

import math
from pathlib import Path
from typing import Optional, Tuple

import cv2
import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.network import open_session
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.optics.camera import swap_raw_and_upright, swap_raw_and_upright_image
from eyetrack_vr.optics.ellipse import Ellipse

WIDTH_PX, HEIGHT_PX = 320, 240
THRESHOLD = 0.8
MIN_HULL_POINTS = 10
MIN_AREA_PX2, MIN_MEAN_CHANCE = 20.0, 0.7  # the thesis names these thresholds and gives no values


class ThesisExtractor:
    def __init__(self, glints_onnx: Path, pupil_onnx: Path) -> None:
        self._sessions = [open_session(glints_onnx), open_session(pupil_onnx)]
        found = [session.get_modelmeta().custom_metadata_map.get("architecture") for session in self._sessions]
        if found != ["thesis-glints", "thesis-pupil"]:
            raise InputError(f"expected a thesis-glints and then a thesis-pupil network, and got {found}")

    def extract(self, gray: Array, eye_id: int) -> EyeFeatures:
        size_px = (gray.shape[1], gray.shape[0])
        scale = min(WIDTH_PX / size_px[0], HEIGHT_PX / size_px[1])
        small = cv2.resize(
            swap_raw_and_upright_image(gray, eye_id), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA
        )
        small = cv2.copyMakeBorder(small, 0, HEIGHT_PX - len(small), 0, WIDTH_PX - small.shape[1], cv2.BORDER_REPLICATE)
        glint_chances, pupil_chances = (
            0.5 + 0.5 * np.tanh(session.run(None, {"gray": small[None, None].astype(np.float32)})[0][0] / 2)
            for session in self._sessions
        )
        pupil, valid = _pupil(pupil_chances[0])
        points_px = np.array([pupil[:2] if pupil else (math.nan,) * 2, *map(_glint_px, glint_chances)])
        points_px = swap_raw_and_upright((points_px + 0.5) / scale - 0.5, eye_id, size_px)
        ellipse = pupil and Ellipse(points_px[0, 0], points_px[0, 1], pupil[2] / scale, pupil[3] / scale, 0.0)
        return EyeFeatures(eye_id, 0.0, size_px, ellipse or None, points_px[1:], float(valid), float(valid))


def _largest_component(chances: Array) -> Optional[Array]:
    count, labels, stats, _ = cv2.connectedComponentsWithStats((chances > THRESHOLD).astype(np.uint8))
    return labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax() if count > 1 else None


def _glint_px(chances: Array) -> Tuple[float, float]:
    component = _largest_component(chances)
    if component is None:
        return math.nan, math.nan
    moments = cv2.moments(chances * component)
    return moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]


def _pupil(chances: Array) -> Tuple[Optional[Tuple[float, float, float, float]], bool]:
    component = _largest_component(chances)
    hull = np.zeros(0) if component is None else cv2.convexHull(cv2.findNonZero(component.astype(np.uint8)))
    if len(hull) < MIN_HULL_POINTS:
        return None, False
    box = cv2.fitEllipse(hull)
    inside = cv2.ellipse(np.zeros(chances.shape, np.uint8), box, (1,), -1)
    valid = inside.sum() > MIN_AREA_PX2 and cv2.mean(chances, inside)[0] > MIN_MEAN_CHANCE
    return (box[0][0], box[0][1], max(box[1]), min(box[1])), bool(valid)
