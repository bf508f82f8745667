"""How recordings are processed."""

from dataclasses import dataclass
from pathlib import Path

from eyetrack_vr_models import EXTRACTOR_ONNX

from eyetrack_vr.calibration.targets import ASPECT_RANGE
from eyetrack_vr.errors import InputError
from eyetrack_vr.optics.camera import EYE_NAMES
from eyetrack_vr.optics.rig import load_rig
from eyetrack_vr.pipeline.methods import METHODS_BY_WORD, load_calibration
from eyetrack_vr.pipeline.plan import Choices
from eyetrack_vr.processing.trial_rules import TrialRules
from eyetrack_vr.processing.workers import load_network
from eyetrack_vr.recording.tables import TABLE_FORMATS


@dataclass(frozen=True, kw_only=True)
class Options:
    profile: Path | None = None
    model: Path = EXTRACTOR_ONNX
    rig: Path | None = None
    eye_id: int | None = None
    aspect: float | None = None
    recalibrate: bool = False
    validation_runs: tuple[int, ...] = ()  # counted from 1, over the recording's own runs of targets
    trials: TrialRules = TrialRules()
    method: str | None = None  # a key of `METHODS_BY_WORD`
    recentring: bool = True
    extract_again: bool = False  # also where the plugin recorded the features
    table_format: str = "csv"  # of the tables with a row for each sample

    def choices(self) -> Choices:
        rigs = None
        if self.rig:
            from eyetrack_vr.calibration.unknowns import measured_rig  # late: SciPy is slow to load

            rigs = dict.fromkeys(EYE_NAMES, measured_rig(load_rig(self.rig)))
        return Choices(
            calibration=load_calibration(self.profile) if self.profile else None,
            method=METHODS_BY_WORD[self.method] if self.method else None,
            refit=self.recalibrate or self.rig is not None or self.aspect is not None,
            rigs=rigs,
            aspect=self.aspect,
            recentrings=self.recentring,
        )

    def check(self) -> None:
        """Raises for a wrong option, so that it is named once and before any work."""
        if self.aspect is not None and not ASPECT_RANGE[0] < self.aspect < ASPECT_RANGE[1]:
            raise InputError(f"the aspect must lie between {ASPECT_RANGE[0]} and {ASPECT_RANGE[1]}, not {self.aspect}")
        if self.method is not None and self.method not in METHODS_BY_WORD:
            raise InputError(f"the method must be one of {', '.join(METHODS_BY_WORD)}, not {self.method!r}")
        if self.table_format not in TABLE_FORMATS:
            raise InputError(f"the format must be one of {', '.join(TABLE_FORMATS)}, not {self.table_format!r}")
        if self.profile and (self.rig or self.recalibrate or self.method):
            raise InputError("a profile is used as it is: leave out the rig, method and recalibration, or the profile")
        for path in filter(None, (self.profile, self.rig)):
            if not path.is_file():
                raise InputError(f"{path} is not a file")
        load_network(self.model)
        calibration = self.choices().calibration
        if calibration and self.eye_id is not None and self.eye_id not in calibration.eye_ids:
            raise InputError(f"{self.profile} has no {EYE_NAMES[self.eye_id]} eye")
