"""Result textures, their slots and reductions, and drawing them as a mosaic."""
