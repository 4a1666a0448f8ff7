"""Timing one frame, splitting it into stages, and racing several ways of making it."""
