"""The last calibration's two files, which Pupil copies into each new recording."""

from pathlib import Path
from typing import Any, Optional

import file_methods
from gaze_mapping.notifications import CalibrationResultNotification, CalibrationSetupNotification

from eyetrack_vr.protocol import Message
from eyetrack_vr.protocol.params import same_calibration
from eyetrack_vr.protocol.runs import Run, write_run

from .guard import guarded


@guarded
def announce(gazer: Any, run: Optional[Run]) -> None:
    if run:
        gazer._announce_calibration_setup(write_run(run))
    elif not _is_last_calibration(gazer.g_pool.user_dir, gazer.get_params()):
        forget_last_calibration(gazer.g_pool.user_dir)
    gazer._announce_calibration_result(gazer.get_params())


def forget_last_calibration(user_dir: str) -> None:
    """Deletes the two files, or the next recording would begin with another person's targets and eyes."""
    for kind in (CalibrationSetupNotification, CalibrationResultNotification):
        path = Path(user_dir, kind.file_name())
        if path.exists():
            path.unlink()


@guarded
def _is_last_calibration(user_dir: str, params: Message) -> bool:
    path = Path(user_dir, CalibrationResultNotification.file_name())
    return path.exists() and same_calibration(file_methods.load_object(str(path), allow_legacy=False)["params"], params)
