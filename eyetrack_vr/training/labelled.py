"""Reads folders of labelled frames: a CSV in the columns of `detect`, or the thesis's label.txt."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.known_ring import design_pattern
from eyetrack_vr.features.pattern import as_complex, fit_similarity
from eyetrack_vr.optics.camera import LEFT_EYE, RIGHT_EYE
from eyetrack_vr.optics.rig import nominal_rig
from eyetrack_vr.recording.stills import eye_id_from_name, read_gray
from eyetrack_vr.training.label_table import read_label_table

THESIS_LEFT_EYE_ORDER = [0, 4, 3, 2, 1]


class Label(NamedTuple):
    """In the raw pixels of the camera `eye_id`. NaN is no label."""

    path: Path
    frame: int
    eye_id: int | None
    pupil_px: Array
    glints_px: Array
    pupil_visible: float  # NaN where the labels do not say
    subject: str
    stored_upright: bool = False  # a right eye's frame that was turned before it was saved

    def raw_gray(self) -> Array:
        gray = read_gray(self.path, self.frame)
        return np.ascontiguousarray(gray[::-1, ::-1]) if self.stored_upright else gray


def read_labels(path: Path, leds: int = 5) -> list[Label]:
    """`path` is a labels file, or a folder with labels.csv in it, NAME.csv beside it, or label.txt anywhere below."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.is_file():
        files = [path]
    else:
        tables = [path / "labels.csv", path.with_name(path.name + ".csv"), path / "truth" / "features.csv"]
        files = [table for table in tables if table.is_file()][:1] or sorted(path.rglob("label.txt"))
    labels = [
        label for file in files for label in (_read_thesis(file) if file.name == "label.txt" else _read_csv(file, leds))
    ]
    if not labels:
        raise InputError(f"{path} holds no labels: expected rows in labels.csv, or a label.txt")
    return labels


def _read_csv(file: Path, leds: int) -> list[Label]:
    table = read_label_table(file, leds)
    folders = [file.parent, file.with_suffix(""), file.parent.parent]
    folder = next((folder for folder in folders if table and (folder / table[0].file).is_file()), file.parent)
    for name in {row.file for row in table}:
        if not (folder / name).is_file():
            raise InputError(f"{file} names {name}, which is not in {folder}")
    return [
        Label(folder / name, frame, eye_id_from_name(Path(name)), points_px[0], points_px[1:], visible, subject)
        for name, frame, points_px, visible, subject in table
    ]


def _read_thesis(file: Path) -> list[Label]:
    try:
        points_px = {name: _thesis_points_px(entry) for name, entry in json.loads(file.read_bytes()).items()}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{file} is not in the layout of the thesis's label.txt: {error!r}") from error
    images = {image.name: image for image in file.parent.rglob("*")}
    leanings = {name: _leaning_to_right_eye(points[1:]) for name, points in points_px.items()}
    labels = []
    for name, points in points_px.items():
        if Path(name).name not in images:
            raise InputError(f"{file} names {name}, which is not in {file.parent}")
        image = images[Path(name).name]
        right = (leanings[name] or sum(leanings.values())) >= 0
        if right:
            points = np.array(read_gray(image).shape[::-1]) - 1 - points
        glints_px = points[1:] if right else points[1:][THESIS_LEFT_EYE_ORDER]
        visible = float(np.isfinite(points[0]).all())
        eye_id = RIGHT_EYE if right else LEFT_EYE
        labels.append(Label(image, 0, eye_id, points[0], glints_px, visible, str(file.parent), right))
    return labels


def _thesis_points_px(entry: Any) -> Array:
    pupil, glints = entry["PupilCenter"], entry["CornealReflectionLocations"]
    points_px = np.array([[pupil["PupilX"], *glints["CornealX"]], [pupil["PupilY"], *glints["CornealY"]]], float).T
    return np.where((points_px < 0).any(axis=1, keepdims=True), np.nan, points_px).reshape(6, 2)


def _leaning_to_right_eye(clockwise_px: Array) -> int:
    """The file does not say which eye it shows, but the ring is not symmetric. 0 where too few glints tell."""
    if np.isfinite(clockwise_px[:, 0]).sum() < 3:
        return 0
    as_left_px = clockwise_px[THESIS_LEFT_EYE_ORDER] * [-1, 1]
    return int(math.copysign(1, _misfit(as_left_px) - _misfit(clockwise_px)))


def _misfit(glints_px: Array) -> float:
    """Returns the mean distance from the add-on's upright pattern, in radii, plus a cost of any turn."""
    seen = np.isfinite(glints_px[:, 0])
    pattern, glints = design_pattern(nominal_rig()).glints[seen], as_complex(glints_px[seen])
    middle, scale = fit_similarity(pattern, glints, np.ones(len(glints)))
    return float(abs(middle + scale * pattern - glints).mean() / np.std(glints) + 0.3 * abs(np.angle(scale)))
