"""Pictures as plain data, for the plugins to paint."""

import math
import textwrap
from functools import lru_cache
from typing import List, NamedTuple, Sequence, Tuple, Union

Colour = Tuple[float, float, float, float]
Point = Sequence[float]

WHITE, GREY, SHADE = (1.0, 1.0, 1.0, 1.0), (1.0, 1.0, 1.0, 0.35), (0.0, 0.0, 0.0, 0.7)
BLACK, SLATE = (0.0, 0.0, 0.0, 1.0), (0.16, 0.17, 0.2, 1.0)
# Okabe and Ito's palette, which colour-blind people can tell apart.
ORANGE, SKY, GREEN = (0.9, 0.62, 0.0, 1.0), (0.34, 0.71, 0.91, 1.0), (0.0, 0.75, 0.55, 1.0)
YELLOW, PURPLE, RED = (0.94, 0.89, 0.26, 1.0), (0.8, 0.47, 0.65, 1.0), (1.0, 0.42, 0.1, 1.0)
LED_COLOURS = (ORANGE, SKY, GREEN, YELLOW, PURPLE)


class Line(NamedTuple):
    points: Sequence[Point]
    colour: Colour


class Dots(NamedTuple):
    points: Sequence[Point]
    colour: Colour
    size: float


class Box(NamedTuple):
    corner: Point
    size: Point
    colour: Colour


class Text(NamedTuple):
    corner: Point
    words: str
    colour: Colour = WHITE
    size: float = 17
    width: float = math.inf  # wider text is set smaller


Drawing = List[Union[Line, Dots, Box, Text]]
Note = Tuple[str, Colour]
LINE_HEIGHT, LETTER_WIDTH, MARGIN = 19, 6.6, 8
MAX_NOTE_LETTERS = 600


def notes_box(notes: Sequence[Note], corner: Point, width: float) -> Tuple[Drawing, float]:
    """Wrapped lines on a dark ground, and where it ends."""
    letters = max(int((width - 2 * MARGIN) / LETTER_WIDTH), 10)
    lines = [(line, colour) for words, colour in notes for line in _wrapped(words, letters)]
    x, y = corner
    height = len(lines) * LINE_HEIGHT + 2 * MARGIN if lines else 0
    drawing: Drawing = [Box(corner, (width, height), SHADE)]
    drawing += [Text((x + MARGIN, y + MARGIN + row * LINE_HEIGHT), *line) for row, line in enumerate(lines)]
    return drawing, y + height


@lru_cache(maxsize=64)  # the windows draw the same notes 60 times a second
def _wrapped(words: str, letters: int) -> Sequence[str]:
    return textwrap.wrap(words[:MAX_NOTE_LETTERS], letters)
