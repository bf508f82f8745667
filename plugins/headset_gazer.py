"""What all our gazers share. A subclass gives `label`, `description` and `method`."""

import logging
from typing import Any, Iterable, Iterator, List, Optional

from gaze_mapping import CalibrationError, GazerHMD3D
from gaze_mapping.gazer_base import GazerBase

from eyetrack_vr.capture.session import reason_of
from eyetrack_vr.errors import InputError
from eyetrack_vr.pipeline.mappers import Mapper
from eyetrack_vr.pipeline.methods import BOTH_EYES, GazeMethod
from eyetrack_vr.pipeline.pupil_data import DetectedDatums
from eyetrack_vr.pipeline.refit import MARGIN_S, run_with_data
from eyetrack_vr.protocol import Message, Received
from eyetrack_vr.protocol.pupil_datums import is_3d
from eyetrack_vr.protocol.recorded import RecordedCalibration
from eyetrack_vr.protocol.runs import Run, read_run
from eyetrack_vr.protocol.world_camera import NO_WORLD_CAMERA, Projection, world_projection

from .guard import guarded
from .recorded import history_of

logger = logging.getLogger(__name__)

NO_TARGETS = "The recording has no calibration with 3D targets. Choose a profile."


class HeadsetGazer(GazerHMD3D):
    """Pupil's gazer plugin for one gaze method.

    Deriving from the stock headset gazer keeps it out of the choreographies whose targets are 2D.
    """

    description = ""
    method: GazeMethod

    def __init__(
        self,
        g_pool: Any,
        *,
        calib_data: Optional[Received] = None,
        params: Optional[Received] = None,
        raise_calibration_error: bool = False,
        eye_translations: object = None,  # Pupil may pass them; ours travel in `calib_data`
        mapper: Optional[Mapper] = None,  # loaded from `params` already
    ) -> None:
        self._mapper, self._params = mapper, params
        self._intrinsics: Any = None
        GazerBase.__init__(
            self, g_pool, calib_data=calib_data, params=params, raise_calibration_error=raise_calibration_error
        )

    @classmethod
    def should_register(cls) -> bool:
        return bool(cls.description)

    @classmethod
    def _gazer_description_text(cls) -> str:
        return cls.description

    def init_models(self) -> None: ...

    def init_matcher(self) -> None: ...

    def fit_on_calib_data(self, calib_data: Received) -> None:
        try:
            # Player's own references are 2D, or thinned and without the eyes' positions.
            in_player = self.g_pool.app == "player"
            run = self._recorded_run(calib_data["pupil_list"]) if in_player else read_run(calib_data)
            calibration = self.method.fit(run, "post-hoc" if in_player else "")
            self._params, self._mapper = calibration.params(), calibration.mapper()
            for warning in calibration.report.warnings:
                logger.warning(warning)
        except InputError as error:
            failure = CalibrationError()
            failure.message = str(error)
            raise failure from error

    def get_params(self) -> Optional[Received]:
        return self._params

    def set_params(self, params: Received) -> None:
        try:
            self._mapper = self._mapper or self.method.load(params).mapper(params.get("eye_ids", BOTH_EYES))
        except Exception as error:  # saved params must not keep Pupil from starting
            logger.error(f"{self.label}: {reason_of(error)}")
            self.alive = False

    def get_init_dict(self) -> Message:
        return {"params": self._params}

    def map_pupil_to_gaze(
        self, pupil_data: Iterable[Received], sort_by_creation_time: bool = True
    ) -> Iterator[Message]:
        datums = list(pupil_data)
        if sort_by_creation_time and len(datums) > 1:
            datums.sort(key=lambda datum: datum["timestamp"])
        for datum in datums:
            yield from self._map(datum) or ()
        if self.g_pool.app == "player" and self._mapper:
            yield from self._mapper.flush()

    def _recorded_run(self, pupil_datums: Iterable[Received]) -> Run:
        """Returns the last calibration that ends among these datums."""
        datums = sorted(filter(is_3d, pupil_datums), key=lambda datum: datum["timestamp"])
        times_s = [datum["timestamp"] for datum in datums]
        events, clock = history_of(self.g_pool.rec_dir, times_s)
        runs = [
            one
            for one in events
            if isinstance(one, RecordedCalibration) and times_s and one.time_s <= times_s[-1] + MARGIN_S
        ]
        if not runs:
            raise InputError(NO_TARGETS)
        return run_with_data(runs[-1], self.method, DetectedDatums(datums, times_s, clock))

    @guarded
    def _map(self, datum: Received) -> List[Message]:
        if self._mapper is None:
            return []
        capture = getattr(self.g_pool, "capture", None)  # Service has none
        if capture is not None and capture.intrinsics is not self._intrinsics:
            self._intrinsics = capture.intrinsics
            self._mapper.project = projection(self._intrinsics)
        return self._mapper.map(datum)


def projection(intrinsics: Any) -> Projection:
    if intrinsics is None:
        return NO_WORLD_CAMERA
    return world_projection(intrinsics.cam_type, intrinsics.K, intrinsics.D, intrinsics.resolution)
