"""The detector's thread and the real network: late results, backlog, bad frames and faults."""

import math
import subprocess
import sys
import threading
import time
from pathlib import Path

import host_double  # noqa: F401
import numpy as np
import pytest
from host_double.bench import AHEAD_MM, on

from eyetrack_vr.capture.detection import Choice, Detection
from eyetrack_vr.capture.worker import Worker
from eyetrack_vr.optics.camera import PUPIL_CAMERAS
from eyetrack_vr.pipeline.eye_pipeline import EyePipeline
from eyetrack_vr.pipeline.mappers import CornealMapper
from eyetrack_vr.simulation.eye_camera import EyeCamera
from eyetrack_vr.simulation.unity_parser import parse_pupil
from eyetrack_vr.simulation.wearer import Moment, random_wearer

FOREVER_S = 30.0


@pytest.fixture
def worker():
    worker = Worker()
    yield worker
    worker.stop()


def test_a_result_that_is_ready_in_time_leaves_with_its_frame(worker):
    assert [worker.submit(lambda n=n: n, FOREVER_S) for n in range(2000)] == [[n] for n in range(2000)]


def test_a_slow_worker_holds_up_no_frame_and_gathers_no_backlog(worker):
    started, release, finished = threading.Event(), threading.Event(), threading.Event()
    assert worker.submit(lambda: started.set() or release.wait(FOREVER_S) and "slow", 0.001) == []
    assert started.wait(FOREVER_S)
    # Were these to wait, they would use up the worker's own patience, and its result would be False.
    assert not any(worker.submit(lambda n=n: n, FOREVER_S) for n in range(1000))
    assert worker.submit(lambda: finished.set() or "newest", FOREVER_S) == []
    release.set()
    assert finished.wait(FOREVER_S)
    assert worker.submit(lambda: "next", FOREVER_S)[:1] == ["slow"] and worker.skipped == 1000


def test_nothing_runs_without_frames():
    """CPU time shows a library's pool that spins, and the trace a thread that polls. Linux also counts wake-ups."""

    def tasks():
        return set(Path("/proc/self/task").iterdir()) if sys.platform == "linux" else set()

    def activity():
        lines = [line for task in ours for line in (task / "status").read_text().splitlines()]
        return len(traced), [line for line in lines if "ctxt_switches" in line or line.startswith("State")]

    def trace(frame, event, argument):
        traced.append(event)
        return trace

    others, traced, started_cpu_s = tasks(), [], time.process_time()
    threading.settrace(trace)
    detection = Detection(0, synchronous=False)
    try:
        detection.configure(Choice(on=True))
        while not detection.on_frame(np.zeros((192, 192), np.uint8), 0.0, None):
            time.sleep(0.05)
        time.sleep(0.5)
        ours = tasks() - others
        before, before_cpu_s = activity(), time.process_time()
        time.sleep(0.3)
        assert time.process_time() - before_cpu_s < 0.02  # Windows counts it in ticks of 15.6 ms
        assert activity() == before and not any("running" in line for line in before[1])
        assert traced and before_cpu_s > started_cpu_s and (ours or sys.platform != "linux")
    finally:
        threading.settrace(None)
        detection.stop()


def test_frames_are_tracked_while_a_new_profile_loads(monkeypatch):
    def tracked_frame():
        for _ in range(3000):
            if detection.on_frame(np.zeros((192, 192), np.uint8), 0.0, None):
                return True
            time.sleep(0.01)
        return False

    detection, loading, release = Detection(0, synchronous=False), threading.Event(), threading.Event()
    detection.configure(Choice(on=True))
    assert detection.running and tracked_frame()
    monkeypatch.setattr(EyePipeline, "with_profile", lambda self, *_: loading.set() or release.wait() and self)
    detection.configure(Choice(on=True))
    try:
        assert loading.wait(FOREVER_S) and all(tracked_frame() for _ in range(5))
    finally:
        release.set()
        detection.stop()


def test_odd_frames_count_as_loss_and_the_next_good_one_is_tracked():
    camera = PUPIL_CAMERAS["cam2_192"]
    good = EyeCamera(random_wearer(0, camera=camera)[0], 0).frame(Moment(AHEAD_MM))
    odd = [np.zeros(shape, np.uint8) for shape in [(0, 0), (1, 1), (0, 64), (33, 901), (192, 192, 3), (2, 9000)]]
    odd += [np.full((192, 192), 255, np.uint8), good.astype(float)]
    detection = Detection(0, synchronous=True)
    detection.configure(Choice(on=True))
    for time_s, gray in enumerate(odd):
        assert [parse_pupil(datum).confidence < 0.6 for datum in detection.on_frame(gray, time_s, None)] == [True] * 2
    assert "8-bit grey" in detection.report()["problem"]
    assert detection.on_frame(good, math.nan, None) == []
    assert parse_pupil(detection.on_frame(good[:-1, :-3], 20.0, camera.focal_px)[0]).confidence > 0.6
    assert detection.report()["problem"] == ""


def test_a_fault_in_our_code_ends_no_process(calibrated, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr(CornealMapper, "map", lambda *_: 1 / 0)
        assert not on(calibrated.wear(0.2), "gaze")
        patch.setattr(Detection, "on_frame", lambda *_: 1 / 0)
        assert not on(calibrated.wear(0.2), "pupil")
    calibrated.notify("eyetrack_vr.eye.configure", profile=3)
    assert "ZeroDivisionError" in caplog.text
    caplog.records.clear()
    assert calibrated.error_deg() < 0.3


def test_a_broken_installation_leaves_plugins_that_say_so():
    script = """
import sys
sys.modules["eyetrack_vr"] = None
import host_double, eyetrack_vr_plugins as plugins
from unittest.mock import MagicMock, patch
for kind in (plugins.BrokenDetector, plugins.HeadsetChoreography):
    notice = kind(MagicMock())
    notice.lettering = MagicMock()
    with patch.object(plugins.broken, "window_units") as units:
        units().__enter__.return_value = 500, 500, 1
        notice.gl_display()
    print(*(call[0][1] for call in notice.lettering.write.call_args_list))
"""
    shown = subprocess.check_output([sys.executable, "-c", script], cwd=str(Path(__file__).parents[1]))
    assert shown.count(b"Install eyetrack_vr again") == 2


def test_our_pupils_can_be_chosen_for_pupils_own_gazers_and_the_choice_lasts(idle):
    def methods():
        return {datum["method"] for datum in on(idle.wear(0.2), "pupil")}

    idle.start()
    assert methods() == {"2d c++", "pye3d"}
    idle.notify("eyetrack_vr.detect_for_stock_gazers", on=True)
    idle.start()
    assert methods() == {"eyetrack_vr 2d", "pye3d"}
    flat, solid = on(idle.wear(0.05), "pupil.0")
    assert solid["ellipse"] == flat["ellipse"] and flat["confidence"] == 1

    idle.notify("start_plugin", name="HeadsetChoreography")
    assert methods() == {"eyetrack_vr 2d", "eyetrack_vr 3d"}
    idle.set(gazer="GazerHMD3D")
    assert methods() == {"eyetrack_vr 2d", "pye3d"}
    assert on(idle.notify("eyetrack_vr.detect_for_stock_gazers", on="no"), "notify.eyetrack_vr.error")
    idle.notify("eyetrack_vr.detect_for_stock_gazers", on=False)
    idle.start()
    assert methods() == {"2d c++", "pye3d"}
