"""Fits recorded targets to a recording's pupil data, and repeats Capture's recentrings on the new fit."""

import math
from typing import Optional, Sequence, Tuple

import numpy as np

from eyetrack_vr.calibration.failure import CalibrationError, Failure
from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.types import USABLE_CONFIDENCE
from eyetrack_vr.gaze.binocular import GazeMapper
from eyetrack_vr.gaze.recentre import DURATION_S, largest_shift_deg, measure_look, shifts_of, with_shifts
from eyetrack_vr.pipeline.clock import LEAST_STEP_S, RecordingClock, describe_step
from eyetrack_vr.pipeline.methods import CORNEAL, GazeMethod
from eyetrack_vr.pipeline.pupil_data import PupilData
from eyetrack_vr.protocol import OURS
from eyetrack_vr.protocol.recorded import RecordedCalibration
from eyetrack_vr.protocol.runs import Run

MARGIN_S = 1.0
STOCK_DATA = "These pupil data are not from the eyetrack_vr detector. Press Detect pupils again."
OTHER_DETECTOR = "it was made with another detector, and its eye video is not in the recording. Choose a profile."


def run_span_s(run: Run) -> Tuple[float, float]:
    return run.start_s() - MARGIN_S, run.end_s() + MARGIN_S


def check_clock(run: Run, clock: RecordingClock) -> None:
    """Raises if Pupil's clock stepped during the run, which parts the targets' times from the eyes'."""
    times_s = [reference.timestamp_s for reference in run.references if math.isfinite(reference.timestamp_s)]
    went_back = np.diff(times_s).min(initial=0.0) < -LEAST_STEP_S / 2  # the client's times may follow the step or not
    for before, step in zip(clock.epochs, clock.steps):
        if before.start_s - LEAST_STEP_S < times_s[0] < before.end_s and (went_back or times_s[-1] > before.end_s):
            raise InputError(f"{describe_step(step.step_s)} during the run.")


def run_with_data(event: RecordedCalibration, method: GazeMethod, data: PupilData) -> Run:
    """Returns the run with the recording's pupil data, or with its own if it began before the recording."""
    run, recording_start_s = event.run, data.clock.span_s[0]
    if event.time_s == -math.inf or data.clock.steady_s(run.start_s()) < recording_start_s:
        if has_same_detector(run, data) and (data.from_our_detector or method is not CORNEAL):
            return run
        if event.time_s == -math.inf:
            raise InputError(OTHER_DETECTOR)
    if method is CORNEAL and not data.from_our_detector:
        raise InputError(STOCK_DATA)
    check_clock(run, data.clock)
    apart_s = min(map(data.clock.distance_s, (run.start_s(), run.end_s())))
    if apart_s > MARGIN_S and not run.start_s() < recording_start_s < run.end_s():
        raise CalibrationError(Failure.CLOCKS_APART, f"they are {apart_s:.1f} s apart")
    if method is CORNEAL:
        return run._replace(detected_features=data.features(*run_span_s(run)))
    return run._replace(pupil_datums=data.datums(*run_span_s(run)))


def has_same_detector(run: Run, data: PupilData) -> Optional[bool]:
    """Compares the detector of a run's own datums with that of the data. None if the run has no datums."""
    first = next((datum for datum in run.pupil_datums if "circle_3d" in datum), None)
    return None if first is None else (OURS in first) == data.from_our_detector


def recentred_again(profile: Profile, captures: Profile, time_s: float, data: PupilData) -> Profile:
    """Shifts `profile` onto the point at which `captures` was recentred: a shift corrects one fit and no other."""
    features = data.features(time_s - DURATION_S, time_s) if largest_shift_deg(captures) else []
    mapper = GazeMapper(captures, check_wearer=False)
    gazes = [gaze for frame in features for gaze in mapper.update(frame) if gaze.confidence >= USABLE_CONFIDENCE]
    if not gazes:
        return with_shifts(profile, shifts_of(captures))
    target_mm: Sequence[float] = np.median([gaze.point_headset_mm for gaze in gazes], axis=0).tolist()
    return measure_look(profile, features, target_mm).profile
