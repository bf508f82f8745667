"""A small double of Pupil Capture and Service: the rules that a plugin meets there, with no windows or cameras.

Importing it makes Pupil's module names importable. The scenario suite runs against the real programs too, which is
what keeps it honest.
"""

import sys
from pathlib import Path
from unittest.mock import MagicMock

sys.path.append(str(Path(__file__).with_name("modules")))
for _name in ("OpenGL", "gl_utils", "glfw", "pyglui", "pyglui.cygl", "pyglui.pyfontstash"):
    sys.modules[_name] = MagicMock()
