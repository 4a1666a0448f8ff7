"""Numbers from full-resolution samples."""
