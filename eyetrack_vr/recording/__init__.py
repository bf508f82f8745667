"""Reads Pupil recordings and image files, and writes exports and reports."""
