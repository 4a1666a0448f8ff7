"""Files and arrays as pyramids of 256x256 tiles.

`readers` and `writers` have the file formats. An `ImageFile` (image.py) opens a file, and a
`Source` (source.py) is what the other layers read pixels from. Caches, pyramids, the display's
arithmetic and the tools for background work are here too.
"""
