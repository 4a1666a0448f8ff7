"""What to decode, upload and compute next, so that a canvas shows its session. No Qt."""
