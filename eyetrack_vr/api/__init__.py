"""Recordings to pandas tables, with the tracker of Capture and of the command line. See docs/python-api.md."""

from eyetrack_vr.api.recordings import Recording, Results, load_results, open_recording
from eyetrack_vr.errors import InputError

__all__ = ["InputError", "Recording", "Results", "load_results", "open_recording"]
