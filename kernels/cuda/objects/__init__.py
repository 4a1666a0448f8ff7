"""Labelling and measuring a frame that lies whole on the GPU."""
