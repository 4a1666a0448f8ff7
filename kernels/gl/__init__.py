"""The `gl` backend, and the textures, programs and contexts that all our OpenGL code uses."""
