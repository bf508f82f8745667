"""From eye features to binocular gaze with depth."""
