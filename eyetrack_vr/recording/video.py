"""Grey frames from video files."""

import heapq
import mimetypes
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.recording.stills import IMAGE_SUFFIXES, to_8_bits

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mjpeg", ".mjpg", ".h264", ".mkv", ".avi", ".mov", ".webm"}
LUMA_FIRST = {"gray", "nv12", *(f"yuv{j}{layout}p" for j in ("", "j") for layout in ("420", "422", "444"))}
UNTIMED_FORMATS = {"avi", "h264"}  # they store no time of display, so FFmpeg's guess is wrong for B-frames
# With playlist formats left out, a file cannot make FFmpeg open anything but itself.
OPTIONS = {"format_whitelist": "mov,m4v,matroska,avi,mjpeg,jpeg_pipe,h264"}


def timestamps_path(video: Path) -> Path:
    return video.with_name(f"{video.stem}_timestamps.npy")


def is_other_media(path: Path) -> bool:
    """Returns whether the name is that of a video or an image in a format that we do not read."""
    is_media = (mimetypes.guess_type(path.name)[0] or "").startswith(("video/", "image/"))
    return is_media and path.suffix.lower() not in VIDEO_SUFFIXES | IMAGE_SUFFIXES


def open_video(path: Path) -> Any:
    # Pupil has a timestamp for every stored frame, and a rounded edit list would hide the last one.
    options = {**OPTIONS, "ignore_editlist": str(int(timestamps_path(path).exists()))}
    with path.open("rb") as file:
        jpegs_first = b"mdat\xff\xd8" in file.read(64)
    # An MP4 that was cut short has lost its index, but JPEG frames can be found without one.
    for forced_format in (None, "mjpeg") if jpegs_first else (None,):
        try:
            container = av.open(str(path.absolute()), format=forced_format, options=options)
        except av.FFmpegError:
            continue
        if container.streams.video and container.streams.video[0].cctx is not None:
            return container
        container.close()
    raise InputError(f"{path} is not a readable video: it is empty, cut short or of another format")


def frame_rate_hz(path: Path) -> float:
    with open_video(path) as container:
        return float(container.streams.video[0].average_rate or 30)


def gray_frames(path: Path) -> Iterator[tuple[int, Array]]:
    """Yields each frame's luma with its index.

    A frame that cannot be decoded is left out, and the rest keep their indices.
    """
    with open_video(path) as container:
        stream = container.streams.video[0]
        stream.cctx.thread_count = 1
        untimed = container.format.name in UNTIMED_FORMATS
        decode = _decode_jpegs if stream.cctx.name == "mjpeg" else _decode_untimed if untimed else _decode_stream
        found = False
        for indexed in decode(_packets(container, stream)):
            found = True
            yield indexed
    if not found:
        raise InputError(f"{path} is not a readable video: no frame of it can be decoded")


def _packets(container: Any, stream: Any) -> Iterator[Any]:
    try:
        yield from container.demux(stream)
    except av.FFmpegError:
        return  # the file ends here; the caller knows how many frames were due


def _decode_jpegs(packets: Iterator[Any]) -> Iterator[tuple[int, Array]]:
    """Decodes MJPEG with OpenCV.

    libjpeg-turbo can skip the colour, and is what decodes the camera's frames in Capture.
    """
    for index, packet in enumerate(packets):
        gray = cv2.imdecode(np.frombuffer(packet, np.uint8), cv2.IMREAD_GRAYSCALE) if packet.size else None
        if gray is not None:
            yield index, gray


def _decode_untimed(packets: Iterator[Any]) -> Iterator[tuple[int, Array]]:
    """Numbers frames by counting: the decoder gives them in order, and each packet that it refuses held one."""
    index = 0
    for packet in packets:
        try:
            frames = packet.decode()
        except av.FFmpegError:
            index += 1
            continue
        for frame in frames:
            yield index, _luma(frame)
            index += 1


def _decode_stream(packets: Iterator[Any]) -> Iterator[tuple[int, Array]]:
    due_pts: list[int] = []
    index = 0
    for packet in packets:
        if packet.pts is not None and not packet.is_discard:
            heapq.heappush(due_pts, packet.pts)
        try:
            frames = packet.decode()
        except av.FFmpegError:
            continue
        for frame in frames:
            while due_pts and frame.pts is not None and due_pts[0] <= frame.pts:
                index += heapq.heappop(due_pts) < frame.pts
            yield index, _luma(frame)
            index += 1


def _luma(frame: Any) -> Array:
    """Returns the plane as stored, which is what Player's detectors get."""
    if frame.format.name in ("gray16le", "gray16be"):
        return to_8_bits(frame.to_ndarray())
    plane = (frame if frame.format.name in LUMA_FIRST else frame.reformat(format="gray")).planes[0]
    return np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[: frame.height, : frame.width].copy()
