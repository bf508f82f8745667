"""From targets and features to a profile, and profiles on disk."""
