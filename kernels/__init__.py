"""Filters, chains of them, and their evaluation by CUDA, OpenGL or the CPU.

`chain` is what a user asks for, and `filters` declares the filters. `compile` turns a chain into
passes, and `evaluate` runs them over a source on one of the backends `cuda`, `gl` and `cpu`.
`statistics` and `export` are built on that, as are the Python API in `process` and live frames in
`live`.
"""
