"""The gaze that Pupil's own gazers recorded, which the report shows beside ours."""

import bisect
import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from eyetrack_vr.processing.gaze_summary import GazeSummary, GazeTally
from eyetrack_vr.processing.workers import InOrder
from eyetrack_vr.protocol import Received
from eyetrack_vr.protocol.gaze_datums import is_our_gaze
from eyetrack_vr.protocol.recorded import Activation, Event
from eyetrack_vr.recording.folder import Warn
from eyetrack_vr.recording.pldata import payload_ranges, read_messages

STOCK_GAZERS = ("Gazer3D", "GazerHMD3D", "PosthocGazerHMD3D")
PIECE_MESSAGES = 16_384
REUSED_PERIODS = 0.6


def add_stock_gaze(
    summary: GazeSummary, folder: Path, events: Sequence[Event], rate_hz: float, in_order: InOrder, warn: Warn
) -> None:
    """Summarises the recorded gaze of the times when one of Pupil's own gazers was active."""
    activations, path = [event for event in events if isinstance(event, Activation)], folder / "gaze.pldata"
    stock = [True, *(activation.gazer_class_name in STOCK_GAZERS for activation in activations)]
    if path.is_file() and (not activations or any(stock[1:])):
        changes_s = [activation.time_s for activation in activations]
        read = functools.partial(_tally, path, changes_s, stock, rate_hz, summary.windows_s)
        for tally, warnings in in_order(read, payload_ranges(path, PIECE_MESSAGES)):
            summary.merge(tally)
            for line in warnings:
                warn(line)


def _tally(
    path: Path,
    changes_s: Sequence[float],
    stock: Sequence[bool],
    rate_hz: float,
    windows_s: Sequence[tuple[float, float]],
    range_bytes: tuple[int, float],
) -> tuple[GazeTally, list[str]]:
    """`stock` says for each stretch between the changes of gazer whether it is one of Pupil's."""
    tally, warnings = GazeTally(windows_s), list[str]()
    timed = (
        one for one in read_messages(path, warnings.append, *range_bytes) if isinstance(one.get("timestamp"), float)
    )
    for datum in _thinned((one for one in timed if stock[bisect.bisect(changes_s, one["timestamp"])]), rate_hz):
        tally.add(datum)
    return tally, warnings


def _thinned(datums: Iterable[Received], rate_hz: float) -> Iterator[Received]:
    """Thins the stock gazer's datums to the cameras' rate, because its matcher uses each frame twice."""
    last_s = -math.inf
    for datum in datums:
        try:
            time_s, confidence = float(datum["timestamp"]), float(datum["confidence"])
            x_mm, y_mm, z_mm = map(float, datum["gaze_point_3d"])
        except (KeyError, TypeError, ValueError):
            continue  # a 2D gazer's
        if not is_our_gaze(datum) and math.isfinite(time_s) and abs(time_s - last_s) >= REUSED_PERIODS / rate_hz:
            last_s, sign = time_s, math.copysign(1, z_mm)  # Unity turns a point behind the viewer around
            point_mm = sign * x_mm, sign * y_mm, sign * z_mm
            combined = {"timestamp": time_s, "confidence": confidence * any(point_mm), "gaze_point_3d": point_mm}
            binocular: Received = {"eye_centers_3d": {}} if "eye_centers_3d" in datum else {}
            yield {**combined, **binocular, "base_data": ()}
