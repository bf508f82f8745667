import json
import re
import shutil
from pathlib import Path

import numpy as np
import plotly.graph_objects
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from study_helpers import gaze_of, process, report_of

from eyetrack_vr.arrays import stack
from eyetrack_vr.calibration.targets import Target
from eyetrack_vr.cli.main import main
from eyetrack_vr.quality.measures import measure
from eyetrack_vr.quality.tracks import Track
from eyetrack_vr.report.study_page import render_study_page
from eyetrack_vr.report.verdict import judge
from eyetrack_vr.simulation.pupil_recording import write_pldata

RECENTRED = Path(__file__).parents[3] / "shared/data/released-0.1.0/wrong-recentring"


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6), st.floats(-30, 30), st.floats(-30, 30), st.floats(0.05, 3), st.floats(0, 0.4))
def test_the_arithmetic_agrees_with_etdqualitizer(seed, azimuth_deg, elevation_deg, noise_deg, lost_share):
    etd = pytest.importorskip("ETDQualitizer")
    rng = np.random.default_rng(seed)
    scatter_deg = rng.normal(0, noise_deg, (120, 2)) @ [[1.0, 0.4], [0.0, 0.7]] + rng.normal(0, 2, 2)
    azimuths_deg, elevations_deg = (scatter_deg + [azimuth_deg, elevation_deg]).T
    lost = rng.random(120) < lost_share
    track = Track(
        np.arange(120) / 120, 1.0 - lost, stack(*etd.Fick_to_vector(azimuths_deg, elevations_deg)), np.zeros(3)
    )
    ours = measure(track, Target(0.0, 1.0, 1000 * stack(*etd.Fick_to_vector(azimuth_deg, elevation_deg))), 120.0)
    gaze = np.where(lost, np.nan, [azimuths_deg, elevations_deg])
    offsets_deg = ours.offset_deg, ours.offset_right_deg, ours.offset_down_deg
    assert offsets_deg == pytest.approx(etd.accuracy(*gaze, azimuth_deg, elevation_deg))
    assert ours.rms_s2s_deg == pytest.approx(etd.rms_s2s(*gaze)[0])
    assert ours.sd_deg == pytest.approx(etd.std(*gaze)[0])
    assert ours.bcea_deg2 == pytest.approx(etd.bcea(*gaze)[0])
    assert ours.loss_pct == pytest.approx(etd.data_loss_from_expected(*gaze, 1.0, 120.0))
    assert ours.effective_rate_hz == pytest.approx(etd.effective_frequency(*gaze, 1.0))


def test_the_measures_come_by_eye_target_eccentricity_and_depth(processed):
    report = report_of(processed)
    (validation,), (calibration,) = report["validations"], report["calibrations"]
    assert list(validation["overall"]) == ["combined", "right", "left"]
    assert (list(validation["by_eccentricity_deg"]), list(validation["by_depth_m"])) == (["15"], ["1.5"])
    assert list(calibration["on_fitted_targets"]["by_depth_m"]) == ["0.6", "1", "2"]
    assert f"was {validation['overall']['combined']['accuracy_deg']:.2f}°" in report["methods"]


def test_without_a_validation_no_accuracy_is_claimed(brief, processed, tmp_path):
    assert process(brief, "--out", tmp_path, "--profile", processed / "profile.json") == 0
    report = report_of(tmp_path / "brief")
    assert report["validations"] == [] and "was not validated" in report["methods"]
    assert "holds no validation" in (tmp_path / "brief/report.html").read_text(encoding="utf-8")


def test_the_stock_gaze_is_scored_beside_ours_and_the_page_stands_alone(recorded, processed, tmp_path):
    source = shutil.copytree(recorded, tmp_path / "R&amp;D's")
    times_s, points_mm = gaze_of(processed)
    cos, sin = np.cos(np.radians(7)), np.sin(np.radians(7))
    points_mm = points_mm @ [[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]]
    # As the stock matcher does, it sends two samples for each pair of frames.
    datums = [
        {"topic": "gaze.3d.01.", "timestamp": time_s + later_s, "confidence": 1.0, "gaze_point_3d": point_mm}
        for time_s, point_mm in zip(times_s.tolist(), points_mm.tolist())
        for later_s in (0.0, 0.01)
        if time_s > 1005
    ]
    write_pldata(source / "gaze.pldata", datums)
    assert process(source, "--out", tmp_path / "out", "--profile", processed / "profile.json") == 0
    overall = report_of(tmp_path / "out" / source.name)["validations"][0]["overall"]
    assert overall["stock"]["accuracy_deg"] == pytest.approx(6.9, abs=0.4)
    assert report_of(tmp_path / "out" / source.name)["whole_recording"]["stock"]["loss_pct"] < 3
    assert overall["stock"]["samples"] == overall["combined"]["samples"]
    page = (tmp_path / "out" / source.name / "report.html").read_text(encoding="utf-8")
    text, figures = re.match(
        r'(.*?)<script type="application/json" id="figures">(.*?)</script>', page, re.DOTALL
    ).groups()
    assert "<h1>R&amp;amp;D&#39;s</h1>" in text and re.findall(r'(?:src|href)="(.{5})', text) == ["data:"] * 8
    checked = {name: plotly.graph_objects.Figure(figure) for name, figure in json.loads(figures).items()}
    for name in ("traces", "validation-1-accuracy"):
        assert {"stock", "combined"} <= {trace.name for trace in checked[name].data}


def test_the_verdict_goes_by_the_worst_figure_and_ranks_the_study(processed):
    def changed(accuracy_deg=0.5, loss_pct=3.0, shift_deg=0.0, **fields):
        report = report_of(processed)
        report["validations"][0]["overall"]["combined"]["accuracy_deg"] = accuracy_deg
        report["whole_recording"]["combined"]["loss_pct"] = loss_pct
        report["calibrations"][0]["recentre_deg"]["left"] = shift_deg
        return {**report, **fields}

    reports = [changed(0.3), changed(), changed(loss_pct=30), changed(1.4), changed(validations=[])]
    reports += [changed(calibrations=[]), changed(shift_deg=6.8, warnings=["Small."]), changed(2.5), changed(None)]
    assert [judge(report)["grade"] for report in reports] == 2 * ["good"] + 3 * ["check"] + ["pupils only"] + 3 * [
        "poor"
    ]
    assert "by 6.8°" in judge(reports[6])["attention"][0]
    page = render_study_page([({"recording": f"r{at}", "participant": ""}, reports[at]) for at in range(8, -1, -1)], [])
    assert re.findall(r'href="r(\d)/report.html"', page) == list("012345678")


@pytest.mark.skipif(not RECENTRED.exists(), reason="needs the shared recordings")
def test_a_recentring_is_reported_with_its_size(tmp_path):
    process(RECENTRED, "--out", tmp_path)
    report, page = report_of(tmp_path / RECENTRED.name), (tmp_path / RECENTRED.name / "report.html").read_text("utf-8")
    (step_deg,) = filter(None, (one["recentre_step_deg"] for one in report["calibrations"]))
    assert step_deg == pytest.approx(6.8, abs=0.2) and f"<td>{step_deg:.2f}</td>" in page
    assert report["verdict"]["grade"] == "poor" and report["trials"]["complete"] == 6


def test_the_demo_tracks_its_wearer_and_measures_the_slip(demo):
    still, slipped = report_of(demo[0] / "demo-output/demo")["validations"]
    accuracies_deg = [run["overall"]["combined"]["accuracy_deg"] for run in (still, slipped)]
    assert max(accuracies_deg) < 0.6 and f"accuracy {accuracies_deg[1]:.2f} deg" in demo[1]
    assert [still["headset_shift_mm"], slipped["headset_shift_mm"]] == pytest.approx([0, 17**0.5], abs=0.6)
    assert slipped["accuracy_change_deg"]["combined"] == pytest.approx(accuracies_deg[1] - accuracies_deg[0])


def test_the_demo_replaces_no_real_recording(brief, tmp_path):
    (shutil.copytree(brief, tmp_path / "recording") / "info.player.json").write_text("{}")
    assert main(["demo", "--out", str(tmp_path)]) == 1
