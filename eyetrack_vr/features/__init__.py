"""From an eye frame to the pupil ellipse and the glints."""
