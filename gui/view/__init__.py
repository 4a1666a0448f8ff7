"""The canvas: the Qt side of the pipeline."""
