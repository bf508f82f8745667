"""The gaze methods behind one interface. A method fits and loads calibrations; a calibration maps and reports."""

import abc
from pathlib import Path
from typing import Any, Dict, Iterable, NamedTuple, Optional, Sequence, Tuple

from eyetrack_vr.calibration.baseline import WearerBaseline, baseline_from_dict, baseline_to_dict
from eyetrack_vr.calibration.profile import Profile, Report, profile_from_dict, profile_to_dict
from eyetrack_vr.files import read_json
from eyetrack_vr.pipeline.mappers import CornealMapper, Mapper
from eyetrack_vr.protocol import Message, Received
from eyetrack_vr.protocol.params import CORNEAL_GAZER, GEOMETRIC_GAZER, REGRESSION_GAZER, read_params, write_params
from eyetrack_vr.protocol.runs import Run

BOTH_EYES = (0, 1)
VOLUME_FORMAT = "eyetrack_vr.volume"


class Calibration(abc.ABC):
    """One person's fit by one method."""

    method: "GazeMethod"
    name: str  # of the profile
    created: str
    report: Report
    eye_ids: Tuple[int, ...]
    profile: Optional[Profile] = None  # the eye models, if the method has any

    @property
    def identity(self) -> Tuple[str, str, float]:
        """A key that stays the same through recentrings, renamings and choices of eye."""
        return self.method.gazer_name, self.created, self.report.error_deg

    @abc.abstractmethod
    def mapper(self, eye_ids: Iterable[int] = BOTH_EYES, *, check_wearer: bool = True) -> Mapper:
        """Raises `InputError` if it has none of these eyes."""

    @abc.abstractmethod
    def params(self, eye_ids: Iterable[int] = BOTH_EYES) -> Message:
        """Returns what Pupil keeps of a gazer and writes into recordings."""

    @abc.abstractmethod
    def to_dict(self) -> Message:
        """Returns the content of its file."""

    @abc.abstractmethod
    def named(self, name: str) -> "Calibration": ...


class GazeMethod(abc.ABC):
    """A way from pupil data to gaze. `fit` and `load` raise `InputError` with the reason, and may run on any thread."""

    gazer_name: str  # the plugin's class, by which recordings name the method
    word: str  # on the command line and in reports

    @abc.abstractmethod
    def fit(self, run: Run, name: str) -> Calibration: ...

    @abc.abstractmethod
    def load(self, params: Received) -> Calibration: ...


class WearerState(NamedTuple):
    """What Capture has found out about the present wearer. It is recorded, but never saved with the profile."""

    in_doubt: bool = False
    confirmed: Optional[WearerBaseline] = None


class CornealCalibration(Calibration):
    profile: Profile

    def __init__(self, profile: Profile, wearer: Optional[WearerState] = None) -> None:
        self.method, self.profile, self.wearer = CORNEAL, profile, wearer or WearerState()
        self.name, self.created, self.report = profile.name, profile.created, profile.report
        self.eye_ids = tuple(sorted(profile.eyes))

    def mapper(self, eye_ids: Iterable[int] = BOTH_EYES, *, check_wearer: bool = True) -> Mapper:
        return CornealMapper(self.confirmed_profile, eye_ids, check_wearer=check_wearer, in_doubt=self.wearer.in_doubt)

    @property
    def confirmed_profile(self) -> Profile:
        """The profile with the baseline that the present wearer is judged by."""
        return self.profile._replace(baseline=self.wearer.confirmed or self.profile.baseline)

    def params(self, eye_ids: Iterable[int] = BOTH_EYES) -> Message:
        wearer = {"in_doubt": self.wearer.in_doubt, "confirmed": baseline_to_dict(self.wearer.confirmed)}
        return {**write_params(self.profile, eye_ids), "wearer": wearer}

    def to_dict(self) -> Message:
        return profile_to_dict(self.profile)

    def named(self, name: str) -> "CornealCalibration":
        return self.with_profile(self.profile._replace(name=name))

    def with_profile(self, profile: Profile) -> "CornealCalibration":
        return CornealCalibration(profile, self.wearer)


class CornealMethod(GazeMethod):
    gazer_name, word = CORNEAL_GAZER, "corneal"

    def fit(self, run: Run, name: str) -> Calibration:
        from eyetrack_vr.gaze.corneal_fit import fit_profile  # late: SciPy loads slower than a short recording maps

        eyes_mm = run.unity_eyes_headset_mm
        profile = fit_profile(
            run.references, run.features(), unity_eyes_headset_mm=eyes_mm, rigs=run.rigs, aspect=run.aspect, name=name
        )
        return CornealCalibration(profile)

    def load(self, params: Received) -> Calibration:
        wearer = params.get("wearer", {})
        state = WearerState(wearer.get("in_doubt", False), baseline_from_dict(wearer.get("confirmed", None)))
        return CornealCalibration(read_params(params)[0], state)


class VolumeMethod(GazeMethod):
    """A scene-volume estimator. Its imports are late, because SciPy is slow to load."""

    def __init__(self, gazer_name: str, word: str) -> None:
        self.gazer_name, self.word = gazer_name, word

    def fit(self, run: Run, name: str) -> Calibration:
        from eyetrack_vr.pipeline.volume import fit_volume

        return fit_volume(run, self.word, name)

    def load(self, params: Received) -> Calibration:
        from eyetrack_vr.pipeline.volume import load_volume

        return load_volume(params)


CORNEAL = CornealMethod()
_ALL: Sequence[GazeMethod] = (
    CORNEAL,
    VolumeMethod(REGRESSION_GAZER, "regression"),
    VolumeMethod(GEOMETRIC_GAZER, "geometric"),
)
METHODS: Dict[str, GazeMethod] = {method.gazer_name: method for method in _ALL}
METHODS_BY_WORD: Dict[str, GazeMethod] = {method.word: method for method in _ALL}


def calibration_from_dict(fields: Any) -> Calibration:
    if isinstance(fields, dict) and fields.get("format") == VOLUME_FORMAT:
        return METHODS[REGRESSION_GAZER].load(fields)  # the fields say which estimator
    return CornealCalibration(profile_from_dict(fields))


def load_calibration(path: Path) -> Calibration:
    """Reads the profile file of any method."""
    return read_json(path, calibration_from_dict, "profile")
