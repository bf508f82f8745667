"""Adds to a simulated recording what Capture records when our plugin runs."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.features.network import Network
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.pipeline.eye_pipeline import EyePipeline
from eyetrack_vr.protocol import Message, subjects
from eyetrack_vr.protocol.params import CORNEAL_GAZER, write_params
from eyetrack_vr.simulation.pupil_recording import write_pldata


def activation(profile: Profile, time_s: float) -> Message:
    """Returns the notification with which Capture takes up a profile."""
    fields = {"gazer_class_name": CORNEAL_GAZER, "params": write_params(profile)}
    return {"subject": subjects.RESULT, "topic": f"notify.{subjects.RESULT}", "timestamp": time_s, **fields}


def write_pupil_datums(folder: Path, frames: Iterable[EyeFeatures], profile: Profile, activated_s: float) -> None:
    """Writes the datums of both eyes' frames, given in order. The eye processes use the profile from `activated_s`."""

    def datums() -> Iterator[Message]:
        network = Network()
        pipelines = {
            (eye_id, used is not None): EyePipeline(eye_id, network, used)
            for eye_id in profile.eyes
            for used in (None, profile)
        }
        for features in frames:
            yield from pipelines[features.eye_id, features.timestamp_s > activated_s].follow(features).datums

    write_pldata(folder / "pupil.pldata", datums())
