"""Accuracy on data that the project does not hold, scored by the tools that come with it."""

import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

from eyetrack_vr.cli.main import main

SHARED = Path(__file__).parents[3] / "shared"
pytestmark = pytest.mark.skipif(not (SHARED / "data").is_dir(), reason="the reference data is not beside the checkout")


def score(tool, *paths):
    return json.loads(subprocess.check_output([sys.executable, SHARED / "tools" / tool, *paths, "--json"]))


def detect(tmp_path, folder, labels):
    assert main(["detect", str(SHARED / "data" / folder), "--out", str(tmp_path / "features.csv")]) == 0
    return score("score_features.py", SHARED / "data" / labels, tmp_path / "features.csv")


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("name", ["vive", "vive200"])
def test_real_frames_of_both_add_ons_either_way_up(tmp_path, name, turned):
    source, folder = SHARED / "data" / name, tmp_path / name
    folder.mkdir()
    labels = pd.read_csv(source / "labels.csv", index_col="file")
    for file in labels.index:
        gray = cv2.imread(str(source / file), cv2.IMREAD_GRAYSCALE)
        cv2.imwrite(str(folder / file), gray[::-1, ::-1] if turned else gray)
    (np.tile(gray.shape[::-1], 6) - 1 - labels if turned else labels).to_csv(tmp_path / "labels.csv")
    figures = detect(tmp_path, folder, tmp_path / "labels.csv")
    assert figures["pupil_hit_pct"] == 100
    assert figures["glint_hit_pct"] >= 100 * 11 / 12
    assert (
        figures["glint_false_pct"] <= 100 * (2 if turned else 1) / 12
    )  # a streak, and a faint spot where LED 0 is due
    found = pd.read_csv(tmp_path / "features.csv")
    doubted = [Path(file).name for file in found.file[found.confidence < 0.6]]
    assert doubted == labels.index[labels.pupil_x.isna()].tolist()  # a half blink


def test_add_ons_that_nobody_wears(tmp_path):
    assert main(["detect", str(SHARED / "data/no-eye"), "--out", str(tmp_path / "features.csv")]) == 0
    assert (pd.read_csv(tmp_path / "features.csv").confidence >= 0.6).mean() <= 0.005


def test_real_eyes_on_other_hardware(tmp_path):
    figures = detect(tmp_path, "meye/test", "meye/test.csv")
    assert figures["pupil_hit_pct"] >= 98
    assert figures["pupil_confidently_wrong_pct"] <= 0.5


@pytest.mark.parametrize(
    ("name", "still_deg", "moving_deg", "dioptres"),
    [("cam1_640", 0.3, 0.4, 0.10), ("cam2_192", 0.4, 0.5, 0.15), ("cam3_400", 0.4, 0.5, 0.15)],
)
def test_recordings_from_an_independent_ray_tracer(tmp_path, name, still_deg, moving_deg, dioptres):
    recording = SHARED / "data" / "rendered" / name
    assert main(["process", str(recording), "--out", str(tmp_path)]) == 0
    gaze = score("score_gaze.py", recording, tmp_path / name / "gaze_positions.csv")
    assert max(gaze[segment]["mean_deg"] for segment in ("still_10", "still_15", "depth")) <= still_deg
    assert max(gaze[segment]["mean_deg"] for segment in ("pupil_size", "slip", "redon")) <= moving_deg
    assert gaze["depth"]["depth_dioptre"] <= dioptres
    assert max(segment["loss_pct"] for segment in gaze.values()) <= 2
    features = score("score_features.py", recording / "truth" / "features.csv", tmp_path / name / "features.csv")
    assert features["pupil_hit_pct"] >= 99
    assert features["glint_hit_pct"] >= 98
    assert max(features["pupil_median_px"], features["glint_median_px"]) <= 0.2
    assert max(features["glint_false_pct"], features["closed_but_confident_pct"]) <= 1


@pytest.mark.parametrize(
    ("name", "still_deg", "moving_deg", "unit", "leds", "roll_deg"),
    [
        ("addon200", 0.35, 0.5, "Vive add-on, 200 Hz", 5, 180),
        ("ring6", 0.4, 0.5, "other", 6, 60),
        ("two_leds", 0.7, 1.5, "other", 2, 0),
    ],
)
def test_units_that_sit_otherwise(tmp_path, name, still_deg, moving_deg, unit, leds, roll_deg):
    recording = SHARED / "data" / "rendered" / name
    assert main(["process", str(recording), "--out", str(tmp_path)]) == 0
    gaze = score("score_gaze.py", recording, tmp_path / name / "gaze_positions.csv")
    assert max(gaze[segment]["mean_deg"] for segment in ("still_10", "still_15", "depth")) <= still_deg
    assert max(gaze[segment]["mean_deg"] for segment in ("pupil_size", "slip", "redon")) <= moving_deg
    assert max(segment["loss_pct"] for segment in gaze.values()) <= 2
    for eye in json.loads((tmp_path / name / "profile.json").read_text())["eyes"].values():
        assert (eye["mounting"]["unit"], eye["mounting"]["leds"], eye["mounting"]["mirrored"]) == (unit, leds, False)
        assert abs(eye["mounting"]["roll_deg"]) == pytest.approx(roll_deg, abs=10)
    glints_x = pd.read_csv(tmp_path / name / "features.csv").filter(regex=r"glint\d+_x")
    assert (glints_x.notna().mean() > 0.3).sum() == leds
