"""What the demo's wearer does."""

import numpy as np

from eyetrack_vr.optics.camera import PUPIL_CAMERAS
from eyetrack_vr.simulation.pupil_recording import START_S, Session
from eyetrack_vr.simulation.target_sets import grid_targets_mm, hmd_eyes_targets_mm
from eyetrack_vr.simulation.unity_messages import UnitySettings
from eyetrack_vr.simulation.virtual_scene import SceneObject, moving, scene_messages
from eyetrack_vr.simulation.wearer import random_wearer

TRIAL_TARGETS = [(6, 500), (-12, 2000), (-9, 500), (15, 2000)]  # degrees to the right, and depth in mm


def demo_session(seed: int, camera: str) -> Session:
    """`camera` is one of Pupil's modes. Any other name gives the 200 Hz add-on."""
    wearer = random_wearer(seed, camera=PUPIL_CAMERAS.get(camera))
    session = Session(wearer, seed=seed, settings=UnitySettings(seconds_per_target=0.9, samples_per_target=18))
    targets_mm = np.vstack([grid_targets_mm(10.0, 1000.0), grid_targets_mm(15.0, 2000.0)[::2]])
    session.calibrate(hmd_eyes_targets_mm())
    _blink(session)
    session.validate(targets_mm)
    _blink(session)
    _trials(session)
    session.moment = session.moment._replace(slip_mm=(2.0, -3.0, 2.0), roll_deg=1.0, pupil_diameter_mm=5.0)
    session.hold(0.5)
    session.validate(targets_mm)
    _scene(session)
    return session


def _trials(session: Session) -> None:
    """The wearer looks from the centre to a near or a far target, and the pupil widens for the near one."""
    centre = session.moment._replace(target_headset_mm=np.array([0.0, 0.0, 1000.0]))
    for trial, (right_deg, depth_mm) in enumerate(TRIAL_TARGETS, 1):
        session.hold(0.6, centre)
        near = depth_mm < 1000
        session.annotate("trial_start", trial=trial, condition="near" if near else "far", target_deg=right_deg)
        target_mm = depth_mm * np.array([np.tan(np.radians(right_deg)), 0.0, 1.0])
        for share in (0.0, 0.3, 0.7, 1.0, 1.0):
            diameter_mm = centre.pupil_diameter_mm + share * (0.4 if near else 0.1)
            session.hold(0.2, centre._replace(target_headset_mm=target_mm, pupil_diameter_mm=diameter_mm))
        session.annotate("trial_end", trial=trial)


def _scene(session: Session) -> None:
    """The head rests, and a ball of 3° stands at each trial's target."""
    balls = [
        SceneObject(
            f"{'near' if depth_mm < 1000 else 'far'} {'right' if right_deg > 0 else 'left'}",
            "sphere",
            [np.radians(3) * depth_mm / 1000] * 3,
            moving((np.tan(np.radians(right_deg)) * depth_mm / 1000, 1.6, depth_mm / 1000)),
        )
        for right_deg, depth_mm in TRIAL_TARGETS
    ]
    session.notifications += scene_messages(moving((0, 1.6, 0)), balls, START_S - 0.1, session.now_s + 0.1)


def _blink(session: Session) -> None:
    session.hold(0.15, session.moment._replace(lid_closure=1.0))
    session.hold(0.3)
