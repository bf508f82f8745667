"""Where targets are shown: (n, 3) arrays in the headset frame (mm, y down), in the order of showing."""

from typing import Sequence

import numpy as np

from eyetrack_vr.arrays import Array, stack
from eyetrack_vr.simulation.wearer import Moment

VOLUME_PLANES_MM = (2750.0, 2250.0, 1750.0, 1250.0, 750.0)
SLIPPAGE_STAGE_S = 10.0


def hmd_eyes_targets_mm() -> Array:
    """hmd-eyes' default 18: the centre and five points of three circles, changing circle at every step."""
    depth_mm, radius_mm = np.array([600.0, 1000.0, 2000.0]), np.array([180.0, 240.0, 420.0])
    around = np.append(0, np.exp(2j * np.pi * np.arange(5) / 5))[:, None] * radius_mm
    return stack(around.real, -around.imag, depth_mm).reshape(-1, 3)


def grid_targets_mm(half_angle_deg: float, distance_mm: float = 1000.0) -> Array:
    """Three by three on a plane, in reading order."""
    steps = np.tan(np.radians(half_angle_deg)) * np.array([-1.0, 0.0, 1.0])
    return _planes_mm(steps, steps, [distance_mm])


def thesis_calibration_targets_mm() -> Array:
    """The nine of Chugh (2020), chapter 3: 5 degrees either way, at 1 m."""
    return grid_targets_mm(5.0)


def thesis_test_targets_mm(half_angle_deg: float) -> Array:
    """Chugh (2020), chapter 6: nine at 1 m and nine at 2 m. The thesis tests at 10 and at 15 degrees."""
    return np.concatenate([grid_targets_mm(half_angle_deg, distance_mm) for distance_mm in (1000.0, 2000.0)])


def slippage_moment(time_s: float, *, amplitude_mm: float = 5.0, distance_mm: float = 1000.0) -> Moment:
    """Chugh (2020), section 6.4: 10 s at rest, then the headset swings at 1 Hz, 10 s vertically and 10 s sideways.

    The target stands still in the world, as the head does, so in the headset frame the two move together.
    """
    stage = int(time_s // SLIPPAGE_STAGE_S)
    swing_mm = amplitude_mm * float(np.sin(2 * np.pi * time_s))
    slip_mm = (swing_mm if stage == 2 else 0.0, swing_mm if stage == 1 else 0.0, 0.0)
    return Moment(np.array([0.0, 0.0, distance_mm]) + slip_mm, slip_mm=slip_mm)


def volume_training_targets_mm(*, half_width_deg: float = 20.0, half_height_deg: float = 12.0) -> Array:
    """Elmadjian et al. (2018), section 4.2: 5 x 4 on each of five planes, at the same angles on all of them.

    The paper gives no angles, so the defaults are ours.
    """
    right, down = np.tan(np.radians([half_width_deg, half_height_deg]))
    return _planes_mm(np.linspace(-right, right, 5), np.linspace(-down, down, 4), VOLUME_PLANES_MM)


def volume_test_targets_mm(*, half_width_deg: float = 20.0, half_height_deg: float = 12.0) -> Array:
    """The paper's inner 4 x 3 on each plane: here the middle of every cell of the training grid."""
    training_mm = volume_training_targets_mm(half_width_deg=half_width_deg, half_height_deg=half_height_deg)
    grids_mm = training_mm.reshape(-1, 4, 5, 3)
    middles_mm: Array = (grids_mm[:, :-1, :-1] + grids_mm[:, 1:, 1:]) / 2
    return middles_mm.reshape(-1, 3)


def _planes_mm(slopes_x: Array, slopes_y: Array, depths_mm: Sequence[float]) -> Array:
    rays = stack(slopes_x, slopes_y[:, None], 1.0).reshape(-1, 3)
    return np.concatenate([rays * depth_mm for depth_mm in depths_mm])
