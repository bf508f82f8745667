"""One pass of the network over a window of the frame, read back into raw pixels."""

import math
from typing import NamedTuple, Tuple

import cv2
import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.features.maps import CROP_IRIS_PX, CROP_PX, TYPICAL_PUPIL_RADIUS_PX, Map
from eyetrack_vr.features.network import Network
from eyetrack_vr.optics.forward import unit_circle

CONTRAST_RAMP = (1.5, 3.0)  # standard deviation of grey levels
MAX_STRETCH = 0.55
HALF_CONFIDENCE_ERROR_PX, HALF_CONFIDENCE_APART_PX = 1.5, 2.5  # in the network's pixels
# Shares of the pupil that show, at which confidence leaves 0 and reaches 1.
AREA_RAMP, OUTLINE_RAMP, IN_FRAME_RAMP = (0.35, 0.72), (0.44, 0.64), (0.7, 0.9)
OUTLINE_POINTS = 64
OUTLINE = np.roll(unit_circle(OUTLINE_POINTS) + [0, 0, 1], 1, axis=1).T.astype(np.float32)  # 1, cosine and sine


class Window(NamedTuple):
    """A part of the raw frame, which may reach past its edges, and the size at which the network sees it."""

    left_px: int
    top_px: int
    width_px: int
    height_px: int
    input_size_px: Tuple[int, int] = (CROP_PX, CROP_PX)

    def cut(self, gray: Array) -> Array:
        left, top, right, bottom = self.left_px, self.top_px, self.left_px + self.width_px, self.top_px + self.height_px
        inside = gray[max(top, 0) : bottom, max(left, 0) : right]
        if inside.shape == (self.height_px, self.width_px):
            return inside
        margins = (max(reach, 0) for reach in (-top, bottom - gray.shape[0], -left, right - gray.shape[1]))
        return cv2.copyMakeBorder(
            inside, next(margins), next(margins), next(margins), next(margins), cv2.BORDER_REPLICATE
        )


def window_around(x_px: float, y_px: float, iris_px: float) -> Window:
    side_px = round(iris_px * CROP_PX / CROP_IRIS_PX)
    return Window(round(x_px - side_px / 2), round(y_px - side_px / 2), side_px, side_px)


class NetworkPrediction:
    """What the network says of one window. Positions are raw pixels from the window's corner."""

    def __init__(self, network: Network, gray: Array, window: Window, signs: Tuple[int, int]) -> None:
        """The network sees the window flipped along each axis whose sign is -1."""
        self.window, self.pixels = window, window.cut(gray)
        self._signs = sign_x, sign_y = signs
        small = _shrink(self.pixels, window.input_size_px)
        self.contrast = float(cv2.meanStdDev(small)[1][0, 0])
        self._maps = network.maps(small[::sign_y, ::sign_x].astype(np.float32))
        _, rows, columns = self._maps.shape
        self.zoom = window.width_px / window.input_size_px[0]  # raw pixels in one of the network's
        self._step_px = (sign_x * window.width_px / columns, sign_y * window.height_px / rows)
        self._origin_px = (
            (window.width_px - 1 - self._step_px[0] * (columns - 1)) / 2,
            (window.height_px - 1 - self._step_px[1] * (rows - 1)) / 2,
        )

        odds = np.exp(np.minimum(self._maps[Map.PUPIL], 60))
        row, column = divmod(int(odds.argmax()), columns)
        pupil_chance = float(odds[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2].sum() / (1 + odds.sum()))
        # The network's input is standardised, so in a black or white frame it would make eyes of the noise.
        pupil_chance *= ramp(self.contrast, CONTRAST_RAMP)

        cell = self._maps[: Map.OPENING, row, column].tolist()
        self.x_px, self.y_px = self._to_px(column + cell[Map.OFFSET_X], row + cell[Map.OFFSET_Y])
        radius_px = TYPICAL_PUPIL_RADIUS_PX * self.zoom * math.exp(_clamp(cell[Map.LOG_RADIUS], -2.0, 1.5))
        axial = _clamp(cell[Map.STRETCH_AXIAL], -MAX_STRETCH, MAX_STRETCH)
        oblique = _clamp(cell[Map.STRETCH_OBLIQUE], -MAX_STRETCH, MAX_STRETCH) * sign_x * sign_y
        self.shape_px = (radius_px * (1 + axial), radius_px * oblique, radius_px * (1 - axial))
        self.iris_px = CROP_IRIS_PX * self.zoom * math.exp(_clamp(cell[Map.LOG_IRIS], -1.5, 1.0))
        self.openness = _clamp(cell[Map.OPENNESS], 0.0, 1.0) * pupil_chance
        self.up = (cell[Map.UP_X] * sign_x, cell[Map.UP_Y] * sign_y)
        error_px = math.exp(_clamp(cell[Map.LOG_ERROR], -4.0, 4.0))
        self.error_px, self.pupil_chance = error_px * self.zoom, pupil_chance
        self.outline_between_lids = self._outline_between_lids()
        between_lids = int(np.count_nonzero(self.outline_between_lids > 0)) / OUTLINE_POINTS
        self.is_uncovered = between_lids == 1
        shown = min(
            ramp(cell[Map.VISIBLE], AREA_RAMP),
            ramp(between_lids, OUTLINE_RAMP),
            ramp(self._outline_in_frame(gray.shape), IN_FRAME_RAMP),
        )
        self.confidence = min(pupil_chance, 1.0) * shown / (1 + (error_px / HALF_CONFIDENCE_ERROR_PX) ** 3)

    def weigh_against(self, other: "NetworkPrediction") -> None:
        """Takes in a second prediction of the same window. An imagined pupil is seldom imagined twice alike."""
        apart_px = math.hypot(self.x_px - other.x_px, self.y_px - other.y_px) / self.zoom
        self.confidence = math.sqrt(self.confidence * other.confidence) / (
            1 + (apart_px / HALF_CONFIDENCE_APART_PX) ** 3
        )

    def next_window(self, iris_px: float, frame_shape: Tuple[int, ...]) -> Window:
        x_px = _clamp(self.window.left_px + self.x_px, 0, frame_shape[1] - 1)
        return window_around(x_px, _clamp(self.window.top_px + self.y_px, 0, frame_shape[0] - 1), iris_px)

    def _outline_between_lids(self) -> Array:
        """A logit for each point of OUTLINE."""
        (xx, xy, yy), (step_x, step_y) = self.shape_px, self._step_px
        to_columns = [(self.x_px - self._origin_px[0]) / step_x, xx / step_x, xy / step_x]
        to_rows = [(self.y_px - self._origin_px[1]) / step_y, xy / step_y, yy / step_y]
        columns, rows = (np.array([to_columns, to_rows], np.float32) @ OUTLINE)[:, None]
        logits: Array = cv2.remap(
            self._maps[Map.OPENING], columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )[0]
        return logits

    def _outline_in_frame(self, frame_shape: Tuple[int, ...]) -> float:
        """Its share. Past the frame's edge the network sees smeared pixels, and takes them for more pupil."""
        (xx, xy, yy), x_px, y_px = self.shape_px, self.window.left_px + self.x_px, self.window.top_px + self.y_px
        if min(x_px, y_px, frame_shape[1] - x_px, frame_shape[0] - y_px) > xx + yy:
            return 1.0
        outline_px = OUTLINE.T @ np.array([[x_px, y_px], [xx, xy], [xy, yy]])
        return float(((outline_px >= 0) & (outline_px < frame_shape[::-1])).all(axis=1).mean())

    def glint_chances(self) -> Array:
        """Returns the map of glints over the window, in raw orientation."""
        _, rows, columns = self._maps.shape
        logits = self._maps[Map.GLINTS :].reshape(2, 2, rows, columns).transpose(2, 0, 3, 1).reshape(2 * rows, -1)
        chances: Array = 0.5 + 0.5 * np.tanh(logits[:: self._signs[1], :: self._signs[0]] / 2)
        return chances

    def _to_px(self, column: float, row: float) -> Tuple[float, float]:
        return self._origin_px[0] + column * self._step_px[0], self._origin_px[1] + row * self._step_px[1]


def _shrink(image: Array, size_px: Tuple[int, int]) -> Array:
    """Area averaging keeps small glints, but OpenCV is quick at it only when it halves."""
    if image.shape[1] < 1.3 * size_px[0]:
        return cv2.resize(image, size_px)
    return cv2.resize(cv2.resize(image, (2 * size_px[0], 2 * size_px[1])), size_px, interpolation=cv2.INTER_AREA)


def ramp(value: float, ends: Tuple[float, float]) -> float:
    return _clamp(float(value - ends[0]) / (ends[1] - ends[0]), 0.0, 1.0)


def _clamp(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value
