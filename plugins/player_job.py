"""The post-hoc mapping that Player runs in a process of its own."""

import math
from functools import partial
from pathlib import Path
from typing import Any, Iterator, List, NamedTuple, Sequence, Tuple

import file_methods

from eyetrack_vr.calibration.store import load_profile
from eyetrack_vr.capture.session import reason_of
from eyetrack_vr.capture.settings import EYE_IDS
from eyetrack_vr.errors import InputError
from eyetrack_vr.pipeline.mappers import Mapper
from eyetrack_vr.pipeline.posthoc import STOCK_DATA, fit_each, map_stages
from eyetrack_vr.protocol import OURS, Received
from eyetrack_vr.protocol.params import CORNEAL_GAZER, write_params
from eyetrack_vr.protocol.recorded import Activation

from .headset_gazer import projection
from .pupil_host import our_gazers
from .recorded import events_of

AUTOMATIC, RECORDED, AS_CALIBRATED = "automatic", "recorded", "as calibrated"
BATCH = 500


class Job(NamedTuple):
    source: str = AUTOMATIC  # or RECORDED, the name of a gazer to fit, or the path of a profile
    eyes: str = AS_CALIBRATED


class Progress(NamedTuple):
    share: float
    status: str
    gaze: Sequence[Tuple[float, Any]] = ()  # with its time, serialized
    succeeded: bool = False


def map_recording(
    job: Job, rec_dir: str, datums: Sequence[Any], times_s: Sequence[float], intrinsics: Any
) -> Iterator[Progress]:
    """`datums` are the 3d ones, in order of time."""
    try:
        if not len(datums):
            raise InputError("There are no pupil data yet.")
        yield Progress(0.0, "Calibrating...")
        activations, summary = _activations(job, rec_dir, datums, times_s)
        stages = [(activation.time_s, partial(_load, activation, job.eyes, intrinsics)) for activation in activations]
        batch, count = [], 0
        for gaze in map_stages(stages, datums):
            count += 1
            batch.append((gaze["timestamp"], file_methods.Serialized_Dict(gaze)))
            if len(batch) == BATCH:
                yield Progress((gaze["timestamp"] - times_s[0]) / (times_s[-1] - times_s[0]), "Mapping...", batch)
                batch = []
        yield Progress(0.0, f"{count} gaze samples from {summary}", batch, succeeded=True)
    except Exception as error:
        yield Progress(0.0, reason_of(error))


def _activations(
    job: Job, rec_dir: str, datums: Sequence[Received], times_s: Sequence[float]
) -> Tuple[List[Activation], str]:
    gazers, events = our_gazers(), events_of(rec_dir)
    recorded = [event for event in events if isinstance(event, Activation) and event.gazer_class_name in gazers]
    source = (RECORDED if recorded else CORNEAL_GAZER) if job.source == AUTOMATIC else job.source
    names = {event.gazer_class_name for event in recorded} if source == RECORDED else {source}
    if names and not names & (set(gazers) - {CORNEAL_GAZER}) and not any(OURS in datum for datum in datums):
        raise InputError(STOCK_DATA)
    if source == RECORDED:
        if not recorded:
            raise InputError("The recording holds no calibration by eyetrack_vr. Choose a new fit or a profile.")
        return recorded, "the recorded calibration."
    if source in gazers:
        fitted, reasons = fit_each(events, datums, times_s, gazers[source].fit)
        figures = [
            f"Error {params['profile']['report']['error_deg']:.2f}°." for _, params in fitted if "profile" in params
        ]
        return [Activation(time_s, source, params) for time_s, params in fitted], " ".join(
            ["a new fit.", *figures, *reasons]
        )
    profile = load_profile(Path(source))
    return [Activation(-math.inf, CORNEAL_GAZER, write_params(profile))], f"the profile {profile.name}."


def _load(activation: Activation, eyes: str, intrinsics: Any) -> Mapper:
    params = activation.params
    if eyes in EYE_IDS:
        params = {**params, "eye_ids": EYE_IDS[eyes]}
    mapper = our_gazers()[activation.gazer_class_name].load(params)
    mapper.project = projection(intrinsics)
    return mapper
