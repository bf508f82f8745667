"""Grey frames from video files."""

import bisect
import heapq
import itertools
import mimetypes
from collections.abc import Iterator, Sequence
from operator import attrgetter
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
MOST_REORDERED_FRAMES = 16  # H.264's limit: a frame may be stored this much later than it is shown
WORTH_SEEKING_FRAMES = 64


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


def indexed_frames(path: Path) -> int | None:
    """Returns the number of frames if the file's index lets a reader start anywhere, as in Pupil's MP4 files."""
    with open_video(path) as container:
        return len(_index(container)) or None


def gray_frames(path: Path, wanted: Sequence[int] | None = None) -> Iterator[tuple[int, Array]]:
    """Yields the luma of each frame, or of the `wanted` ones in ascending order, with its index.

    A frame that cannot be decoded is left out, and the rest keep their indices.
    """
    found = False
    with open_video(path) as container:
        container.streams.video[0].cctx.thread_count = 1
        for indexed in _decoded(container, 0, None) if wanted is None else _chosen(container, wanted):
            found = True
            yield indexed
    if not found and wanted is None:
        raise InputError(f"{path} is not a readable video: no frame of it can be decoded")


def _index(container: Any) -> Any:
    """Returns the file's list of frames in stored order. It is empty unless it has exactly one entry a frame."""
    entries = container.streams.video[0].index_entries
    whole = container.format.name.startswith("mov") and len(entries) == container.streams.video[0].frames > 0
    return entries if whole and not entries[0].is_discard else ()


def _chosen(container: Any, wanted: Sequence[int]) -> Iterator[tuple[int, Array]]:
    entries = _index(container)
    gaps = (np.flatnonzero(np.diff(wanted) > WORTH_SEEKING_FRAMES) + 1).tolist() if len(entries) else []
    for run in np.split(np.asarray(wanted, int), gaps):
        if len(run) and not 0 < len(entries) <= run[0]:
            chosen = set(run.tolist())
            first = _seek(container, entries, int(run[0])) if len(entries) and run[0] else 0
            for index, gray in _decoded(container, first, chosen):
                if index in chosen:
                    yield index, gray
                if index >= run[-1]:
                    break


def _seek(container: Any, entries: Any, index: int) -> int:
    """Goes to a key frame from which this frame can be decoded, and returns that one's index."""
    stream = container.streams.video[0]
    margin = 0 if stream.cctx.name == "mjpeg" else MOST_REORDERED_FRAMES
    time = entries[max(index - margin, 0)].timestamp
    container.seek(time, stream=stream)
    position = next((packet.pos for packet in _packets(container, stream) if packet.size), entries[index].pos)
    container.seek(time, stream=stream)
    return bisect.bisect_left(entries, position, key=attrgetter("pos"))


def _decoded(container: Any, first: int, chosen: set[int] | None) -> Iterator[tuple[int, Array]]:
    stream = container.streams.video[0]
    packets = _packets(container, stream)
    if stream.cctx.name == "mjpeg":
        return _decode_jpegs(packets, first, chosen)
    return _decode_untimed(packets) if container.format.name in UNTIMED_FORMATS else _decode_stream(packets, first)


def _packets(container: Any, stream: Any) -> Iterator[Any]:
    try:
        yield from container.demux(stream)
    except av.FFmpegError:
        return  # the file ends here; the caller knows how many frames were due


def _decode_jpegs(packets: Iterator[Any], first: int, chosen: set[int] | None) -> Iterator[tuple[int, Array]]:
    """Decodes MJPEG with OpenCV.

    libjpeg-turbo can skip the colour, and is what decodes the camera's frames in Capture.
    """
    for index, packet in zip(range(first, max(chosen) + 1) if chosen else itertools.count(first), packets):
        due = packet.size and (chosen is None or index in chosen)
        gray = cv2.imdecode(np.frombuffer(packet, np.uint8), cv2.IMREAD_GRAYSCALE) if due else None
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


def _decode_stream(packets: Iterator[Any], index: int) -> Iterator[tuple[int, Array]]:
    due_pts: list[int] = []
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
