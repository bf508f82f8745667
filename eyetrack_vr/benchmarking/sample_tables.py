"""Writes the tables of `process` for given gaze and pupils, at their full width, with no frames to track."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from eyetrack_vr.analysis.tables import number_lines
from eyetrack_vr.arrays import Array, unit
from eyetrack_vr.protocol import columns
from eyetrack_vr.recording.exports import GAZE_COLUMNS, PUPIL_COLUMNS
from eyetrack_vr.recording.long_tables import WHOLE_NUMBERS
from eyetrack_vr.recording.tables import DETAILS_CSV, FEATURES_CSV, GAZE_CSV, PUPIL_CSV, feature_columns

EYES_MM = np.array([[32.0, 0.0, 0.0], [-32.0, 0.0, 0.0]])
FILLER = 123.4567  # in the columns that the analysis does not read, as long as a real number


def append_samples(folder: Path, times_s: Array, points_mm: Array, diameters_mm: Array, openness: Array) -> None:
    """The diameters have a column for each eye. An eye without one is lost, and so is the gaze without either."""
    seen = np.isfinite(diameters_mm)
    gaze: dict[str, Array] = {"gaze_timestamp": times_s, "confidence": np.asarray(seen.any(axis=1), float)}
    gaze |= {f"gaze_point_3d_{axis}": values for axis, values in zip("xyz", points_mm.T)}
    details: dict[str, Array] = {"gaze_timestamp": times_s}
    for eye_id, origin_mm in enumerate(EYES_MM):
        normals = np.where(seen[:, [eye_id]], unit(points_mm - origin_mm), np.nan)
        gaze |= {f"gaze_normal{eye_id}_{axis}": values for axis, values in zip("xyz", normals.T)}
        details[f"eye{eye_id}_confidence"] = 1.0 * seen[:, eye_id]
        details[f"eye{eye_id}_pupil_diameter_mm"] = diameters_mm[:, eye_id]
    frames: dict[str, Array] = {"eye_id": np.tile([0, 1], len(times_s)), "confidence": 1.0 * seen.ravel()}
    lids = {"timestamp": times_s.repeat(2), "openness": openness.repeat(2), **frames}
    pupils = {name: values.repeat(2) for name, values in {"pupil_timestamp": times_s.repeat(2), **frames}.items()}
    pupils["diameter_3d"] = np.column_stack([np.full(seen.size, np.nan), np.nan_to_num(diameters_mm).ravel()]).ravel()
    # As in Player's export, every other row is a 2d one, whose 3d columns are empty.
    pupils |= dict.fromkeys(PUPIL_COLUMNS[PUPIL_COLUMNS.index("model_id") + 1 :], 0 * pupils["diameter_3d"] + FILLER)
    _append(folder / GAZE_CSV, GAZE_COLUMNS, gaze)
    _append(folder / DETAILS_CSV, columns.GAZE_COLUMNS, details)
    _append(folder / FEATURES_CSV, feature_columns(5), lids)
    _append(folder / PUPIL_CSV, PUPIL_COLUMNS, pupils)


def _append(path: Path, names: Sequence[str], given: Mapping[str, Array]) -> None:
    row = ",".join("%s" if name in given else "1" if name in WHOLE_NUMBERS else str(FILLER) for name in names) + "\n"
    lines = number_lines({name: given[name] for name in names if name in given})
    with path.open("a", encoding="utf-8", newline="\r\n") as file:
        if not file.tell():
            file.write(",".join(names) + "\n")
        file.writelines(row % tuple(line.split(",")) for line in lines)
