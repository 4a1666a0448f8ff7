"""OpenCL, through ctypes: an optional rival to CUDA for the copy and the point filters."""
