"""Accuracy on data that the project does not hold, scored by the tools that come with it."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

from eyetrack_vr.cli.main import main

SHARED = Path(__file__).parents[3] / "shared"
pytestmark = pytest.mark.skipif(not (SHARED / "data").is_dir(), reason="the reference data is not beside the checkout")


def score(tool, *paths):
    return json.loads(subprocess.check_output([sys.executable, SHARED / "tools" / tool, *paths, "--json"]))


def detect(tmp_path, folder, labels):
    assert main(["detect", str(SHARED / "data" / folder), "--out", str(tmp_path / "features.csv")]) == 0
    return score("score_features.py", SHARED / "data" / labels, tmp_path / "features.csv")


def test_real_frames_of_the_add_on(tmp_path):
    figures = detect(tmp_path, "vive", "vive/labels.csv")
    assert figures["glint_hit_pct"] >= 100 * 11 / 12
    assert figures["glint_false_pct"] <= 100 / 12
    assert figures["pupil_hit_pct"] > 66  # the third is 3 px from its label; see docs/extractor.md
    assert figures["pupil_confidently_wrong_pct"] == 0
    rows = csv.DictReader((tmp_path / "features.csv").read_text().splitlines())
    doubted = [Path(row["file"]).name for row in rows if float(row["confidence"]) < 0.6]
    assert doubted == ["eye0_P1_480.png"]  # the half blink


def test_real_eyes_on_other_hardware(tmp_path):
    figures = detect(tmp_path, "meye/test", "meye/test.csv")
    assert figures["pupil_hit_pct"] >= 97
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
