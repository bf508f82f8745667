"""Whether the wearer can begin, in two or three words."""

from eyetrack_vr.capture.dispatcher import Dispatcher
from eyetrack_vr.capture.drawing import GREEN, RED, SKY, YELLOW, Note
from eyetrack_vr.quality.tracks import COMBINED

READY = "Ready"
INACCURATE_DEG = 2.0


def readiness(dispatcher: Dispatcher, *, has_gaze: bool) -> Note:
    """Returns the first thing that stands in the way, or READY."""
    session = dispatcher.session
    if dispatcher.collection:
        return "Validating" if dispatcher.collection.validating else "Calibrating", SKY
    if dispatcher.look:
        return "Look at the target", SKY
    if not session.host.active_gazer_name():
        return "Not calibrated", RED
    if session.wearer_in_doubt:
        return "Another wearer?", RED
    if not has_gaze:
        return "No gaze", RED
    if session.validation:
        accurate = session.validation.overall[COMBINED].accuracy_deg <= INACCURATE_DEG
        return (READY, GREEN) if accurate else ("Poor accuracy", YELLOW)
    if session.calibration and session.calibration.report.poor:
        return "Poor calibration", YELLOW
    return READY, GREEN
