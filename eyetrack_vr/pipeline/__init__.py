"""Frames to pupil datums, datums to gaze, and whose calibration applies when. Every host runs these classes."""
