"""From files on disk to tables: one image, one recording, or a whole study."""
