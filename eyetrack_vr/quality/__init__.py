"""Accuracy, precision and loss of gaze against known targets."""
