"""Eye images on disk."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError

STACK_SUFFIXES = {".tif", ".tiff"}  # these can have many pages
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".webp", *STACK_SUFFIXES}
SENSOR_BITS = (8, 10, 12, 14, 16)
PAGES_PER_READ = 256
_GRAY = cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH


def read_gray(path: Path, page: int = 0) -> Array:
    """Returns one 8-bit picture. `page` counts only in a TIFF file."""
    return next(gray_pages(path, page, 1))


def gray_pages(path: Path, first: int = 0, pages_per_read: int = PAGES_PER_READ) -> Iterator[Array]:
    """Yields each page of an image file in 8 bits."""
    # OpenCV cannot open paths with accents on Windows, so it gets the bytes.
    encoded = np.memmap(path, np.uint8, "r") if path.stat().st_size else None
    if encoded is None or path.suffix.lower() not in STACK_SUFFIXES:
        gray = None if encoded is None else cv2.imdecode(encoded, _GRAY)
        if gray is None:
            raise InputError(f"{path} is not a readable image")
        yield to_8_bits(gray)
        return
    for start in itertools.count(first, pages_per_read):
        _, pages = cv2.imdecodemulti(encoded, _GRAY, range=(start, start + pages_per_read))
        if not pages and start == first:
            raise InputError(f"{path} has no page {first}" if first else f"{path} is not a readable image")
        yield from map(to_8_bits, pages)
        if len(pages) < pages_per_read:
            return


def to_8_bits(gray: Array) -> Array:
    """Scales by the sensor's depth, which cameras leave in the low bits of 16. The glints' brightness tells it."""
    if gray.dtype == np.uint8:
        return gray
    brightest = float(np.nanmax(gray, initial=0))
    full_scale = next((2**bits - 1 for bits in SENSOR_BITS if brightest < 2**bits), brightest)
    if gray.dtype.kind == "f" and brightest <= 1:
        full_scale = 1
    scaled: Array = np.clip(np.nan_to_num(gray) * (255 / full_scale) + 0.5, 0, 255).astype(np.uint8)
    return scaled


def eye_id_from_name(path: Path) -> int | None:
    return {"eye0": 0, "eye1": 1}.get(path.name[:4].lower())
