"""Chooses the rig that a calibration starts from: a known one that the lights fit, or else one made from the lights."""

import cmath
import itertools
import math
from typing import NamedTuple, Optional, Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from eyetrack_vr.arrays import Array, dot, stack, unit
from eyetrack_vr.calibration.camera_search import CameraGuess, search_camera
from eyetrack_vr.calibration.fixations import Fixations
from eyetrack_vr.calibration.model import EyeModel, provisional_model
from eyetrack_vr.calibration.unknowns import RigPrior
from eyetrack_vr.features.known_ring import design_pattern
from eyetrack_vr.features.pattern import MISSING, as_complex, best_match, near
from eyetrack_vr.features.pattern_learning import LearntPattern, learn_pattern
from eyetrack_vr.optics import spherical
from eyetrack_vr.optics.camera import Camera
from eyetrack_vr.optics.eye import Anatomy, fixate, point_on_optical_axis_mm, resting_pose
from eyetrack_vr.optics.forward import CENTRE, GLINTS, image_eye
from eyetrack_vr.optics.mounting import mounting_of
from eyetrack_vr.optics.rig import MAX_LEDS, Rig

SAME_RING_SD = 0.085  # shares of the pattern's radius; LEDs that are 2 mm off
LOG_FOCAL_SD, ROLL_SD_RAD = 0.25, 0.15  # of the camera's search
OTHER_LED_CHANCE_SHARE = 0.8  # of a known ring's own; a steady streak looks less like a glint than they do
GHOST_ANGLE_RAD = 0.45  # round the lens; a ghost lies about on the spoke of its LED
GHOST_RING_RADII = 1.2  # ghosts and streaks lie further out; a sure light within this is an LED that the rig lacks
SNAP_RAD = 0.26  # a camera that is turned by about 0° or 180° from a known one is taken to be just so
RING_RADIUS_MM, OFF_RING_SD_MM = (14.0, 45.0), 2.5
# Standard deviations for LEDs that nobody knows. Those of a headset lie about in the plane of its lens.
HEADSET_LED_SD_MM, OTHER_LED_SD_MM = (8.0, 8.0, 2.0), (10.0, 10.0, 10.0)
HEADSET_CAMERA_SD_MM, OTHER_CAMERA_SD_MM, UNKNOWN_ANGLE_SD_DEG = 2.5, 8.0, 12.0


class Start(NamedTuple):
    model: EyeModel
    prior: RigPrior
    vectors_px: Array  # one `EyeImage.vector_px` for each fixation, NaN where a glint was mostly missing
    known: Optional[RigPrior]  # the one that the lights fitted


def find_start(fixations: Fixations, screen_points_mm: Array, known: Sequence[RigPrior]) -> Start:
    """The last of `known` is the design, whose camera is assumed where the pupil's shape does not speak against it."""
    pattern = learn_pattern(fixations.views, fixations.px_per_mm)
    best, most_leds = None, 0
    for prior in known:
        guess = search_camera(prior.rig, screen_points_mm, fixations.pupils_px, pattern.middles)
        start = _start_from_known(prior, guess, pattern, fixations) if guess.as_designed else None
        leds = int(np.isfinite(start.vectors_px[:, GLINTS]).any(axis=0).sum()) if start else 0
        if leds > most_leds:
            best, most_leds = start, leds
    return best or _start_from_lights(guess, pattern, fixations, screen_points_mm)


def _start_from_known(
    prior: RigPrior, guess: CameraGuess, pattern: LearntPattern, fixations: Fixations
) -> Optional[Start]:
    rig = guess.rig
    if not len(rig.leds_mm) or not len(pattern.places):
        return None
    design = design_pattern(rig)
    radius_px, leds = guess.focal_px * design.radius_rad, len(rig.leds_mm)
    anywhere = near(0, 2 * radius_px, 1, LOG_FOCAL_SD, ROLL_SD_RAD)
    match = best_match(radius_px * design.glints, pattern.places, pattern.chances, SAME_RING_SD * radius_px, anywhere)
    if match is None or match.found < min(leds, max(3, math.ceil(0.6 * leds))):
        return None
    matched = match.light_of_led[match.light_of_led != MISSING]
    if np.count_nonzero(pattern.likely()[matched]) < min(leds, 3):
        return None
    sure = pattern.chances > OTHER_LED_CHANCE_SHARE * np.median(pattern.chances[matched])
    radii = design.ring_radii((pattern.places - match.middle) / (match.scale * radius_px) + 1e-9)
    unexplained, on_ring = pattern.likely(), radii < GHOST_RING_RADII
    unexplained[matched] = False
    # The add-ons have ghosts and streaks. With a camera that sits otherwise, such lights are likelier to be LEDs.
    usual = mounting_of(rig).is_usual
    ghosts = 2 * max(match.found - 3, 0) * usual
    if (unexplained & on_ring & (sure | (not usual))).any() or np.count_nonzero(unexplained & sure) > ghosts:
        return None
    rig = _snapped(rig.rolled(cmath.phase(match.scale)), prior.rig)
    points = np.c_[pattern.points, np.full(len(pattern.points), np.nan)][:, match.light_of_led]
    vectors_px = _vectors_px(fixations, points)
    model = provisional_model(rig, fixations.example, vectors_px, guess.focal_px)
    return Start(model, prior._replace(rig=rig), vectors_px, prior)


def _snapped(rig: Rig, known: Rig) -> Rig:
    if rig.mirrored != known.mirrored:
        return rig
    cos, sin, _ = known.lens_from_upright_camera[:, 0] @ rig.lens_from_upright_camera
    return known.rolled(math.pi * (cos < 0)) if abs(sin) < math.sin(SNAP_RAD) else rig


def _start_from_lights(
    guess: CameraGuess, pattern: LearntPattern, fixations: Fixations, screen_points_mm: Array
) -> Start:
    likely = np.flatnonzero(pattern.likely())[:MAX_LEDS]
    camera = Camera(fixations.example.size_px, guess.focal_px)
    rig = guess.rig.without_leds()
    poses = fixate(Anatomy(), resting_pose(rig.typical_cornea_centre_mm), screen_points_mm)
    for _ in range(2):  # aims the camera so that an eye in the typical place appears where this one does
        due_px = image_eye(rig, camera, Anatomy(), poses).vector_px()[:, CENTRE]
        due, seen = (
            spherical.rays_lens(rig, camera, np.median(at, axis=0)) for at in (due_px, fixations.pupils_px[:, CENTRE])
        )
        rig = rig._replace(
            lens_from_upright_camera=Rotation.from_rotvec(np.cross(seen, due)).as_matrix()
            @ rig.lens_from_upright_camera
        )

    glints = pattern.points[:, likely] + (as_complex(due_px) - as_complex(fixations.pupils_px[:, CENTRE]))[:, None]
    corneas_mm = point_on_optical_axis_mm(Anatomy(), poses, spherical.RADIUS_MM)[:, None]
    surface_mm, towards = spherical.reflected_rays(rig, camera, corneas_mm, stack(glints.real, glints.imag))
    if guess.as_designed:
        reach_mm = -surface_mm[..., 2] / np.maximum(towards[..., 2], 0.4)
    else:
        reach_mm = np.sqrt(dot(rig.camera_mm - surface_mm, rig.camera_mm - surface_mm))
    leds_mm = np.nanmedian(surface_mm + reach_mm[..., None] * unit(towards), axis=0) if len(likely) else rig.leds_mm
    kept = _on_one_ring(leds_mm, pattern.chances[likely]) if guess.as_designed else np.arange(len(leds_mm))
    order = kept[_numbering(leds_mm[kept])]
    rig, vectors_px = rig._replace(leds_mm=leds_mm[order]), _vectors_px(fixations, pattern.points[:, likely[order]])
    model = provisional_model(rig, fixations.example, vectors_px[:, : GLINTS.start], guess.focal_px)
    model = model._replace(
        camera=camera, rotation_centre_mm=resting_pose(rig.typical_cornea_centre_mm).rotation_centre_mm
    )
    camera_sd_mm, led_sd_mm = (
        (HEADSET_CAMERA_SD_MM, HEADSET_LED_SD_MM) if guess.as_designed else (OTHER_CAMERA_SD_MM, OTHER_LED_SD_MM)
    )
    return Start(model, RigPrior(rig, camera_sd_mm, UNKNOWN_ANGLE_SD_DEG, led_sd_mm), vectors_px, None)


def _on_one_ring(leds_mm: Array, chances: Array) -> Array:
    """Returns the indices of the lights on the likeliest ring, without its ghosts; or of all, if there is no ring."""
    places, every = as_complex(leds_mm), np.arange(len(leds_mm))
    if len(places) <= 4:
        return every
    a, b, c = places[np.array(list(itertools.combinations(every, 3))).T]
    ratio = (c - a) / (b - a)
    centres = a + (b - a) * (ratio - abs(ratio) ** 2) / (2j * ratio.imag)  # of the circle through each three
    radii_mm = abs(a - centres)
    off_sds = np.nan_to_num(abs(places - centres[:, None]) - radii_mm[:, None], nan=np.inf) / OFF_RING_SD_MM
    support = np.exp(-0.5 * off_sds**2) @ chances * (radii_mm > RING_RADIUS_MM[0]) * (radii_mm < RING_RADIUS_MM[1])
    on_ring = off_sds[support.argmax()] < 2.5
    if support.max() == 0 or on_ring.sum() < 4:
        return every
    sure = chances > OTHER_LED_CHANCE_SHARE * np.median(chances[on_ring])
    alone = abs(np.angle(places[:, None] / places[on_ring])).min(axis=1) > GHOST_ANGLE_RAD
    return np.flatnonzero(on_ring | (sure & alone & (off_sds[support.argmax()] < 5)))


def _numbering(leds_mm: Array) -> Array:
    """As on the add-on: LED 0 is the nearest to the top, and the others follow by way of the nose."""
    from_top_rad = np.arctan2(-leds_mm[:, 0], -leds_mm[:, 1])
    first_rad = from_top_rad[abs(from_top_rad).argmin()] if len(leds_mm) else 0.0
    return np.argsort((from_top_rad - first_rad) % (2 * np.pi))


def _vectors_px(fixations: Fixations, points: Array) -> Array:
    glints_px = np.where(np.isfinite(points)[..., None], stack(points.real, points.imag), np.nan)
    return np.concatenate([fixations.pupils_px, glints_px.reshape(len(points), 2 * points.shape[1])], axis=1)
