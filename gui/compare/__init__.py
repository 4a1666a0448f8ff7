"""Checking the result against the original, another chain or another file."""
