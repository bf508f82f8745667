"""Measures the product beside Pupil's detectors and the thesis's methods."""
