"""Text in Pupil's windows."""

import math
from contextlib import contextmanager
from typing import Iterator, Sequence, Tuple

import gl_utils
import glfw
from OpenGL import GL
from pyglui import ui
from pyglui.pyfontstash import fontstash

FONT_SIZE = 17


@contextmanager
def window_units() -> Iterator[Tuple[float, float, float]]:
    """Draw in the pixels of the window's picture area. Yields its size in units, and the pixels to a unit."""
    _, _, width_px, height_px = GL.glGetIntegerv(GL.GL_VIEWPORT)
    scale = gl_utils.get_content_scale(glfw.get_current_context())
    with gl_utils.Coord_System(0, width_px, height_px, 0):
        yield width_px / scale, height_px / scale, scale


class Lettering:
    def __init__(self) -> None:
        self._font = fontstash.Context()
        self._font.add_font("opensans", ui.get_opensans_font_path())
        self._font.set_align_string(v_align="left", h_align="top")  # pyglui has the two names the wrong way round

    def write(
        self, corner: Sequence[float], words: str, colour: Sequence[float], scale: float, size: float = FONT_SIZE
    ) -> None:
        self._font.set_size(size * scale)
        self._font.set_color_float(tuple(colour))
        self._font.draw_text(corner[0] * scale, corner[1] * scale, words)

    def fitting_size(self, words: str, size: float, width: float) -> float:
        """Returns the largest whole size, up to the given one, at which the words are no wider than that."""
        if math.isinf(width):
            return size
        self._font.set_size(size)
        return float(max(int(size * min(width / max(self._font.text_bounds(0, 0, words), 1), 1)), 2))
