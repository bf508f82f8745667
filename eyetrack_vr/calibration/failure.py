"""Why a calibration can fail, each with what to do about it."""

import enum

from eyetrack_vr.errors import InputError


class Failure(enum.Enum):
    NO_TARGETS = "No targets arrived. Check that Unity is connected and runs its calibration to the end."
    BAD_TARGETS = "The targets cannot be used. Send mm_pos as three numbers in mm, in front of the viewer."
    TOO_MANY_TARGETS = "There are too many targets. Use fewer, and hold each one still."
    TOO_FEW_TARGETS = "There are too few targets. Run the calibration to its end, with targets in different directions."
    NO_PUPILS = "No pupil data arrived. Open the eye windows and check that the eyetrack_vr detector is on."
    LOW_CONFIDENCE = "The pupil was not seen clearly. Adjust the headset until it shows, and keep the eyes open."
    CLOCKS_APART = "The targets' and the eyes' times do not overlap. Update TimeSync in Unity, then calibrate again."
    SWAPPED = "The eye cameras are swapped. Choose the right eye's camera in window 0 and the left's in window 1."
    POOR_FIT = "The eyes did not follow the targets. Try again, or choose 'Scene volume: regression'."


class CalibrationError(InputError):
    def __init__(self, failure: Failure, detail: str = "") -> None:
        super().__init__(failure, detail)
        self.failure, self.detail = failure, detail

    def __str__(self) -> str:
        return f"{self.failure.value} ({self.detail})" if self.detail else self.failure.value
