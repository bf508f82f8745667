"""What an eye window shows."""

import math
from typing import List

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.capture.drawing import GREEN, GREY, LED_COLOURS, RED, WHITE, YELLOW, Colour, Drawing, Line, Note
from eyetrack_vr.capture.fit_guidance import GOOD_FIT
from eyetrack_vr.features.types import USABLE_CONFIDENCE, EyeFeatures
from eyetrack_vr.optics.mounting import OTHER_UNIT
from eyetrack_vr.protocol import Received

_CIRCLE = np.exp(2j * np.pi * np.linspace(0, 1, 33))


def features_drawing(features: EyeFeatures) -> Drawing:
    """In the frame's own pixels, counted from its corner."""
    drawing: Drawing = []
    if features.pupil:
        x_px, y_px, major_px, minor_px, angle_rad = features.pupil
        outline_px = (major_px * _CIRCLE.real + 1j * minor_px * _CIRCLE.imag) / 2 * np.exp(1j * angle_rad)
        drawing.append(
            _ring(outline_px + complex(x_px, y_px), WHITE if features.confidence >= USABLE_CONFIDENCE else GREY)
        )
    for led, (x_px, y_px) in enumerate(features.glints_px.tolist()):
        if not math.isnan(x_px):
            ring_px = complex(x_px, y_px) + _CIRCLE[::2] * features.size_px[0] / 70
            drawing.append(_ring(ring_px, LED_COLOURS[led % len(LED_COLOURS)]))
    return drawing


def _ring(points_px: Array, colour: Colour) -> Line:
    return Line([(point.real + 0.5, point.imag + 0.5) for point in points_px.tolist()], colour)


def eye_notes(report: Received) -> List[Note]:
    """From an eye's status notification."""
    notes = [(report["problem"], RED)] if report["problem"] else []
    if report["running"]:
        figures = "{rate_hz:.0f} Hz, delay {delay_ms:.1f} ms, {skipped_frames} frames skipped".format_map(report)
        notes.append((f"eyetrack_vr on {report['provider'].upper()}: {figures}", WHITE))
        if report.get("mounting"):
            notes.append((_mounting_text(report["mounting"]), WHITE))
        notes += [(advice, GREEN if advice == GOOD_FIT else YELLOW) for advice in report["advice"]]
    return notes


def _mounting_text(mounting: Received) -> str:
    if mounting["unit"] != OTHER_UNIT:
        return str(mounting["unit"])
    camera = f"camera rolled by {mounting['roll_deg']:.0f} deg" + " and mirrored" * mounting["mirrored"]
    return f"{mounting['leds']} LEDs, {camera}; slip tracking: {mounting['slip_tracking']}"
