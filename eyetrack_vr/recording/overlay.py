"""Draws what was found on the frame it was found in."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2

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
    for led, (x_px, y_px) in enumerate(features.glints_px.tolist()):
        if math.isfinite(x_px + y_px):
            x, y = round((x_px + 0.5) * zoom - 0.5), round((y_px + 0.5) * zoom - 0.5)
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

        stream.cctx.thread_count = 1  # so that the file is the same on any number of cores

        def write(picture: Array) -> None:
            if not stream.cctx.is_open:
                stream.cctx.height, stream.cctx.width = (side + side % 2 for side in picture.shape[:2])
            if picture.shape[:2] != (stream.cctx.height, stream.cctx.width):
                picture = cv2.resize(picture, (stream.cctx.width, stream.cctx.height))
            planes: Array = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)  # many times faster than FFmpeg's conversion
            container.mux(stream.encode(av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")))

        yield write
        container.mux(stream.encode())


def join_videos(clips: Sequence[Path], path: Path) -> None:
    """Writes files from `video_writer` one after the other, without encoding them again."""
    with replacing(path) as scratch, av.open(str(scratch.absolute()), "w", format="mp4") as joined:
        start = 0
        for clip in clips:
            with av.open(str(clip.absolute())) as container:
                if not joined.streams:
                    joined.add_stream_from_template(container.streams.video[0])
                end = start
                for packet in container.demux():
                    if packet.pts is not None and packet.dts is not None:
                        packet.pts, packet.dts, packet.stream = (
                            packet.pts + start,
                            packet.dts + start,
                            joined.streams[0],
                        )
                        end = packet.pts + (packet.duration or 1)
                        joined.mux(packet)
                start = end
