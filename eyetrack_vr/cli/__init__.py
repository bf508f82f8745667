"""The eyetrack-vr command."""
