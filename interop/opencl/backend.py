"""An OpenCL context, its images, and the point kernel."""

import ctypes
import struct
from collections.abc import Sequence
from contextlib import ExitStack
from ctypes import byref, c_size_t, c_ssize_t, c_uint32, c_uint64, c_void_p
from functools import lru_cache, partial
from typing import Any

import numpy as np

from tileloupe.interop.opencl.api import ClDevice, OpenCl, sizes
from tileloupe.kernels.compile import shaders
from tileloupe.kernels.compile.passes import Pass, portable_passes
from tileloupe.kernels.errors import CompileError, GpuError
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.resident import Residents
from tileloupe.kernels.gl.texture import full_scale
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import LANES, Pixels

_PLATFORM, _BUILD_LOG, _RGBA, _READ_WRITE = 0x1084, 0x1183, 0x10B5, 1
_CHANNEL_TYPES = {"uint8": 0x10D2, "uint16": 0x10D3, "float32": 0x10DE}


@lru_cache(maxsize=16)
def point_kernel_code(each: Pass) -> str:
    points = shaders.with_float_literals("".join(shaders.point_statements(each)))
    body = shaders.read_source("tileloupe.interop.opencl", "points.cl").replace("POINTS", points)
    return f"{shaders.defines_of(each)}#define SCALE {int(full_scale(each.output_dtype))}\n{body}"


class ClImage:
    """An RGBA image in OpenCL's memory."""

    def __init__(self, backend: "ClBackend", width: int, height: int, dtype: np.dtype[Any]) -> None:
        self._call, self._backend, self._dtype = backend.api.call, backend, dtype
        layout = (c_uint32 * 2)(_RGBA, _CHANNEL_TYPES[dtype.name])
        shape = c_size_t(width), c_size_t(height), c_size_t(0)
        self.handle = backend.api.create(
            "clCreateImage2D", backend.context, c_uint64(_READ_WRITE), layout, *shape, None
        )

    def fill(self, job: Job, region: Rect, x: int, y: int) -> None:
        self.upload(Rect(x, y, region.width, region.height), job.read_rgba(region))

    def upload(self, region: Rect, rgba: Pixels) -> None:
        self._transfer("clEnqueueWriteImage", region.x, region.y, rgba)

    def read(self, region: Rect) -> Pixels:
        rgba = np.empty((region.height, region.width, LANES), self._dtype)
        self._transfer("clEnqueueReadImage", region.x, region.y, rgba)
        return rgba

    def _transfer(self, function: str, x: int, y: int, rgba: Pixels) -> None:
        box = sizes(x, y, 0), sizes(rgba.shape[1], rgba.shape[0], 1), c_size_t(0), c_size_t(0)
        host = c_void_p(rgba.ctypes.data)
        self._call(function, self._backend.queue, self.handle, 1, *box, host, 0, None, None)

    def copy_from(self, other: "ClImage", region: Rect, x: int, y: int) -> None:
        box = sizes(region.x, region.y, 0), sizes(x, y, 0), sizes(region.width, region.height, 1)
        images = other.handle, self.handle
        self._call("clEnqueueCopyImage", self._backend.queue, *images, *box, 0, None, None)

    def close(self) -> None:
        handle, self.handle = self.handle, c_void_p()
        if handle:
            self._backend.api.release("clReleaseMemObject", handle)


class ClBackend:
    """An OpenCL context and queue that run the copy and the point filters."""

    def __init__(self, api: OpenCl, device: ClDevice, gl_properties: Sequence[int] = ()) -> None:
        self.api, self.device = api, device
        self.residents = Residents(partial(ClImage, self))
        self._kernels: dict[str, c_void_p] = {}
        self._kernel = c_void_p()
        listed = (_PLATFORM, device.platform.value or 0, *gl_properties, 0)
        properties = (c_ssize_t * len(listed))(*listed)
        with ExitStack() as stack:
            self.context = api.create(
                "clCreateContext", properties, 1, byref(device.handle), None, None
            )
            stack.callback(api.release, "clReleaseContext", self.context)
            self.queue = api.create(
                "clCreateCommandQueue", self.context, device.handle, c_uint64(0)
            )
            stack.callback(api.release, "clReleaseCommandQueue", self.queue)
            self._owned = stack.pop_all()

    def prepare(self, job: Job) -> None:
        (each,) = portable_passes(job.plan)
        self._kernel = self._compiled(point_kernel_code(each))
        self.residents.load(job)
        self.wait()

    def begin(self, job: Job) -> None:
        """Set the arguments that all of a frame's launches share."""
        (each,) = portable_passes(job.plan)
        constants = shaders.constants_of(each)
        self._set(0, bytes(self.residents.source.storage.handle))
        self._set(3, struct.pack("4f", *shaders.range_of(each).values()))
        self._set(4, struct.pack(f"{len(constants)}f", *constants))

    def launch(self, region: Rect, target: c_void_p, x: int, y: int) -> None:
        held = self.residents.source.region
        self._set(1, bytes(target))
        self._set(2, struct.pack("4i", region.x - held.x, region.y - held.y, x, y))
        work = 2, None, sizes(region.width, region.height), None
        self.api.call("clEnqueueNDRangeKernel", self.queue, self._kernel, *work, 0, None, None)

    def wait(self) -> None:
        self.api.call("clFinish", self.queue)

    def _set(self, index: int, value: bytes) -> None:
        self.api.call("clSetKernelArg", self._kernel, index, c_size_t(len(value)), value)

    def _compiled(self, code: str) -> c_void_p:
        if code not in self._kernels:
            api, device, text = self.api, self.device.handle, ctypes.c_char_p(code.encode())
            program = api.create("clCreateProgramWithSource", self.context, 1, byref(text), None)
            self._owned.callback(api.release, "clReleaseProgram", program)
            try:
                api.call("clBuildProgram", program, 1, byref(device), b"-w", None, None)
            except GpuError as error:
                log = ctypes.create_string_buffer(2**16)
                api.call(
                    "clGetProgramBuildInfo",
                    program,
                    device,
                    _BUILD_LOG,
                    c_size_t(len(log)),
                    log,
                    None,
                )
                raise CompileError("OpenCL", log.value.decode(errors="replace"), code) from error
            self._kernels[code] = api.create("clCreateKernel", program, b"run")
            self._owned.callback(api.release, "clReleaseKernel", self._kernels[code])
        return self._kernels[code]

    def close(self) -> None:
        self.residents.close()
        self._owned.close()
