"""The double on a clock of its own, worn by a wearer whose true features stand in for the network's."""

import time
from functools import lru_cache
from types import SimpleNamespace

import msgpack
import numpy as np
from eyetrack_vr_plugins import detector

from eyetrack_vr.arrays import degrees_between
from eyetrack_vr.capture.detection import Detection
from eyetrack_vr.optics.camera import PUPIL_CAMERAS
from eyetrack_vr.pipeline import eye_pipeline
from eyetrack_vr.pipeline.clock import RecordingClock
from eyetrack_vr.pipeline.plan import Choices, plan_timeline
from eyetrack_vr.pipeline.pupil_data import DetectedDatums
from eyetrack_vr.pipeline.timeline import Timeline
from eyetrack_vr.protocol.recorded import recorded_events
from eyetrack_vr.simulation.target_sets import hmd_eyes_targets_mm
from eyetrack_vr.simulation.unity_messages import UnitySettings, reference_message, start_messages, stop_message
from eyetrack_vr.simulation.unity_parser import parse_gaze
from eyetrack_vr.simulation.wearer import Moment, random_wearer
from host_double.pupil import Pupil, intrinsics

AHEAD_MM, ASIDE_MM = np.array([0.0, 0.0, 1000.0]), np.array([150.0, -120.0, 1000.0])
CAMERA, GRAY = PUPIL_CAMERAS["cam1_640"], np.zeros((1, 1), np.uint8)
UNITY = UnitySettings(seconds_per_target=0.5, ignore_initial_s=0.1, samples_per_target=8)


@lru_cache(maxsize=None)
def _truth(seed, target_mm, slip_mm):
    """Everybody wears the headset of wearer 0."""
    eyes = [eye._replace(rig=first.rig) for eye, first in zip(_wearer(seed), _wearer(0))]
    return [eye.true_features(Moment(np.array(target_mm), slip_mm=slip_mm), 0.0) for eye in eyes]


@lru_cache(maxsize=None)
def _wearer(seed):
    return random_wearer(seed, camera=CAMERA)


def shut(features):
    return features._replace(pupil=None, confidence=0.0, glints_px=features.glints_px * np.nan, openness=0.0)


class Bench:
    def __init__(self, user_dir, monkeypatch):
        self.user_dir, self.now_s, self.clock_step_s, self.rate_hz = user_dir, 1000.0, 0.0, 20.0
        self.seed, self.target_mm, self.slip_mm, self.spoil = 0, AHEAD_MM, (0.0, 0.0, 0.0), lambda features: features
        self.published, self.pupil, self._rng = [], None, np.random.default_rng(0)
        monkeypatch.setattr(eye_pipeline, "Extractor", self._extractor)
        monkeypatch.setattr(detector, "Detection", lambda eye_id, synchronous: Detection(eye_id, synchronous=True))
        monkeypatch.setattr(detector, "time", SimpleNamespace(monotonic=lambda: self.now_s))

    def start(self, app="capture", focal_px=CAMERA.focal_px):
        self.close()
        self.pupil = Pupil(app, self.user_dir, self._hear, lambda: self.now_s)
        self.pupil.world.get_timestamp = self.pupil_time_s
        for eye in self.pupil.eyes:
            eye.capture.intrinsics = intrinsics(CAMERA.size_px, focal_px)
        self.settle()

    def close(self):
        if self.pupil:
            self.pupil.close()
        self.pupil = None

    def pupil_time_s(self):
        return self.now_s + self.clock_step_s

    @property
    def control(self):
        return next((plugin for plugin in self.pupil.world if type(plugin).__name__ == "HeadsetControl"), None)

    def notify(self, subject, **fields):
        """What was published until everything that it set off had ended."""
        first = len(self.published)
        self.pupil.world.notify({"subject": subject, **fields})
        self.settle()
        return self.published[first:]

    def set(self, **changes):
        return self.notify("eyetrack_vr.set", **changes)

    def status(self):
        return last(self.notify("eyetrack_vr.request_status"), "eyetrack_vr.status")

    def settle(self):
        while True:
            for process in (self.pupil.world, *self.pupil.eyes):
                process.turn()
            if self.control and self.control.session.tasks:
                time.sleep(0.005)
            elif not self.pupil.world.inbox:
                return

    def wear(self, seconds, target_mm=None, eye_ids=(0, 1)):
        first, self.target_mm = len(self.published), self.target_mm if target_mm is None else target_mm
        for _ in range(round(seconds * self.rate_hz)):
            self.now_s += 1 / self.rate_hz
            for eye_id in eye_ids:
                self.pupil.eyes[eye_id].turn(GRAY, self.pupil_time_s())
            self.pupil.world.turn()
        self.settle()
        return self.published[first:]

    def begin_run(self, **fields):
        choreography, start = start_messages(
            UNITY._replace(ipd_mm=2 * _wearer(self.seed)[0].display.unity_eye_headset_mm[0])
        )
        self.notify(**choreography)
        self.notify(**{**start, **fields})

    def show(self, targets_mm, late_s=0.0, eye_ids=(0, 1)):
        for target_mm in targets_mm:
            onset_s = self.pupil_time_s() + late_s
            self.wear(UNITY.seconds_per_target, target_mm, eye_ids)
            self.notify(**reference_message(target_mm, onset_s, UNITY))

    def end_run(self, eye_ids=(0, 1)):
        """Pupil's answer to Unity, if there is one."""
        heard = self.notify(**stop_message()) + self.wear(0.25, eye_ids=eye_ids)
        return last(heard, "calibration.successful", "calibration.failed")

    def calibrate(self, targets_mm=None, late_s=0.0, eye_ids=(0, 1)):
        self.begin_run()
        self.show(hmd_eyes_targets_mm() if targets_mm is None else targets_mm, late_s, eye_ids)
        return self.end_run(eye_ids)

    def error_deg(self, target_mm=ASIDE_MM):
        """None if there is no gaze."""
        points_mm = [parse_gaze(gaze["topic"], gaze).point_headset_mm for gaze in on(self.wear(0.5, target_mm), "gaze")]
        return float(np.median(degrees_between(np.array(points_mm), target_mm))) if points_mm else None

    def crash(self):
        """Nothing is cleaned up, and Pupil saves none of its own settings."""
        self.control.session.tasks.stop()
        self.pupil = None

    def replay(self, choices=None):
        """The plan and the gaze of a recording of all that was published."""
        datums = [datum for datum in on(self.published, "pupil") if datum["topic"].endswith("3d")]
        times_s = [datum["timestamp"] for datum in datums]
        events = recorded_events(note for note in on(self.published, "notify") if note.get("record"))
        data = DetectedDatums(datums, times_s, RecordingClock(np.array(times_s)))
        plan = plan_timeline(events, data, choices or Choices())
        timeline = Timeline(plan.stages)
        return plan, [gaze for one in datums for gaze in timeline.advance(one["timestamp"]) + timeline.map(one)]

    def _hear(self, topic, packed):
        self.published.append(msgpack.unpackb(packed))

    def _extractor(self, eye_id, network):
        def extract(gray, timestamp_s, stated_focal_px):
            truth = _truth(self.seed, tuple(self.target_mm), self.slip_mm)[eye_id]
            pupil = truth.pupil._make(np.add(truth.pupil, self._rng.normal(0, 0.05, 5) * [1, 1, 1, 1, 0]).tolist())
            glints_px = truth.glints_px + self._rng.normal(0, 0.05, truth.glints_px.shape)
            seen = truth._replace(timestamp_s=timestamp_s, pupil=pupil, glints_px=glints_px)
            return self.spoil(seen)._replace(stated_focal_px=stated_focal_px)

        return SimpleNamespace(extract=extract, is_prepared=True)


def on(messages, topic_prefix):
    return [message for message in messages if message["topic"].startswith(topic_prefix)]


def last(messages, *subjects):
    return next((message for message in reversed(messages) if message.get("subject") in subjects), None)
