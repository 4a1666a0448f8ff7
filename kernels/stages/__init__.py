"""Chains with steps that change an image's shape, as stages that pull blocks from each other.

Start at `stage.py`.
"""
