"""Draws what was found on the frame it was found in."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.features.types import USABLE_CONFIDENCE, EyeFeatures
from eyetrack_vr.files import replacing

LED_COLOURS_BGR = ((0, 159, 230), (233, 180, 86), (66, 228, 240), (167, 121, 204), (0, 94, 213))
SURE_BGR, UNSURE_BGR = (115, 220, 0), (80, 80, 255)
SMALLEST_WIDTH_PX = 384


def draw(gray: Array, features: EyeFeatures) -> Array:
    """A BGR picture, enlarged if the frame is small."""
    zoom = min(math.ceil(SMALLEST_WIDTH_PX / max(gray.shape)), 4)
    picture: Array = cv2.cvtColor(cv2.resize(gray, None, fx=zoom, fy=zoom), cv2.COLOR_GRAY2BGR)
    colour = SURE_BGR if features.confidence >= USABLE_CONFIDENCE else UNSURE_BGR
    if features.pupil:
        x_px, y_px, major_px, minor_px, angle_rad = features.pupil
        centre_px = ((x_px + 0.5) * zoom - 0.5, (y_px + 0.5) * zoom - 0.5)
        box = (centre_px, (abs(major_px) * zoom, abs(minor_px) * zoom), math.degrees(angle_rad))
        cv2.ellipse(picture, box, colour, 1, cv2.LINE_AA)
    _write(picture, f"{features.confidence:.2f}", (6, 16), colour)
    for led, glint_px in enumerate(features.glints_px):
        if np.isfinite(glint_px).all():
            x, y = np.rint((glint_px + 0.5) * zoom - 0.5).astype(int).tolist()
            colour = LED_COLOURS_BGR[led % len(LED_COLOURS_BGR)]
            cv2.circle(picture, (x, y), 6, colour, 1, cv2.LINE_AA)
            _write(picture, str(led), (x + 7, y - 5), colour)
    return picture


def _write(picture: Array, text: str, corner_px: tuple[int, int], colour: tuple[int, int, int]) -> None:
    cv2.putText(picture, text, corner_px, cv2.FONT_HERSHEY_SIMPLEX, 0.45, colour, 1, cv2.LINE_AA)


def encode(picture: Array, suffix: str) -> bytes:
    return bytes(cv2.imencode(suffix, picture)[1].tobytes())


@contextmanager
def video_writer(path: Path, rate_hz: float) -> Iterator[Callable[[Array], None]]:
    """H.264 that common players accept. Yields the function that takes each BGR picture."""
    with replacing(path) as scratch, av.open(str(scratch.absolute()), "w", format="mp4") as container:
        rate = Fraction(rate_hz).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, options={"preset": "ultrafast"})

        def write(picture: Array) -> None:
            if not stream.cctx.is_open:
                stream.cctx.height, stream.cctx.width = (side + side % 2 for side in picture.shape[:2])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="bgr24")))

        yield write
        container.mux(stream.encode())
