"""Writing filtered images to files, one or many."""
