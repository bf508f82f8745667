"""Adds the world to a result's table of gaze, and finds the events there."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

from eyetrack_vr.analysis.events import Samples, find_events_in_blocks
from eyetrack_vr.analysis.gaze_export import POINT, headset_samples, read_gaze
from eyetrack_vr.analysis.object_dwell import Looks, look_spans
from eyetrack_vr.analysis.parallax import parallax_rad
from eyetrack_vr.analysis.sampling import covered
from eyetrack_vr.analysis.segmentation import BLINK, FIXATION, PURSUIT
from eyetrack_vr.analysis.world_gaze import DIRECTION, DISTANCE, FLIP_Y, OBJECT, ORIGIN, WorldMapper
from eyetrack_vr.arrays import Array
from eyetrack_vr.recording.long_tables import column_names, read_blocks
from eyetrack_vr.recording.tables import DETAILS_CSV, GAZE_CSV, PARQUET, table_in

NO_SCENE_S = 2.0  # a longer gap is time without a scene, and its events are found in the headset's frame
NUMBERS = [*ORIGIN, *DIRECTION, DISTANCE]


def world_columns(gaze: pd.DataFrame, world: WorldMapper) -> dict[str, Array]:
    """Returns the world's columns for a block of `read_gaze`."""
    samples = headset_samples(gaze)
    usable = np.isfinite(samples.directions[:, 0])
    return world.map(samples.times_s, gaze[POINT].to_numpy(), samples.distances_m, usable).columns()


def has_world(folder: Path) -> bool:
    """Returns whether a result's table of gaze has the world's columns, as `process` wrote them."""
    if not (path := table_in(folder, DETAILS_CSV)).is_file():
        return False
    if path.suffix == PARQUET:
        return OBJECT in column_names(path)
    with path.open("rb") as file:
        return ",".join([*NUMBERS, OBJECT]).encode() in file.readline()


def events_in_world(folder: Path, blinks_s: Array | None) -> tuple[pd.DataFrame, Looks]:
    """Returns the events, each with its `frame` and `object`, and when the gaze was on each object."""
    spans: list[pd.DataFrame] = []
    posed_s = [np.zeros((0, 2))]
    in_world = find_events_in_blocks(_world_samples(folder, spans, posed_s), blinks_s)
    events = in_world.assign(frame=np.where(in_world.type == BLINK, "", "world"))
    if len(gaps_s := _gaps_s(np.concatenate(posed_s[1:] or posed_s))):
        blocks = map(headset_samples, read_gaze(table_in(folder, GAZE_CSV)))
        outside = find_events_in_blocks((one.part(covered(one.times_s, gaps_s)) for one in blocks), blinks_s)
        if len(outside := outside[outside.type != BLINK]):
            events = pd.concat([one for one in (events, outside.assign(frame="headset")) if len(one)])
            events = events.sort_values("start_timestamp", kind="stable", ignore_index=True)
    looks = Looks(spans)
    looking = events[events.type.isin((FIXATION, PURSUIT))]
    names = [looks.main_object(*span_s) for span_s in zip(looking.start_timestamp, looking.end_timestamp)]
    return events.assign(object=pd.Series(names, looking.index, object)), looks


def _world_samples(folder: Path, spans: list[pd.DataFrame], posed_s: list[Array]) -> Iterator[Samples]:
    """Also gathers the spans of time on each object, and those with a pose of the head."""
    last_origin_m = np.full((1, 3), np.nan)
    with closing(read_blocks(table_in(folder, DETAILS_CSV), [*NUMBERS, OBJECT])) as details:
        for gaze, world in zip(read_gaze(table_in(folder, GAZE_CSV)), details):
            samples = headset_samples(gaze)
            origins_m, directions = (world[names].to_numpy() * FLIP_Y for names in (ORIGIN, DIRECTION))
            directions[np.isnan(samples.directions[:, 0])] = np.nan
            shifts_m, last_origin_m = np.diff(origins_m, axis=0, prepend=last_origin_m), origins_m[-1:]
            spans.append(look_spans(samples.times_s, world[OBJECT].astype(object)))
            times_s = samples.times_s[np.isfinite(origins_m[:, 0])]
            parts_s = np.split(times_s, np.flatnonzero(np.abs(np.diff(times_s)) > NO_SCENE_S) + 1)
            posed_s += [np.array([[part_s.min(), part_s.max()]]) for part_s in parts_s if len(part_s)]
            steps_rad = parallax_rad(shifts_m, directions, world[DISTANCE].to_numpy())
            yield samples._replace(directions=directions, parallax_rad=steps_rad)


def _gaps_s(posed_s: Array) -> Array:
    """The long gaps between the spans, and all time before and after them."""
    posed_s = posed_s[np.argsort(posed_s[:, 0])]
    gaps_s = np.column_stack([np.maximum.accumulate(np.r_[-np.inf, posed_s[:, 1]]), np.r_[posed_s[:, 0], np.inf]])
    return np.asarray(np.nextafter(gaps_s, gaps_s[:, ::-1])[gaps_s[:, 1] - gaps_s[:, 0] > NO_SCENE_S])
