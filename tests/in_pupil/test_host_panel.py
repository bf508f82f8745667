"""The world window's panel, and what the plugin adds to a recording for other programs."""

import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
from host_double.bench import AHEAD_MM, UNITY, last, on, shut

from eyetrack_vr.capture.drawing import Box, Text
from eyetrack_vr.capture.world_view import HEADLINE_SIZE, WorldPanel
from eyetrack_vr.simulation.target_sets import grid_targets_mm


def headline(bench, panel):
    """The captions and the large words, after a second and a half."""
    panel.update(on(bench.wear(1.5, AHEAD_MM), "gaze"))
    texts = [shape for shape in panel.drawing("Corneal", 1280, 720) if isinstance(shape, Text)][-6:]
    assert all(text.size == HEADLINE_SIZE for text in texts[1::2])
    return [text.words for text in texts[::2]], [text.words for text in texts[1::2]]


def test_the_headline_says_who_and_whether_ready(calibrated):
    panel = WorldPanel(calibrated.control.dispatcher)
    error_deg = calibrated.status()["calibration"]["error_deg"]
    assert headline(calibrated, panel)[1] == ["default", "Ready", "{:.2f}°".format(error_deg)]
    calibrated.spoil = shut
    assert headline(calibrated, panel)[1][1] == "No gaze"
    calibrated.set(profile="P07")
    assert headline(calibrated, panel)[1] == ["P07", "Not calibrated", "–"]
    calibrated.begin_run()
    assert headline(calibrated, panel)[1][1] == "Calibrating"


def test_the_validation_outlasts_a_recentring_and_is_dated(calibrated):
    panel = WorldPanel(calibrated.control.dispatcher)
    calibrated.set(validate_next=True)
    calibrated.calibrate(grid_targets_mm(10))
    captions, words = headline(calibrated, panel)
    assert captions[2] == "Validated just now"
    calibrated.notify("eyetrack_vr.recentre", mm_pos=[10.0, 0.0, 1000.0])
    calibrated.wear(2.2, AHEAD_MM)
    assert headline(calibrated, panel) == (["Profile, recentred", "", "Validated before recentring"], words)


@pytest.mark.parametrize("right", [1280, 930, 700])
def test_the_panel_keeps_clear_of_pupils_log_timer_and_menu(calibrated, right):
    calibrated.wear(1.1)
    boxes = [
        one for one in WorldPanel(calibrated.control.dispatcher).drawing("Corneal", right, 720) if isinstance(one, Box)
    ]
    corners = np.array([point for box in boxes for point in (box.corner, np.add(box.corner, box.size))])
    assert (corners >= (200, 435)).all() and (corners <= (right, 720)).all()


def test_the_clocks_are_read_together_every_second(calibrated, monkeypatch):
    assert {mark["lsl_s"] for mark in on(calibrated.wear(1.1), "notify.eyetrack_vr.clocks")} == {None}
    monkeypatch.setitem(sys.modules, "pylsl", SimpleNamespace(local_clock=lambda: calibrated.now_s + 5))
    calibrated.clock_step_s, began_s = -300.0, time.time()
    marks = on(calibrated.wear(3.2), "notify.eyetrack_vr.clocks")
    assert [mark["lsl_s"] - mark["timestamp"] for mark in marks] == pytest.approx([305] * 3)
    time.sleep(1 / 64)  # on Windows, until `time.time` has ticked
    assert all(mark["record"] and began_s <= mark["system_s"] <= time.time() for mark in marks)


def test_a_mark_that_comes_with_the_stop_is_recorded(chosen):
    from plugin import Plugin

    waiting, saved = [], []

    class Annotation_Capture(Plugin):
        def recent_events(self, events):
            events["annotation"], waiting[:] = list(waiting), []

    class Recorder(Plugin):
        order, running = 0.9, True

        def on_notify(self, notification):
            self.running &= notification["subject"] != "recording.should_stop"

        def recent_events(self, events):
            saved.extend(events["annotation"] if self.running else ())

    for kind in (Annotation_Capture, Recorder):
        chosen.pupil.world.add(kind)
    waiting.append({"label": "trial_end"})
    chosen.notify("recording.should_stop")
    assert saved == [{"label": "trial_end"}]


def test_the_aspect_that_the_unity_package_states_serves_a_later_run_of_hmd_eyes(chosen):
    targets_mm = grid_targets_mm(10)
    chosen.begin_run(aspect=float(np.float32(UNITY.aspect)), validation=False, target_count=len(targets_mm))
    chosen.show(targets_mm)
    assert chosen.end_run()["subject"] == "calibration.successful"
    chosen.set(validate_next=True)
    chosen.calibrate(grid_targets_mm(8))
    assert last(chosen.published, "eyetrack_vr.validation.result")["overall"]["combined"]["accuracy_deg"] < 0.3
