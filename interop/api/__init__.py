"""Sharing GL objects with CUDA: registering, mapping and capturing them."""
