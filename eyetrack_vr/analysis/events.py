"""The table of fixations, saccades, pursuit and blinks."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from eyetrack_vr.analysis.parallax import without_parallax
from eyetrack_vr.analysis.sampling import stretches
from eyetrack_vr.analysis.segmentation import BLINK, FIXATION, PURSUIT, SACCADE, Rules, Span, find_spans
from eyetrack_vr.arrays import Array, degrees_between, dot, unit
from eyetrack_vr.errors import InputError
from eyetrack_vr.quality.measures import fick_angles_deg

COLUMNS = (
    *("type", "start_timestamp", "end_timestamp", "duration_ms", "azimuth_deg", "elevation_deg", "depth_m"),
    *("start_azimuth_deg", "start_elevation_deg", "end_azimuth_deg", "end_elevation_deg"),
    *("amplitude_deg", "direction_deg", "peak_velocity_deg_s", "mean_velocity_deg_s", "blink_from"),
)
BLOCK_SAMPLES, MARGIN_SAMPLES = 30_000, 1_500  # the margin outreaches every filter
DOWN = np.array([0.0, 1.0, 0.0])


class Samples(NamedTuple):
    """Gaze in a frame whose y points down. It may head anywhere."""

    times_s: Array
    directions: Array  # (samples, 3) of any length; NaN where lost
    distances_m: Array  # NaN where not known
    parallax_rad: Array  # (samples, 3): how the head's shift since the last sample turned the direction, as a rotation

    def part(self, rows: slice | Array) -> "Samples":
        return Samples(*(values[rows] for values in self))


def find_events(
    times_s: Array,
    directions: Array,
    distances_m: Array | None = None,
    blinks_s: Array | None = None,
) -> pd.DataFrame:
    """Returns a row for each fixation, saccade, pursuit and blink, in order. See docs/events.md for the columns.

    `directions` has a row of x (right), y (down) and z for each time, with NaN where the gaze was lost. `blinks_s`
    has the first and last time of each blink; without it, blinks are told from what the lid does to the gaze.

    >>> times_s = np.arange(200) / 200
    >>> right = np.tan(np.radians(np.interp(times_s, [0.5, 0.54], [0, 10])))
    >>> events = find_events(times_s, np.column_stack([right, np.zeros(200), np.ones(200)]))
    >>> list(events.type), events.amplitude_deg.round(1)[1].item()
    (['fixation', 'saccade', 'fixation'], 10.0)
    """
    distances_m = np.full(len(times_s), np.nan) if distances_m is None else distances_m
    whole = Samples(
        *(np.asarray(values, float) for values in (times_s, directions, distances_m, np.zeros((len(times_s), 3))))
    )
    if [np.shape(values) for values in whole[:3]] != [(len(times_s),), (len(times_s), 3), (len(times_s),)]:
        raise InputError("find_events needs one direction of three numbers, and any distance, for each time")
    blocks = (whole.part(slice(start, start + BLOCK_SAMPLES)) for start in range(0, len(times_s), BLOCK_SAMPLES))
    return find_events_in_blocks(blocks, None if blinks_s is None else np.asarray(blinks_s, float).reshape(-1, 2))


def find_events_in_blocks(
    blocks: Iterable[Samples], blinks_s: Array | None, rules: Rules | None = None
) -> pd.DataFrame:
    """Does what `find_events` does, and holds only a few minutes of samples at a time."""
    tables = [_measured(*window) for window in _windows(blocks, blinks_s, rules or Rules())]
    if blinks_s is not None:
        tables.append(blink_table(blinks_s))
    table = pd.concat([one for one in tables if len(one)] or tables[:1], ignore_index=True).reindex(columns=COLUMNS)
    return table.astype({"type": str, "blink_from": object}).sort_values(
        "start_timestamp", kind="stable", ignore_index=True
    )


def blink_table(blinks_s: Array) -> pd.DataFrame:
    """Returns blinks that were seen in the lids as events."""
    start_s, end_s = blinks_s.T
    times = {"start_timestamp": start_s, "end_timestamp": end_s, "duration_ms": 1000 * (end_s - start_s)}
    return pd.DataFrame({"type": BLINK, **times, "blink_from": "lids"})


def _windows(blocks: Iterable[Samples], blinks_s: Array | None, rules: Rules) -> Iterator[tuple[Samples, list[Span]]]:
    """Each window hands over to the next where an event begins, so that none is cut in two."""
    held, done = Samples(np.zeros(0), np.zeros((0, 3)), np.zeros(0), np.zeros((0, 3))), 0
    for block in blocks:
        if len(held.times_s) - done > 2 * MARGIN_SAMPLES:
            spans, limit = _spans(held, blinks_s, rules), len(held.times_s) - MARGIN_SAMPLES
            cut = max((span.first for span in spans if done < span.first <= limit), default=limit)
            if any(span.first == cut and span.last < limit for span in spans):
                cut = limit  # nothing is going on there
            yield held, _clipped(spans, done, cut)
            done = min(cut, MARGIN_SAMPLES)
            held = held.part(slice(cut - done, None))
        held = Samples(*map(np.concatenate, zip(held, _cleaned(block))))
    yield held, _clipped(_spans(held, blinks_s, rules), done, len(held.times_s))


def _cleaned(samples: Samples) -> Samples:
    samples = samples.part(np.isfinite(samples.times_s))
    with np.errstate(all="ignore"):
        directions = unit(samples.directions)
        directions[~(np.abs(dot(directions, directions) - 1) < 1e-6)] = np.nan
    return samples._replace(directions=directions)


def _spans(samples: Samples, blinks_s: Array | None, rules: Rules) -> list[Span]:
    directions = without_parallax(samples.directions, samples.parallax_rad)
    return [
        span._replace(first=int(rows[span.first]), last=int(rows[span.last]))
        for rows in stretches(samples.times_s)
        for span in find_spans(samples.times_s[rows], directions[rows], blinks_s, rules)
    ]


def _clipped(spans: list[Span], start: int, stop: int) -> list[Span]:
    clipped = (span._replace(first=max(span.first, start), last=min(span.last, stop - 1)) for span in spans)
    return [span for span in clipped if span.last > span.first]


def _measured(samples: Samples, spans: list[Span]) -> pd.DataFrame:
    table = pd.DataFrame(spans, columns=Span._fields)
    first, last, period_s, peak_deg_s = (table[name].to_numpy(float) for name in Span._fields[1:])
    first, last = first.astype(int), last.astype(int)
    fixation, saccade, pursuit, blink = (table.type.to_numpy() == name for name in (FIXATION, SACCADE, PURSUIT, BLINK))
    start_s, end_s = samples.times_s[first], samples.times_s[last]
    moving, looking = np.where(saccade | pursuit, 1.0, np.nan), np.where(fixation | pursuit, 1.0, np.nan)
    start, end = (samples.directions[row] * moving[:, None] for row in (first, last))
    totals = np.cumsum(np.vstack([np.zeros(3), np.nan_to_num(samples.directions)]), axis=0)
    mean = (totals[last + 1] - totals[first]) * looking[:, None]
    # A saccade runs from a sample at rest to a sample at rest. Every other sample stands for a whole period.
    duration_s = end_s - start_s + np.where(fixation | pursuit, period_s, 0.0)
    duration_s[saccade & np.isnan(peak_deg_s)] = np.nan
    amplitude_deg = degrees_between(start, end)
    angles = {
        f"{where}{name}_deg": values
        for where, vectors in (("", mean), ("start_", start), ("end_", end))
        for name, values in zip(("azimuth", "elevation"), fick_angles_deg(vectors).T)
    }
    return table[["type"]].assign(
        start_timestamp=start_s,
        end_timestamp=end_s,
        duration_ms=1000 * duration_s,
        **angles,
        depth_m=np.array([_depth_m(samples.distances_m[span.first : span.last + 1]) for span in spans]) * looking,
        amplitude_deg=amplitude_deg,
        direction_deg=_direction_deg(start, end),
        peak_velocity_deg_s=peak_deg_s,
        mean_velocity_deg_s=amplitude_deg / duration_s,
        blink_from=np.where(blink, np.array("gaze", object), np.nan),
    )


def _depth_m(distances_m: Array) -> float:
    """The median, if most samples have one."""
    known_m = np.sort(distances_m[np.isfinite(distances_m)])
    return float(known_m[len(known_m) // 2]) if 2 * len(known_m) > len(distances_m) else np.nan


def _direction_deg(start: Array, end: Array) -> Array:
    """As the wearer sees it: 0 is rightwards and 90 upwards."""
    right = np.cross(DOWN, start + end)
    with np.errstate(invalid="ignore"):
        up = np.cross(right, unit(start + end))
    return np.asarray(np.degrees(np.arctan2(dot(end - start, up), dot(end - start, right))).round(6) % 360)
