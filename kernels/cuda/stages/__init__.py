"""The stages' operations in CUDA, with a kernel file for each."""
