"""Filtering a caller's arrays, on the host or on a GPU, for `tileloupe.process`."""
