"""Figures about images for the user: histograms, contrast, regions and similarity."""
