"""How the headset sits, in words that the person fitting it can act on."""

from typing import List, Sequence

import numpy as np

from eyetrack_vr.features.types import USABLE_CONFIDENCE
from eyetrack_vr.gaze.types import FITTING, Status
from eyetrack_vr.optics.eye import CORNEA_TO_ROTATION_CENTRE_MM
from eyetrack_vr.optics.rig import Rig
from eyetrack_vr.pipeline.eye_pipeline import Tracked

GOOD_FIT = "Good fit"
TOLERANCES_MM = (4.0, 4.0, 6.0)
UNKNOWN_AIM_MM = 8.0  # until a calibration has learnt where the camera points, which may be 10° from nominal
# For an eye that lies below or above the tolerance along each axis of the lens frame: outwards, down, forwards.
REMEDIES = (
    ("Move the lenses closer together", "Move the lenses farther apart"),
    ("Raise the headset", "Lower the headset"),
    ("Bring the lenses closer to the eyes", "Move the lenses away from the eyes"),
)
ENOUGH_GLINTS = 4
NUMBER_WORDS = {2: "Two", 3: "Three", 4: "Four"}


def fit_advice(recent: Sequence[Tracked], rig: Rig, *, knows_rig: bool) -> List[str]:
    """From about a second of frames, so that a blink or a glance changes nothing."""
    if not recent:
        return ["No frames from the camera"]
    seen = [frame for frame in recent if frame.features.confidence >= USABLE_CONFIDENCE]
    if len(seen) < len(recent) / 3:
        return ["No pupil: open the eye, or seat the headset"]
    if seen[-1].features.swapped and not (knows_rig and any(frame.state.status in FITTING for frame in seen)):
        return ["The eye cameras are swapped: eye 0 is the right eye"]
    if seen[-1].state.status is Status.OTHER_CAMERA:
        return ["The profile is from another camera, or the camera has turned: calibrate"]

    if not len(rig.leds_mm):
        return ["No LEDs in use: keep the headset still" if knows_rig else "Pupil found; calibrate to learn the LEDs"]

    advice = []
    centres_mm = [frame.state.rotation_centre_lens_mm for frame in seen if frame.state.status is Status.TRACKING]
    if centres_mm:
        offset_mm = np.median(centres_mm, axis=0) - rig.typical_cornea_centre_mm - CORNEA_TO_ROTATION_CENTRE_MM
        for off_mm, tolerance_mm, remedies in zip(offset_mm.tolist(), TOLERANCES_MM, REMEDIES):
            if abs(off_mm) > tolerance_mm + (0 if knows_rig else UNKNOWN_AIM_MM):
                advice.append(remedies[off_mm > 0] + (f" by about {abs(off_mm):.0f} mm" if knows_rig else ""))
    hidden = int(np.median([np.isnan(frame.features.glints_px[:, 0]).sum() for frame in seen]))
    if hidden >= min(2, len(rig.leds_mm)) and len(rig.leds_mm) - hidden < ENOUGH_GLINTS:
        advice.append(f"{'All' if hidden == len(rig.leds_mm) else NUMBER_WORDS.get(hidden, hidden)} LEDs hidden")
    if sum(frame.state.status is Status.POOR_FIT for frame in seen) > len(seen) / 2:
        advice.append("The eye does not fit the model: check the profile, or calibrate")
    return advice or [GOOD_FIT]
