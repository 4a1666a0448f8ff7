"""Filters, chains, and their evaluation by CUDA, OpenGL or the CPU."""
