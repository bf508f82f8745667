"""eyetrack_vr's plugins for Pupil Capture, Service and Player. Pupil collects every plugin class named here."""

import logging
import sys
from pathlib import Path

_LIB = str(Path(__file__).with_name("lib"))
if _LIB not in sys.path:
    sys.path.insert(0, _LIB)  # ahead of any other release of eyetrack_vr that this Python has

try:
    from .registry import PLUGINS as _PLUGINS
except Exception as error:  # Pupil would only log it, and go on with the stock detector
    from .broken import notices

    logging.getLogger(__name__).exception("eyetrack_vr cannot be loaded")
    _PLUGINS = notices(error)

globals().update({plugin.__name__: plugin for plugin in _PLUGINS})
