"""Events from a table of gaze in the columns of Pupil Player's export, ours or stock."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from eyetrack_vr.analysis.blinks import find_blinks
from eyetrack_vr.analysis.events import Samples, find_events_in_blocks
from eyetrack_vr.analysis.saccades import running_median
from eyetrack_vr.analysis.sampling import typical_period_s
from eyetrack_vr.arrays import Array, unit
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.types import USABLE_CONFIDENCE
from eyetrack_vr.recording.tables import FEATURES_CSV, GAZE_CSV, PARQUET, table_in
from eyetrack_vr.recording.typed_tables import read_numbers

POINT = [f"gaze_point_3d_{axis}" for axis in "xyz"]
NORMALS = [[f"gaze_normal{eye_id}_{axis}" for axis in "xyz"] for eye_id in (0, 1)]
# Beside the gaze, from `process` and from our exporter in Player, with the column of each that holds the time.
LID_TABLES = {FEATURES_CSV: "timestamp", "eyetrack_vr_pupil.csv": "pupil_timestamp"}
LONGEST_PERIOD_S = 0.11
OFFSET_SAMPLES = 15  # the last ones before an eye is lost are often wrong


def is_gaze_table(path: Path) -> bool:
    """Returns whether it has the name that Player and `process` give, so that the tables beside it belong to it."""
    return path.name in (GAZE_CSV, str(Path(GAZE_CSV).with_suffix(PARQUET)))


def read_gaze(path: Path) -> Iterator[pd.DataFrame]:
    """Yields blocks of the times, confidences and points, and of the eyes' directions where the table has them."""
    return read_numbers(path, ["gaze_timestamp", "confidence", *POINT], [*NORMALS[0], *NORMALS[1]])


def headset_samples(gaze: pd.DataFrame) -> Samples:
    """Returns a block's usable gaze. Only both eyes give a depth."""
    points_mm = gaze[POINT].to_numpy()
    # Stock Pupil puts the point behind the head when the rays diverge, and Unity turns it around.
    signs = np.where(gaze.confidence >= USABLE_CONFIDENCE, np.copysign(1.0, points_mm[:, 2]), np.nan)
    binocular = gaze.filter(like="gaze_normal").notna().all(axis=1).to_numpy() & (signs > 0)
    distances_m = np.where(binocular, np.hypot.reduce(points_mm, axis=1) / 1000, np.nan)
    return Samples(gaze.gaze_timestamp.to_numpy(), points_mm * signs[:, None], distances_m, np.zeros_like(points_mm))


def joined_samples(gaze: pd.DataFrame) -> Samples:
    """Returns a block's usable gaze without the jump that comes with the loss of one eye, which is no saccade.

    One eye's ray is moved by as much as it lay from the combined gaze when both eyes last saw, and next see.
    """
    samples = headset_samples(gaze)
    usable, seen = np.isfinite(samples.directions[:, 0]), gaze.reindex(columns=[NORMALS[0][0], NORMALS[1][0]]).notna()
    both = usable & seen.all(axis=1).to_numpy()
    if not both.any():
        return samples
    with np.errstate(all="ignore"):
        directions = unit(samples.directions)
    for names in NORMALS:
        rays = gaze.reindex(columns=names).to_numpy()
        alone = np.flatnonzero(usable & ~both & np.isfinite(rays[:, 0]))
        usual = running_median((directions - rays)[both], OFFSET_SAMPLES)
        offsets = [np.interp(alone, np.flatnonzero(both), axis) for axis in usual.T]
        directions[alone] = rays[alone] + np.column_stack(offsets)
    return samples._replace(directions=directions)


def blinks_beside(path: Path) -> Array | None:
    """Returns the blinks in the table of lids that belongs to this gaze, or None if there is no such table."""
    for name, time in LID_TABLES.items():
        if is_gaze_table(path) and (lids := table_in(path.parent, name)).is_file():
            blocks = read_numbers(lids, [time, "eye_id", "openness"])
            return find_blinks(block.rename(columns={time: "timestamp"}).dropna(subset="timestamp") for block in blocks)
    return None


def events_in_export(path: Path, blinks_s: Array | None) -> pd.DataFrame:
    """Returns the events of a table of gaze."""
    return find_events_in_blocks(map(joined_samples, read_gaze(path)), blinks_s)


def check_export(path: Path) -> None:
    """Names what would leave a table without any event."""
    for gaze in read_gaze(path):
        if (period_s := typical_period_s(gaze.gaze_timestamp.to_numpy())) > LONGEST_PERIOD_S:
            raise InputError(f"{path} has a sample every {period_s:.3g} s: events need 10 Hz or more, timed in seconds")
        if gaze.gaze_timestamp.is_monotonic_decreasing and gaze.gaze_timestamp.nunique() > 1:
            raise InputError(f"{path} runs backwards in time: sort it by gaze_timestamp")
        if gaze.confidence.max() > 1:
            raise InputError(f"{path}, line {gaze.confidence.idxmax()}: a confidence must lie between 0 and 1")
        if len(gaze[POINT].dropna()):
            return
    raise InputError(f"{path} has no gaze_point_3d in any row: events need gaze from a 3D gazer")
