"""Events against scanpaths whose truth is known, and against people's labelled gaze where it is at hand."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from eyetrack_vr.analysis import events as events_module
from eyetrack_vr.analysis.blinks import find_blinks
from eyetrack_vr.analysis.events import find_events
from eyetrack_vr.analysis.gaze_export import events_in_export
from eyetrack_vr.benchmarking.event_scores import figures, tally
from eyetrack_vr.cli.main import main
from eyetrack_vr.errors import InputError
from eyetrack_vr.simulation.scanpath import Saccade, angles_deg, directions_headset

SHARED = Path(__file__).parents[3] / "shared/data"
STEPS_DEG = [(2, 0), (0, 4), (-8, 0), (6, -6), (-16, 0), (12, 0), (4, 2)]
SACCADES = [Saccade(0.5 + 0.5013 * number, *step) for number, step in enumerate(STEPS_DEG)]


def gaze(times_s, saccades=SACCADES, noise_deg=0.03, extra_deg=0.0, seed=0):
    noise = np.random.default_rng(seed).normal(0, noise_deg, (len(times_s), 2))
    return directions_headset(angles_deg(times_s, saccades) + noise + extra_deg)


def times(rate_hz=200, seconds=4.0):
    return np.arange(0, seconds, 1 / rate_hz)


def of_type(events, name):
    return events[events.type == name]


def truth(name):
    return [getattr(saccade, name) for saccade in SACCADES]


def test_saccades_are_measured_at_200_hz():
    events = find_events(times(), gaze(times()), np.full(800, 1.5))
    saccades, fixations = of_type(events, "saccade"), of_type(events, "fixation")
    assert list(events.type) == ["fixation", "saccade"] * 7 + ["fixation"]
    assert saccades.start_timestamp.tolist() == pytest.approx(truth("onset_s"), abs=0.008)
    assert saccades.amplitude_deg.tolist() == pytest.approx(truth("amplitude_deg"), abs=0.25)
    assert saccades.peak_velocity_deg_s.tolist() == pytest.approx(truth("peak_velocity_deg_s"), rel=0.1)
    assert (saccades.direction_deg + 10).mod(360).tolist() == pytest.approx([10, 100, 190, 325, 190, 10, 37], abs=3)
    looks_deg = np.cumsum([(0, 0), *STEPS_DEG], axis=0) * [1, -1]
    assert fixations[["azimuth_deg", "elevation_deg"]].to_numpy() == pytest.approx(looks_deg, abs=0.03)
    assert set(fixations.depth_m) == {1.5}


@pytest.mark.parametrize("rate_hz", [20, 30, 60, 90, 120, 400])
def test_every_rate_finds_them_and_gives_only_what_it_can(rate_hz):
    events = find_events(times(rate_hz), gaze(times(rate_hz)))
    saccades = of_type(events, "saccade")
    assert list(events.type) == ["fixation", "saccade"] * 7 + ["fixation"]
    assert saccades.amplitude_deg.tolist() == pytest.approx(truth("amplitude_deg"), abs=0.4)
    assert saccades.start_timestamp.tolist() == pytest.approx(truth("onset_s"), abs=0.005 + 1 / rate_hz)
    assert (saccades[["peak_velocity_deg_s", "duration_ms"]].notna() == (rate_hz >= 100)).all(axis=None)


@pytest.mark.parametrize("rate_hz", [30, 120, 200])
@pytest.mark.parametrize("noise_deg", [0.0, 0.05, 0.15, 0.4])
def test_a_noisy_slowly_drifting_minute_is_fixation(rate_hz, noise_deg):
    times_s = times(rate_hz, 60)
    events = find_events(times_s, gaze(times_s, [], noise_deg, np.outer(times_s, [0.1, 0])))
    assert len(of_type(events, "saccade")) <= 1
    assert of_type(events, "fixation").duration_ms.sum() > 59_000


def test_frames_stamped_late_do_not_change_velocities():
    exposed_s, late_s = times(124), np.zeros(496)
    late_s[[round(124 * (one.onset_s + one.duration_s / 2)) for one in SACCADES]] = 0.006
    found, even = (of_type(find_events(exposed_s + lag, gaze(exposed_s)), "saccade") for lag in (late_s - 888e3, 0))
    assert found.peak_velocity_deg_s.tolist() == pytest.approx(even.peak_velocity_deg_s.tolist(), rel=0.02)


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared recordings")
def test_real_windows_timestamps():
    stamped_s = np.load(SHARED / "windows-timestamps/eye0_timestamps.npy")[-500:]
    exposed_s = np.polyval(np.polyfit(np.arange(500), stamped_s - stamped_s[0], 1), np.arange(500))
    saccades = of_type(find_events(stamped_s, gaze(exposed_s)), "saccade")
    assert saccades.peak_velocity_deg_s.tolist() == pytest.approx(truth("peak_velocity_deg_s"), rel=0.15)


def test_half_the_frames_dropped():
    times_s = times()[np.random.default_rng(1).random(800) < 0.5]
    saccades = of_type(find_events(times_s, gaze(times_s)), "saccade")
    assert saccades.amplitude_deg.tolist() == pytest.approx(truth("amplitude_deg"), abs=0.3)
    measured = saccades.peak_velocity_deg_s.to_numpy() / truth("peak_velocity_deg_s")
    assert np.isnan(measured).any() and not (np.abs(measured - 1) > 0.15).any()


@pytest.mark.parametrize("rate_hz", [30, 200])
def test_pursuit_begins_without_a_saccade_and_may_swing(rate_hz):
    times_s = times(rate_hz, 8)
    swing_deg = np.outer(5 * np.sin(np.pi * np.clip(times_s - 2, 0, 4)), [1, 0])
    events = find_events(times_s, gaze(times_s, [], extra_deg=swing_deg))
    assert list(events.type) == ["fixation", "pursuit", "fixation"]
    assert (events.start_timestamp[1], events.end_timestamp[1]) == pytest.approx((2, 6), abs=0.25)


def test_a_gap_is_no_event_and_hides_its_saccade():
    directions = gaze(times())
    directions[280:330] = directions[40:44] = np.nan
    directions[150] = [0.1, 0.0, 1.0]
    events = find_events(times(), directions)
    assert Counter(events.type) == {"fixation": 8, "saccade": 6}
    assert not ((events.start_timestamp < 1.64) & (events.end_timestamp > 1.4)).any()


def test_without_lids_a_blink_is_told_by_the_gaze_thrown_down():
    thrown_deg = np.outer(np.interp(times(), [1.15, 1.19, 1.3, 1.35], [0, -12, -12, 0]), [0, 1])
    directions = gaze(times(), extra_deg=thrown_deg)
    directions[238:260] = np.nan
    events = find_events(times(), directions)
    assert Counter(events.type) == {"fixation": 9, "saccade": 7, "blink": 1}
    assert of_type(events, "blink").iloc[0, 1:3].tolist() == pytest.approx([1.15, 1.35], abs=0.02)


def test_angles_in_place_of_directions_are_refused():
    with pytest.raises(InputError, match="three numbers"):
        find_events(times(), angles_deg(times(), SACCADES))


def test_the_heading_does_not_matter():
    behind = Rotation.from_euler("y", 179, degrees=True).apply(gaze(times()))
    ahead, turned = find_events(times(), gaze(times())), find_events(times(), behind)
    assert list(turned.type) == list(ahead.type)
    assert turned.amplitude_deg.tolist() == pytest.approx(ahead.amplitude_deg.tolist(), abs=0.05, nan_ok=True)


def test_blocks_and_a_step_of_the_clock_change_nothing(monkeypatch):
    times_s = times(seconds=80)
    saccades = [Saccade(0.3 + 0.37 * number, 5 * (-1) ** number, 0) for number in range(215)]
    whole = find_events(times_s, gaze(times_s, saccades))
    monkeypatch.setattr(events_module, "BLOCK_SAMPLES", 1000)
    pd.testing.assert_frame_equal(find_events(times_s, gaze(times_s, saccades)), whole, atol=1e-6)
    stepped = find_events(np.where(times_s > 40.1, times_s - 7200, times_s), gaze(times_s, saccades))
    assert len(of_type(stepped, "saccade")) == len(of_type(whole, "saccade")) == 215


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(0, 300), st.floats(0, 1), st.sampled_from([1e-4, 0.005, 0.03]))
def test_any_samples_give_events_in_order_that_never_share_a_sample(seed, count, lost, period_s):
    rng = np.random.default_rng(seed)
    times_s = np.cumsum(rng.choice([0, 1, 1, 1, 1, 2, 9, 200], count) * period_s)
    directions = directions_headset(np.cumsum(rng.standard_cauchy((count, 2)) / 20, axis=0))
    directions[rng.random(count) < lost] = rng.choice([np.nan, 0.0, np.inf])
    events = find_events(times_s, directions)
    assert (events.start_timestamp.to_numpy()[1:] > events.end_timestamp.to_numpy()[:-1]).all()
    assert set(events.start_timestamp) | set(events.end_timestamp) <= set(times_s)


def lids(rate_hz, *shut_s, usual=0.8, shut=0.0):
    times_s = times(rate_hz, 12)
    eyes = []
    for eye_id, spans_s in enumerate(shut_s):
        openness = np.random.default_rng(eye_id).normal(usual, 0.01, len(times_s))
        for start_s, end_s in spans_s:
            openness *= np.interp(times_s, [start_s, start_s + 0.04, end_s - 0.06, end_s], [1, 0, 0, 1])
        eyes.append(
            pd.DataFrame({"timestamp": times_s, "eye_id": eye_id, "openness": np.where(openness, openness, shut)})
        )
    table = pd.concat(eyes, ignore_index=True)
    return [table[: len(table) // 3], table[len(table) // 3 :]]


@pytest.mark.parametrize("rate_hz", [30, 200])
@pytest.mark.parametrize("usual", [0.4, 0.9])
def test_one_blink_is_one_event_and_winks_and_long_closures_are_none(rate_hz, usual):
    both = [(1, 1.2), (5, 6.2), (7.9, 8.15)]
    blinks_s = find_blinks(lids(rate_hz, [*both, (3, 3.2)], both, usual=usual))
    assert blinks_s == pytest.approx(np.array([[1, 1.2], [7.9, 8.15]]), abs=0.015 + 1 / rate_hz)
    assert len(find_blinks(lids(rate_hz, both, usual=usual))) == 2


def test_frames_that_show_no_lids_are_no_blink():
    assert not len(find_blinks(lids(200, [(1, 1.2)], [(1, 1.2)], shut=np.nan)))


def export(tmp_path, name="gaze.csv", **options):
    points = dict(zip(("gaze_point_3d_x", "gaze_point_3d_y", "gaze_point_3d_z"), 900 * gaze(times()).T))
    table = pd.DataFrame({"gaze_timestamp": 1234.56789 + times(), "base_data": "1-0 1-1", "confidence": 0.9, **points})
    table.to_csv(tmp_path / name, index=False, **options)
    return tmp_path / name


def test_the_command_reads_a_table_as_a_spreadsheet_saves_it(tmp_path):
    saved = export(tmp_path, "saved.csv", sep=";", decimal=",")
    saved.write_text("Pilot;;\n\n" + saved.read_text().replace("gaze_timestamp", "Gaze Timestamp"), "utf-8-sig")
    for source in (export(tmp_path), saved):
        assert main(["events", str(source), "--out", str(source.with_suffix(".out"))]) == 0
    assert (tmp_path / "saved.out").read_text() == (tmp_path / "gaze.out").read_text()
    assert Counter(pd.read_csv(tmp_path / "gaze.out").type) == {"fixation": 8, "saccade": 7}
    (tmp_path / "gaze.out").write_text(corrected := (tmp_path / "gaze.out").read_text().replace("saccade", "pursuit"))
    assert main(["events", str(saved), "--out", str(tmp_path / "gaze.out")]) == 0
    assert (tmp_path / "gaze (edited 1).out").read_text() == corrected


@pytest.mark.parametrize("rate_hz", [30, 120, 200])
@pytest.mark.parametrize("lost_s", [(1.8, 2.3), (0, 4)])
def test_stock_gaze_that_reuses_frames_and_loses_an_eye(tmp_path, rate_hz, lost_s):
    """Pupil pairs each frame with the other eye's next one, and maps an unclear frame and its partner on their own."""
    eyes_s = times(rate_hz), times(rate_hz) + 0.3 / rate_hz
    rays = [gaze(eyes_s[eye], noise_deg=0.1, extra_deg=[3 * eye - 1.5, 0], seed=eye) for eye in (0, 1)]
    rows = []
    for frame, time_s in enumerate(eyes_s[0][:-1]):
        if 0.7 < time_s < 0.9 or lost_s[0] <= time_s < lost_s[1]:
            rows += [(time_s, 0.9, *rays[0][frame], *rays[0][frame], *[np.nan] * 3), (eyes_s[1][frame], 0.1, *[1] * 9)]
            continue
        for right in (frame, frame + 1):
            pair = rays[0][right], rays[1][frame]
            rows.append(((eyes_s[0][right] + eyes_s[1][frame]) / 2, 0.9, *sum(pair), *pair[0], *pair[1]))
    names = [f"gaze_{kind}_{axis}" for kind in ("point_3d", "normal0", "normal1") for axis in "xyz"]
    pd.DataFrame(rows, columns=["gaze_timestamp", "confidence", *names]).to_csv(tmp_path / "gaze.csv", index=False)
    events = events_in_export(tmp_path / "gaze.csv", None)
    assert list(events.type) == ["fixation", "saccade"] * 7 + ["fixation"]
    assert of_type(events, "saccade").amplitude_deg.tolist() == pytest.approx(truth("amplitude_deg"), abs=0.5)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("confidence", "quality", "no column confidence"), (",0.9,", ",high,", "line 2: confidence is 'high'")],
)
def test_the_command_names_what_is_wrong_and_overwrites_nothing(tmp_path, capsys, old, new, cause):
    source = export(tmp_path)
    before = source.read_text()
    assert main(["events", str(source), "--out", str(source)]) == 1 and source.read_text() == before
    source.write_text(before.replace(old, new))
    assert main(["events", str(source), "--out", str(tmp_path / "events.csv")]) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared recordings")
def test_agreement_with_a_coder_on_people():
    counts = Counter()
    for path in (SHARED / "movements").glob("*.csv"):
        table = pd.read_csv(path)
        counts += tally(table.gaze_timestamp.to_numpy(), table.label.to_numpy(str), events_in_export(path, None))
    scores = figures(counts)
    assert scores.pop("onset error, ms") <= 2.5
    least = {"saccade kappa": 0.91, "saccade F1": 0.965, "fixation kappa": 0.62, "pursuit kappa": 0.55}
    assert all(scores[name] >= least[name] for name in least), scores
