"""What researchers derive from gaze and pupils."""
