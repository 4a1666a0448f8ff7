"""Editing the chain."""
