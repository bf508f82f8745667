"""Eye movements in time, with saccades on the main sequence."""

from typing import NamedTuple, Sequence

import numpy as np

from eyetrack_vr.arrays import Array


class Saccade(NamedTuple):
    """A movement of minimum jerk, which takes 21 ms and 2.2 ms for each degree."""

    onset_s: float
    right_deg: float
    up_deg: float

    @property
    def amplitude_deg(self) -> float:
        return float(np.hypot(self.right_deg, self.up_deg))

    @property
    def duration_s(self) -> float:
        return 0.021 + 0.0022 * self.amplitude_deg

    @property
    def peak_velocity_deg_s(self) -> float:
        return 1.875 * self.amplitude_deg / self.duration_s


def angles_deg(times_s: Array, saccades: Sequence[Saccade]) -> Array:
    """Returns how far right and up the eye has turned by each time."""
    angles = np.zeros((len(times_s), 2))
    for saccade in saccades:
        share = np.clip((times_s - saccade.onset_s) / saccade.duration_s, 0, 1)
        angles += np.outer(share**3 * (10 - 15 * share + 6 * share**2), saccade[1:])
    return angles


def directions_headset(angles: Array) -> Array:
    """Returns unit vectors with x right and y down, from Fick angles in degrees rightwards and upwards."""
    right, up = np.radians(angles).T
    return np.column_stack([np.cos(up) * np.sin(right), -np.sin(up), np.cos(up) * np.cos(right)])
