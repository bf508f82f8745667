"""Putting the plugin, with all that it needs, into Pupil's plugin folders."""
