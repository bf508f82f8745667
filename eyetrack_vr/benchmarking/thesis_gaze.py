"""The gaze model of Chugh 2020 (3.3), as a baseline: a known rig, and K, alpha and beta for each pair of LEDs."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import least_squares

from eyetrack_vr.arrays import Array, stack, unit
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.optics import spherical
from eyetrack_vr.optics.camera import Camera
from eyetrack_vr.optics.display import Display
from eyetrack_vr.optics.forward import CENTRE, GLINTS
from eyetrack_vr.optics.rig import Rig

TYPICAL_K_ALPHA_BETA = np.array([4.2, -5.0, -1.5])  # mm, degrees, degrees


class ThesisGazer:
    def __init__(
        self, rig: Rig, camera: Camera, display: Display, frames: Sequence[EyeFeatures], targets_headset_mm: Array
    ) -> None:
        """Calibrates on frames and the target of each."""
        self._rig, self._camera, self._display = rig, camera, display
        pupil_px, _, centres_mm = self._locate(frames)
        wanted = unit(targets_headset_mm - display.unity_eye_headset_mm)
        first = self._directions(pupil_px, centres_mm, TYPICAL_K_ALPHA_BETA[None])
        kept = np.isfinite(first[..., 0])
        for target_mm in np.unique(targets_headset_mm, axis=0):
            rows = (targets_headset_mm == target_mm).all(axis=1)
            gaze = np.ma.masked_invalid(first[rows, :, :2])
            kept[rows] &= (np.abs(gaze - gaze.mean(axis=0)) <= 2 * gaze.std(axis=0)).all(axis=-1).filled(False)

        def misses(parameters: Array, pair: int) -> Array:
            rows = kept[:, pair]
            return (
                self._directions(pupil_px[rows], centres_mm[rows, pair, None], parameters[None])[:, 0] - wanted[rows]
            ).ravel()

        self._parameters = np.full((kept.shape[1], 3), np.nan)
        for pair in np.flatnonzero(kept.sum(axis=0) >= 3):
            self._parameters[pair] = least_squares(misses, TYPICAL_K_ALPHA_BETA, args=(pair,)).x

    def directions_headset(self, frames: Sequence[EyeFeatures]) -> Array:
        """The mean over pairs; NaN where no pair shows."""
        pupil_px, glints_px, centres_mm = self._locate(frames)
        central = spherical.central_pairs(self._rig, self._camera, centres_mm, pupil_px, glints_px)
        total = np.nansum(self._directions(pupil_px, centres_mm, self._parameters) * central[..., None], axis=1)
        return unit(np.where(total[:, 2:] > 0, total, np.nan))

    def _locate(self, frames: Sequence[EyeFeatures]) -> tuple[Array, Array, Array]:
        vectors_px = np.array([frame.upright_vector_px() for frame in frames])
        glints_px = vectors_px[:, GLINTS].reshape(len(frames), -1, 2)
        return vectors_px[:, CENTRE], glints_px, spherical.cornea_centres_mm(self._rig, self._camera, glints_px)

    def _directions(self, pupil_px: Array, centres_mm: Array, parameters: Array) -> Array:
        x, y, z = np.moveaxis(
            spherical.optical_axes(self._rig, self._camera, centres_mm, pupil_px, parameters[:, 0]), -1, 0
        )
        pan_rad, tilt_rad = np.arctan2(x, z) + np.radians(parameters[:, 1]), np.arcsin(y) + np.radians(parameters[:, 2])
        axes = stack(np.cos(tilt_rad) * np.sin(pan_rad), np.sin(tilt_rad), np.cos(tilt_rad) * np.cos(pan_rad))
        return self._display.unity_direction_headset(centres_mm, axes)
