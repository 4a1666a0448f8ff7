"""Opening images, moving through them, and exporting."""
