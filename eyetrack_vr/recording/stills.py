"""Eye images on disk."""

from pathlib import Path

import cv2
import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".webp"}


def read_gray(path: Path) -> Array:
    # OpenCV cannot open paths with accents on Windows, so it gets the bytes.
    encoded = np.fromfile(path, np.uint8)
    gray = cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE) if encoded.size else None
    if gray is None:
        raise InputError(f"{path} is not a readable image")
    return gray


def eye_id_from_name(path: Path) -> int | None:
    return {"eye0": 0, "eye1": 1}.get(path.name[:4].lower())
