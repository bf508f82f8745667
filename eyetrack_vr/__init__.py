"""Corneal-reflection eye tracking for VR research."""

__version__ = "0.2.0"
