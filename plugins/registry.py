"""Every plugin that Pupil should know. Gazers and choreographies also register themselves when they are imported."""

from typing import List

from .choreography import HeadsetChoreography
from .corneal_gazer import CornealGazer
from .detector import CornealDetector

GAZERS: List[type] = [CornealGazer]
PLUGINS: List[type] = [CornealDetector, HeadsetChoreography, *GAZERS]
