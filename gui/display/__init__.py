"""Choosing how samples become colours."""
