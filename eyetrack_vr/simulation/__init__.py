"""Simulated wearers, their eye cameras and their Unity client."""
