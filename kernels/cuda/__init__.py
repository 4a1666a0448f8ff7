"""The `cuda` backend: kernels compiled by NVRTC and run through the driver API."""
