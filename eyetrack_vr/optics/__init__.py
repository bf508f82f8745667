"""Camera, rig and eye, and the one forward model from eye pose to image features."""
