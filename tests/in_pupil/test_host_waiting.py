"""Neither Windows' tick nor a worker that keeps the GIL holds the eye loop for a frame, and no reading ticks."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from host_double.windows import TICK_S, Windows

from eyetrack_vr.capture.clock_marks import ClockMarks
from eyetrack_vr.capture.detection import Choice, Detection
from eyetrack_vr.capture.signals import timed_signal
from eyetrack_vr.capture.worker import Worker
from eyetrack_vr.optics.camera import PUPIL_CAMERAS
from eyetrack_vr.simulation.eye_camera import EyeCamera
from eyetrack_vr.simulation.wearer import Moment, random_wearer
from eyetrack_vr.slow_steps import announce_slow_step, listen_for_slow_steps

FOREVER_S = 30.0
GRAY = np.zeros((192, 192), np.uint8)


@pytest.mark.parametrize("has_high_resolution", [True, False])
@pytest.mark.parametrize("rate_hz", [120, 200])
def test_a_stuck_frame_holds_the_loop_for_less_than_a_frame_on_windows(monkeypatch, rate_hz, has_high_resolution):
    windows, release, held_s = Windows(monkeypatch, has_high_resolution), threading.Event(), []
    monkeypatch.setattr(Detection, "_track", lambda *_: (release.wait(FOREVER_S) and None, 0.0))
    for phase in np.linspace(0, 1, 16):
        detection = Detection(0, synchronous=False)
        first_s = (windows.now_s // TICK_S + 1 + phase) * TICK_S
        for arrived_s in first_s + np.arange(5) / rate_hz:
            windows.now_s = max(windows.now_s, arrived_s)
            assert detection.on_frame(GRAY, arrived_s, None) == []
            held_s.append(windows.now_s - arrived_s)
        detection.stop()
    release.set()
    assert max(held_s) < 1 / rate_hz
    assert (max(held_s) > 0.0025) == has_high_resolution  # long enough for a frame's result, where that is safe


@pytest.mark.parametrize("announced", [True, False])
def test_slow_work_pauses_often_and_on_no_tick(monkeypatch, announced):
    def work():
        if announced:
            announce_slow_step()
        for step in range(1000):  # with no call in it, as in a loop of array arithmetic
            windows.now_s += 5e-5
            times_s[step] = windows.now_s
        finished.set()

    windows, worker = Windows(monkeypatch), Worker()
    for _ in range(1 if announced else 4):
        times_s, finished = np.zeros(1000), threading.Event()
        worker.submit(work, 0.0)
        assert finished.wait(FOREVER_S)
    worker.stop()
    steps_s = np.diff(times_s)
    paused = np.flatnonzero(steps_s > 1e-4)
    assert steps_s.max() < 0.001 and len(paused) > 50 and np.diff(paused).max() * 5e-5 < 0.001


def test_the_loop_turns_beside_slow_work_though_python_never_takes_the_gil_away():
    def work():
        announce_slow_step()
        started.set()
        enough = any(len(turns) == 20 for _ in range(20_000_000))
        outcomes.append(enough)
        finished.set()

    worker, camera, turns, outcomes = Worker(), timed_signal(), [], []
    started, finished, interval_s = threading.Event(), threading.Event(), sys.getswitchinterval()
    sys.setswitchinterval(FOREVER_S)
    try:
        worker.submit(work, FOREVER_S)
        assert started.wait(FOREVER_S)
        for _ in range(20):
            camera.wait(0.001)
            turns.append(worker.submit(lambda: None, FOREVER_S))
        assert finished.wait(FOREVER_S) and outcomes == [True]
    finally:
        sys.setswitchinterval(interval_s)
        worker.stop()


def test_quick_work_after_slow_work_runs_unhindered():
    worker, hooks = Worker(next_chore=lambda: announce_slow_step), []
    for step in (int, announce_slow_step, int):
        finished = threading.Event()
        worker.submit(lambda step=step, done=finished: (step(), hooks.append(sys.gettrace()), done.set()), FOREVER_S)
        assert finished.wait(FOREVER_S)
    worker.stop()
    assert hooks[0] is hooks[2] is not hooks[1]


def test_placing_an_uncalibrated_eye_is_announced_and_following_it_is_not():
    def track():
        listen_for_slow_steps(lambda: announced.append(index))
        for index in range(10):  # noqa: B007
            detection.on_frame(gray, index / 200, None)

    gray = EyeCamera(random_wearer(0, camera=PUPIL_CAMERAS["cam2_192"])[0], 0).frame(Moment(np.array([0, 0, 1e3])))
    detection, announced = Detection(0, synchronous=True), []
    detection.configure(Choice(on=True))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(track).result()
    assert announced == [0]


def test_a_signal_gives_its_handles_back(monkeypatch):
    windows = Windows(monkeypatch)
    signal = timed_signal()
    assert windows.handles
    del signal
    assert not windows.handles


def test_the_recorded_system_time_does_not_tick_on_windows(monkeypatch):
    windows, marks = Windows(monkeypatch), []
    host = SimpleNamespace(now_s=lambda: windows.now_s, pupil_time_s=lambda: windows.now_s - 888_000)
    host.send = lambda subject, **fields: marks.append(fields)
    clock_marks = ClockMarks(host)
    for _ in range(10):
        windows.now_s += 1.003
        clock_marks.poll()
    assert [mark["system_s"] - mark["timestamp"] for mark in marks] == pytest.approx([888_000] * 10, abs=1e-5)


def test_a_result_leaves_before_the_chore_that_follows_it():
    started, release = threading.Event(), threading.Event()
    worker = Worker(lambda: lambda: (started.set(), release.wait(FOREVER_S)))
    results = worker.submit(lambda: "first", 0.0)
    assert started.wait(FOREVER_S)
    assert results + worker.submit(lambda: "second", 0.0) == ["first"]
    release.set()
    worker.stop()
