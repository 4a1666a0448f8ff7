"""The GL objects and state that the sharing API, the scenes and the clock are built from."""
