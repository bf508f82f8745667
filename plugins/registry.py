"""Every plugin that Pupil should know. Gazers and choreographies also register themselves when they are imported."""

import sys
from typing import List

from .choreography import HeadsetChoreography
from .corneal_gazer import CornealGazer
from .detector import CornealDetector
from .marker_choreography import MarkerChoreography
from .volume_gazers import GeometricVolumeGazer, RegressionVolumeGazer

GAZERS: List[type] = [CornealGazer, RegressionVolumeGazer, GeometricVolumeGazer]
PLUGINS: List[type] = [CornealDetector, HeadsetChoreography, MarkerChoreography, *GAZERS]

if "gaze_producer" in sys.modules:  # only Player has loaded it
    from .player_export import HeadsetExporter
    from .player_source import HeadsetGazeSource

    PLUGINS += [HeadsetGazeSource, HeadsetExporter]
