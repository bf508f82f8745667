"""What the plugins do, apart from talking to Pupil."""
