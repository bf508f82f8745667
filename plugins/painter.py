"""Paints a drawing with OpenGL."""

from OpenGL import GL
from pyglui.cygl import utils

from eyetrack_vr.capture.drawing import Box, Dots, Drawing, Text

from .lettering import Lettering


class Painter:
    """Needs a window."""

    def __init__(self) -> None:
        self._lettering = Lettering()

    def paint(self, drawing: Drawing, scale: float = 1.0) -> None:
        for shape in drawing:
            if isinstance(shape, Text):
                size = self._lettering.fitting_size(shape.words, shape.size, shape.width)
                corner = shape.corner[0], shape.corner[1] + (shape.size - size) / 2
                self._lettering.write(corner, shape.words, shape.colour, scale, size)
            elif isinstance(shape, Box):
                (x, y), (width, height) = shape.corner, shape.size
                GL.glColor4f(*shape.colour)
                GL.glRectf(x * scale, y * scale, (x + width) * scale, (y + height) * scale)
            elif shape.points:
                points, colour = [(x * scale, y * scale) for x, y in shape.points], utils.RGBA(*shape.colour)
                if isinstance(shape, Dots):
                    utils.draw_points(points, size=shape.size * scale, color=colour)
                else:
                    utils.draw_polyline(points, thickness=2 * scale, color=colour)
