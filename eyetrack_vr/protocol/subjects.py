"""The subjects of notifications. docs/unity.md describes their fields."""

SHOULD_START, SHOULD_STOP = "calibration.should_start", "calibration.should_stop"
ADD_REF_DATA = "calibration.add_ref_data"
STARTED, STOPPED = "calibration.started", "calibration.stopped"
SUCCESSFUL, FAILED = "calibration.successful", "calibration.failed"
SETUP, RESULT = "calibration.setup.v2", "calibration.result.v2"
SETUP_1X = "calibration.calibration_data"

SET, ERROR = "eyetrack_vr.set", "eyetrack_vr.error"
STATUS_REQUEST, STATUS = "eyetrack_vr.request_status", "eyetrack_vr.status"
RECENTRE, UNDO_RECENTRE, CHECK = "eyetrack_vr.recentre", "eyetrack_vr.undo_recentre", "eyetrack_vr.check"
UNDO_CALIBRATION = "eyetrack_vr.undo_calibration"
GAZE_STOPPED, CLOCK_STEP = "eyetrack_vr.gaze.stopped", "eyetrack_vr.clock.step"
LOOK_RESULT = "eyetrack_vr.look.result"
VALIDATION_RESULT = "eyetrack_vr.validation.result"
EYE_STATUS = "eyetrack_vr.eye.status"
SCENE, CLOCKS = "eyetrack_vr.scene", "eyetrack_vr.clocks"
DETECT_FOR_STOCK_GAZERS = "eyetrack_vr.detect_for_stock_gazers"

# Between the eye processes and the world process.
EYE_READY, EYE_CONFIGURE = "eyetrack_vr.eye.ready", "eyetrack_vr.eye.configure"
