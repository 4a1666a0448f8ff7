"""Turning a chain into a program and its values: plans, passes, neighbourhoods and shaders."""
