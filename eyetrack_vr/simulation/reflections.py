"""Paints what shines: true glints, their ghosts and streaks, wet lid margins, and the glare of glasses."""

import numpy as np

from eyetrack_vr.arrays import Array, unit
from eyetrack_vr.simulation import paint
from eyetrack_vr.simulation.sketch import LID_POINTS, Sketch

GHOSTED_LED = 1  # the headset's lens throws this LED at the eye a second and third time


def paint_glints(rng: np.random.Generator, shine: Array, sketch: Sketch, lit: Array, mm_px: float, wild: bool) -> None:
    """`rng` is drawn from the same number of times in every pose, so that a person's ghosts stay put."""
    middle_px, ring = sketch.glints_px.sum(axis=0) / max(len(lit), 1), len(lit) > 2
    radius_px = (0.06 + (0.2 * rng.random() ** 1.6 if wild else 0.1 * rng.random())) * mm_px
    peak = np.exp(rng.uniform(-1.1 if wild else 0, 1.25))
    for led, glint_px in enumerate(sketch.glints_px):
        own = np.random.default_rng(rng.integers(2**31))
        if not lit[led]:
            continue
        spoke_px = glint_px - middle_px
        own_radius_px, own_peak = radius_px * own.uniform(0.75, 1.25), peak * own.uniform(0.5, 1.3)
        ghost_px = glint_px
        for _ in range(
            own.integers(1, 3) * (own.random() < (0.7 if led == GHOSTED_LED and ring else 0.08 * wild * ring))
        ):
            ghost_px = ghost_px + spoke_px * own.uniform(0.25, 0.55) + own.normal(0, 0.25 * mm_px, 2)
            paint.add_spot(shine, ghost_px, own_radius_px * own.uniform(0.6, 1.2), own_peak * own.uniform(0.4, 1.2))
        outwards = unit(glint_px - sketch.limbus_px.mean(axis=0))
        margin_mm = sketch.glint_margin_mm[led]
        if margin_mm > 0:
            paint.add_spot(shine, glint_px, own_radius_px, own_peak)
        if own.random() < (0.9 if margin_mm <= 0 else 0.15 * wild * (margin_mm < 0.8)):
            # Past the limbus the surface is flatter and rough, so the reflection runs outwards and breaks up.
            start_mm = margin_mm + own.uniform(0.9, 2.5) if margin_mm > 0 else 2.5 * own.random() ** 5
            length_mm, stray_mm = own.uniform(0.4, 2.4), own.uniform(0.04, 0.2)
            for along in np.linspace(0, 1, own.integers(3, 9)):
                place_px = glint_px + (outwards * (start_mm + along * length_mm) + own.normal(0, stray_mm, 2)) * mm_px
                paint.add_spot(shine, place_px, own_radius_px * own.uniform(0.6, 1.6), own_peak * own.uniform(0.3, 1.2))


def paint_specks(rng: np.random.Generator, image: Array, sketch: Sketch, mm_px: float) -> None:
    for _ in range(rng.integers(0, 16)):
        lid_px = sketch.lower_lid_px if rng.random() < 0.8 else sketch.upper_lid_px
        index, along = rng.integers(LID_POINTS - 1), rng.random()
        place_px = lid_px[index] * along + lid_px[index + 1] * (1 - along) + rng.normal(0, 0.15 * mm_px, 2)
        paint.add_spot(image, place_px, rng.uniform(0.04, 0.16) * mm_px, rng.uniform(0.2, 2))


def paint_flecks(rng: np.random.Generator, shine: Array, sketch: Sketch, mm_px: float) -> None:
    """Pale patches of the iris and dust in the tear film, which are fainter than any glint."""
    for _ in range(rng.integers(1, 9)):
        place_px = sketch.limbus_px.mean(axis=0) + rng.normal(0, 3 * mm_px, 2)
        paint.add_spot(shine, place_px, rng.uniform(0.06, 0.3) * mm_px, rng.uniform(0.02, 0.12))


def paint_room(rng: np.random.Generator, shine: Array, sketch: Sketch, mm_px: float) -> None:
    """Broad, partly transparent reflections on the cornea, as from windows, screens and lenses."""
    for _ in range(rng.integers(1, 4)):
        corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * rng.uniform(0.3, 2.2, 2) + rng.normal(0, 0.4, (4, 2))
        mask = paint.polygon_mask(shine.shape, sketch.pupil_px.mean(axis=0) + (corners + rng.normal(0, 2, 2)) * mm_px)
        mottle = np.maximum(1 + rng.uniform(0, 0.6) * paint.smooth_noise(rng, shine.shape, 40), 0)
        shine += rng.uniform(0.15, 0.7) ** 2 * mottle * paint.blur(mask, rng.uniform(0.03, 0.5) * mm_px)


def paint_glasses(rng: np.random.Generator, image: Array, sketch: Sketch, mm_px: float) -> Array:
    """Returns the glare, so that the caller can tell what it hides."""
    glare = np.zeros_like(image)
    for _ in range(rng.integers(1, 6)):
        # Spectacles sit on the face, so their glare stays while the eye turns.
        place_px = (sketch.upper_lid_px[0] + sketch.upper_lid_px[-1]) / 2 + rng.normal(0, 6 * mm_px, 2)
        radius_px = rng.uniform(0.2, 1.3) * mm_px
        paint.add_spot(glare, place_px, radius_px, rng.uniform(0.3, 4))
        paint.add_spot(glare, place_px, 3 * radius_px, rng.uniform(0, 0.15))
    image += glare
    return glare


def add_false_glints(rng: np.random.Generator, image: Array, centre_px: Array, count: int, scale: float = 1.0) -> None:
    """The thesis's test (4.5, 4.14) on a float image of 0 to 255: discs of 1 to 5 px within 50 px of the pupil."""
    for _ in range(count):
        x_px, y_px = centre_px + rng.uniform(-50, 50, 2) * scale
        radius_px, level = rng.uniform(1, 5) * scale, min(rng.normal(200, 55), 255)
        left, top = max(int(x_px - radius_px) - 1, 0), max(int(y_px - radius_px) - 1, 0)
        patch = image[top : max(int(y_px + radius_px) + 3, 0), left : max(int(x_px + radius_px) + 3, 0)]
        rows, columns = np.ogrid[: patch.shape[0], : patch.shape[1]]
        cover = np.clip(radius_px + 0.5 - np.hypot(columns + left - x_px, rows + top - y_px), 0, 1)
        patch += np.maximum(level - patch, 0) * cover * min(2 * radius_px, 1)
