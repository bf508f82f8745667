"""What the demo's wearer does."""

import numpy as np

from eyetrack_vr.optics.camera import PUPIL_CAMERAS
from eyetrack_vr.simulation.pupil_recording import Session
from eyetrack_vr.simulation.target_sets import grid_targets_mm, hmd_eyes_targets_mm
from eyetrack_vr.simulation.unity_messages import UnitySettings
from eyetrack_vr.simulation.wearer import random_wearer


def demo_session(seed: int, camera: str) -> Session:
    wearer = random_wearer(seed, camera=PUPIL_CAMERAS[camera])
    session = Session(wearer, seed=seed, settings=UnitySettings(seconds_per_target=0.9, samples_per_target=18))
    targets_mm = np.vstack([grid_targets_mm(10.0, 1000.0), grid_targets_mm(15.0, 2000.0)[::2]])
    session.calibrate(hmd_eyes_targets_mm())
    _blink(session)
    session.validate(targets_mm)
    _blink(session)
    session.moment = session.moment._replace(slip_mm=(2.0, -3.0, 2.0), roll_deg=1.0, pupil_diameter_mm=5.0)
    session.hold(0.5)
    session.validate(targets_mm)
    return session


def _blink(session: Session) -> None:
    session.hold(0.15, session.moment._replace(lid_closure=1.0))
    session.hold(0.3)
