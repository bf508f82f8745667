"""Saves the annotations that arrive together with the request to stop a recording.

Pupil handles notifications before it reads annotations, so a script that marks the last trial's end and then stops the
recording would lose that mark.
"""

from typing import Any, Dict


def record_waiting_annotations(g_pool: Any) -> None:
    """Gives Pupil's two plugins one more turn. It has to come before the recorder hears of the stop."""
    events: Dict[str, Any] = {}
    for name in ("Annotation_Capture", "Recorder"):
        for plugin in g_pool.plugins:
            if type(plugin).__name__ == name:
                plugin.recent_events(events)
