"""The `gl` backend: fragment shaders, on whichever OpenGL 4.1 context is current."""
