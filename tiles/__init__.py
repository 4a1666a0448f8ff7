"""Files and arrays as pyramids of 256x256 tiles."""
