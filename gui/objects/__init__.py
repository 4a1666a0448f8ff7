"""The views of the objects in the frame on show: their count, options, table and histogram."""
