"""Recordings as pandas tables, with the tracker of Capture and of the command line. See docs/python-api.md."""

from eyetrack_vr.analysis.events import find_events
from eyetrack_vr.api.recordings import Recording, load_results, open_recording
from eyetrack_vr.errors import InputError
from eyetrack_vr.processing.trial_rules import TrialRules

__all__ = ["InputError", "Recording", "TrialRules", "find_events", "load_results", "open_recording"]
