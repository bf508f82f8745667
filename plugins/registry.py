"""Every plugin that this process should know. Gazers and choreographies also register themselves when imported."""

import multiprocessing
import sys
from typing import List

from .detector import CornealDetector

PLUGINS: List[type] = [CornealDetector]

# An eye process has not loaded Pupil's gaze mapping, and would take a second over it.
if multiprocessing.current_process().name not in ("eye0", "eye1"):
    from .choreography import HeadsetChoreography
    from .corneal_gazer import CornealGazer
    from .marker_choreography import MarkerChoreography
    from .volume_gazers import GeometricVolumeGazer, RegressionVolumeGazer

    PLUGINS += [HeadsetChoreography, MarkerChoreography, CornealGazer, RegressionVolumeGazer, GeometricVolumeGazer]

if "gaze_producer" in sys.modules:  # only Player has loaded it
    from .player_export import HeadsetExporter
    from .player_source import HeadsetGazeSource

    PLUGINS += [HeadsetGazeSource, HeadsetExporter]
