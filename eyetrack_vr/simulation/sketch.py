"""The outlines of an eye in the image: optics for pupil, iris and glints, and plain curves for lids and lashes."""

from typing import NamedTuple

import numpy as np

from eyetrack_vr.arrays import Array, stack
from eyetrack_vr.optics.camera import Camera
from eyetrack_vr.optics.ellipse import fit_outlines
from eyetrack_vr.optics.eye import Anatomy, Pose
from eyetrack_vr.optics.forward import EyeView, image_eye, unit_circle
from eyetrack_vr.optics.rig import Rig

LID_POINTS = 25
LIMBUS_DEPTH_MM = 2.6


class Sketch(NamedTuple):
    """Upright pixels. Every field whose name ends in `_px` holds points along its last axis."""

    pupil_px: Array
    limbus_px: Array
    glints_px: Array
    upper_lid_px: Array
    lower_lid_px: Array
    crease_px: Array
    upper_lashes_px: Array
    lower_lashes_px: Array
    glint_margin_mm: Array  # inside the limbus, or negative on the sclera
    openness: float

    def moved(self, scale: float, shift_px: Array) -> "Sketch":
        return self._replace(
            **{name: value * scale + shift_px for name, value in self._asdict().items() if name.endswith("_px")}
        )

    def with_lid_raised(self, by_px: float) -> "Sketch":
        """The corners of the eye stay where they are."""
        arch = 1 - np.linspace(-1, 1, LID_POINTS) ** 2
        return self._replace(
            upper_lid_px=self.upper_lid_px - stack(0.0, by_px * arch),
            upper_lashes_px=self.upper_lashes_px - np.array([0, by_px]),
            openness=min(self.openness + by_px / self.iris_diameter_px(), 1.0),
        )

    def iris_diameter_px(self) -> float:
        _, _, xx, xy, yy = fit_outlines(self.limbus_px)
        return float(xx + yy + np.hypot(xx - yy, 2 * xy))


def sketch_eye(
    rng: np.random.Generator, rig: Rig, camera: Camera, anatomy: Anatomy, pose: Pose, *, lid_closure: float, wild: bool
) -> Sketch:
    """`rng` shapes the face, so the same seed gives the same person. `wild` goes beyond ordinary faces."""
    image = image_eye(rig, camera, anatomy, pose, outline_points=16)
    limbus_mm = unit_circle(16) * anatomy.limbus_radius_mm - np.array([0, 0, LIMBUS_DEPTH_MM])

    def project(points_head_mm: Array) -> Array:
        offsets_mm = points_head_mm + pose.rotation_centre_mm - rig.camera_mm
        return camera.project(offsets_mm @ rig.lens_from_upright_camera)

    across = np.linspace(-1, 1, LID_POINTS)
    x_mm = across * rng.uniform(10.5, 14.5)
    corners_mm = rng.normal(0.5, 0.6) + across * rng.normal(0, 1.0)
    arch = (1 - across**2) ** rng.uniform(0.7, 1.1) * (1 + rng.normal(0, 0.15) * across)
    gaze_down_mm = 10 * pose.optical_axis[1]
    lower_mm = corners_mm + arch * (rng.uniform(3.2 if wild else 5.0, 7.0) + 0.45 * gaze_down_mm)
    open_mm = corners_mm - arch * (rng.uniform(2.0 if wild else 4.2, 6.8) - 0.8 * gaze_down_mm)
    globe_mm = anatomy.rotation_depth_mm + rng.uniform(-0.5, 0.4)

    def lid(y_mm: Array) -> Array:
        return stack(x_mm, y_mm, np.sqrt(np.maximum(globe_mm**2 - (0.8 * x_mm) ** 2 - y_mm**2, 4.0)))

    # The lower lid stands proud of the globe, and so hides much of the iris from a camera below it.
    lower = lid(lower_mm) + stack(0.0, 0.0, arch * rng.uniform(0, 3.0 if wild else 1.5))
    upper = lid(open_mm) + (lower - lid(open_mm)) * lid_closure
    droop = rng.uniform(-0.8, 0.9 if wild else -0.1) + 1.2 * lid_closure
    # A thick lid carries its lashes well in front of its edge, so that a camera below sees bare skin between them.
    lash_line = upper + stack(0.0, 0.0, arch * 2.5 * rng.random() ** 2) if wild else upper
    return Sketch(
        pupil_px=image.pupil_outline_px,
        limbus_px=EyeView(rig, camera, anatomy, pose).project(limbus_mm),
        glints_px=image.glints_px,
        upper_lid_px=project(upper),
        lower_lid_px=project(lower),
        crease_px=project(lid(open_mm) * [1.1, 1, 1] + [0, -rng.uniform(1.5, 5), 1]),
        upper_lashes_px=project(
            _lashes(rng, lash_line, int(rng.integers(25, 110)), rng.uniform(3, 8), droop, curl=-0.6)
        ),
        lower_lashes_px=project(_lashes(rng, lower, int(rng.integers(5, 45)), rng.uniform(1.5, 4.5), 0.7, curl=0.4)),
        glint_margin_mm=anatomy.limbus_radius_mm - rng.uniform(-0.1, 0.5) * wild - image.glint_radius_mm,
        openness=float(np.clip((lower - upper)[:, 1].max() / (2 * anatomy.limbus_radius_mm), 0, 1)),
    )


def _lashes(rng: np.random.Generator, lid_mm: Array, count: int, length_mm: float, droop: float, curl: float) -> Array:
    place = rng.uniform(0.1, 0.97, count)
    roots_mm = stack(*(np.interp(place, np.linspace(0, 1, LID_POINTS), axis) for axis in lid_mm.T))
    roots_mm += np.array([0, np.sign(curl) * 0.4, rng.uniform(0.3, 1.5)]) + rng.normal(0, 0.15, (count, 3))
    sideways = (place - 0.4) * rng.uniform(0.3, 1.6) + rng.normal(0, rng.uniform(0.05, 0.3), count)
    heading = stack(sideways, droop + rng.normal(0, 0.15, count), 0.7)
    bend = stack(rng.normal(0, 0.15, count), curl * rng.uniform(0.2, 1.2), -0.2)
    along = np.linspace(0, 1, 5)[:, None]
    lengths_mm = length_mm * rng.uniform(0.4, 1.0, (count, 1, 1))
    lashes_mm: Array = roots_mm[:, None] + lengths_mm * (heading[:, None] * along + bend[:, None] * along**2)
    return lashes_mm
