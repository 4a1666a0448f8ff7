"""Writing filtered images to files: one image, a batch, or a batch on a cluster."""
