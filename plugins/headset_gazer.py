"""What all our gazers share. A subclass gives `label`, `description`, `fit` and `load`."""

import logging
from typing import Any, Iterable, Iterator, List, Optional, Sequence, Tuple

import numpy as np
from gaze_mapping import CalibrationError, GazerHMD3D
from gaze_mapping.gazer_base import GazerBase

from eyetrack_vr.capture.session import reason_of
from eyetrack_vr.errors import InputError
from eyetrack_vr.pipeline.mappers import Mapper
from eyetrack_vr.pipeline.posthoc import run_within
from eyetrack_vr.protocol import Message, Received
from eyetrack_vr.protocol.gaze_datums import NO_WORLD_CAMERA, Projection, pinhole
from eyetrack_vr.protocol.runs import Run, read_run

from .guard import guarded
from .recorded import events_of

logger = logging.getLogger(__name__)


class HeadsetGazer(GazerHMD3D):
    """Deriving from the stock headset gazer keeps it out of the choreographies whose targets are 2D."""

    description = ""

    @classmethod
    def fit(cls, run: Run) -> Message:
        """Params that msgpack can hold, or an `InputError` with the reason. It may run on any thread."""
        raise NotImplementedError

    @classmethod
    def load(cls, params: Received) -> Mapper:
        """It may run on any thread."""
        raise NotImplementedError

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
            if self.g_pool.app == "player":  # its own references are 2D, or thinned and without the eyes' positions
                run = run_within(events_of(self.g_pool.rec_dir), calib_data["pupil_list"])
            else:
                run = read_run(calib_data)
            self._params = self.fit(run)
            self._mapper = self.load(self._params)
        except InputError as error:
            failure = CalibrationError()
            failure.message = str(error)
            raise failure from error

    def get_params(self) -> Optional[Received]:
        return self._params

    def set_params(self, params: Received) -> None:
        try:
            self._mapper = self._mapper or self.load(params)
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
    if intrinsics.cam_type != "fisheye" and not np.any(intrinsics.D):  # a headset's view, and many times faster
        (focal_x_px, _, x_px), (_, focal_y_px, y_px), _ = np.array(intrinsics.K, float).tolist()
        return pinhole(intrinsics.resolution, (focal_x_px, focal_y_px), (x_px, y_px))

    def project(point_mm: Sequence[float]) -> Tuple[float, float]:
        x_px, y_px = np.ravel(intrinsics.projectPoints(np.array([point_mm]))).tolist()
        return x_px / intrinsics.resolution[0], 1 - y_px / intrinsics.resolution[1]

    return project
