"""The window of a scene."""
