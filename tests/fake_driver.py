"""Stand-ins for `cuda.bindings.driver`."""

import ctypes
from collections import Counter, defaultdict
from contextlib import contextmanager
from functools import cache
from itertools import count
from types import SimpleNamespace

import pytest
from cuda.bindings import driver as bindings
from PySide6.QtGui import QOpenGLContext

from tileloupe.interop.gl.state import renderbuffer_storage, texture_storage
from tileloupe.kernels.cuda import evaluator, exchange
from tileloupe.kernels.cuda.compiler import Compiler
from tileloupe.kernels.cuda.driver import Driver
from tileloupe.kernels.cuda.stages import operations
from tileloupe.kernels.evaluate import backends
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.stages import pool

_ARRAY_FORMATS = {GL.GL_RGBA8: 1, GL.GL_RGBA16: 2, GL.GL_RGBA16F: 0x10, GL.GL_RGBA32F: 0x20}
_ARRAY_FORMATS[GL.GL_R32F] = 0x20
_NEEDS_GL = ("cuGraphics", "cuGL")


class Recorder:
    """Passes calls on to a driver, real or fake, and notes them. `failures` replaces results."""

    def __init__(self, api, **failures):
        self.api = api
        self.failures = failures
        self.calls = []
        self.arguments = {}
        self.calls_without_gl = []

    def __getattr__(self, name):
        if not name.startswith("cu"):
            return getattr(bindings, name)

        def call(*arguments):
            self.calls.append(name)
            self.arguments[name] = arguments
            if name.startswith(_NEEDS_GL) and QOpenGLContext.currentContext() is None:
                self.calls_without_gl.append(name)
            if name in self.failures:
                return (bindings.CUresult(self.failures[name]),)
            return getattr(self.api, name)(*arguments)

        return call

    def take_counts(self):
        counts, self.calls = Counter(self.calls), []
        return counts


def _numbers_at(address, length):
    return list((ctypes.c_uint64 * length).from_address(address))


class FakeDriver:
    """Computes nothing, but holds its caller to the rules that cuda.h sets for shared resources."""

    def __init__(self):
        self.registered = {}
        self.mapped = set()
        self.surfaces = set()
        self.allocations = set()
        self.arrays_move = self._is_busy = False
        self.channels, self.context = 4, 0
        self._arrays, self._pinned, self._renderbuffers = {}, {}, set()
        self._handles = count(0x1000, 0x1000)

    def __getattr__(self, name):
        if not name.startswith("cu"):
            return getattr(bindings, name)
        outputs = {
            "cuDeviceGetName": [b"Stand-in\0"],
            "cuDriverGetVersion": [13000],
            "cuGLGetDevices": [1, [0]],
            "cuDeviceGetCount": [1],
            "cuDeviceGet": [0],
            "cuPointerGetAttribute": [0],
            "cuDeviceTotalMem": [8 * 2**30],
            "cuMemGetInfo": [8 * 2**30, 8 * 2**30],
            "cuEventElapsedTime": [0.0],
            "cuGraphicsResourceGetMappedPointer": [0x1000, 0],
        }
        gives_handle = name.endswith(("Retain", "Create", "LoadData", "GetFunction"))
        return lambda *_: (0, *outputs.get(name, [next(self._handles)] if gives_handle else []))

    def cuDeviceGetAttribute(self, attribute, _device):
        return 0, {"MAJOR": 9, "MINOR": 0, "OPTIN": 227 * 1024, "COUNT": 132}[
            attribute.name.rpartition("_")[2]
        ]

    def cuCtxGetCurrent(self):
        return 0, self.context

    def cuCtxSetCurrent(self, context):
        self.context = context
        return (0,)

    def cuMemAlloc(self, _size):
        self.allocations.add(address := next(self._handles))
        return 0, address

    def cuMemFree(self, address):
        self.allocations.remove(address)
        return (0,)

    def cuGraphicsGLRegisterImage(self, texture, target, flags):
        assert flags == 4
        resource = next(self._handles)
        if target == GL.GL_RENDERBUFFER:
            self._renderbuffers.add(resource)
            storage = renderbuffer_storage(texture)
        else:
            storage = texture_storage(texture, likely=target)
        self.registered[resource] = texture, storage.width, storage.height, storage.format
        return 0, resource

    def cuMemAllocHost(self, size):
        memory = ctypes.create_string_buffer(size)
        self._pinned[ctypes.addressof(memory)] = memory
        return 0, ctypes.addressof(memory)

    def cuGraphicsGLRegisterBuffer(self, buffer, _flags):
        self.registered[resource := next(self._handles)] = (buffer,)
        return 0, resource

    def cuGraphicsUnregisterResource(self, resource):
        assert resource not in self.mapped, "unregistered while mapped"
        assert self.is_alive(resource), "deleted while registered"
        del self.registered[resource]
        return (0,)

    def is_alive(self, resource):
        name, *layout = self.registered[resource]
        if resource in self._renderbuffers:
            return bool(GL.glIsRenderbuffer(name))
        return bool((GL.glIsTexture if layout else GL.glIsBuffer)(name))

    def cuGraphicsMapResources(self, length, address, _stream):
        resources = set(_numbers_at(address, length))
        assert len(resources) == length, "a resource is listed twice"
        assert resources <= self.registered.keys() - self.mapped
        self.mapped |= resources
        return (0,)

    def cuLaunchKernel(self, *_):
        self._is_busy = True
        return (0,)

    def cuStreamSynchronize(self, _stream):
        self._is_busy = False
        return (0,)

    def cuGraphicsUnmapResources(self, length, address, _stream):
        assert not self._is_busy, "GL would hang if that kernel faulted"
        resources = set(_numbers_at(address, length))
        assert resources <= self.mapped
        self.mapped -= resources
        return (0,)

    def cuGraphicsSubResourceGetMappedArray(self, resource, _layer, _level):
        assert resource in self.mapped
        array = next(self._handles) if self.arrays_move else resource + 1
        self._arrays[array] = resource
        return 0, array

    def cuArrayGetDescriptor(self, array):
        _, width, height, storage = self.registered[self._arrays[array]]
        channels = 1 if storage == GL.GL_R32F else self.channels
        layout = {"Width": width, "Height": height, "NumChannels": channels}
        return 0, SimpleNamespace(**layout, Format=_ARRAY_FORMATS[storage])

    def cuSurfObjectCreate(self, _description):
        self.surfaces.add(surface := next(self._handles))
        return 0, surface

    def cuSurfObjectDestroy(self, surface):
        self.surfaces.remove(surface)
        return (0,)


@contextmanager
def as_the_gpu(recorder):
    """The `cuda` backend starts anew on it."""
    with pytest.MonkeyPatch.context() as patch:
        if isinstance(recorder.api, FakeDriver):
            patch.setattr(Compiler, "_cubin_of", lambda _self, _code: b"")
        for module in (evaluator, exchange, operations):
            patch.setattr(module, "started_driver", lambda: Driver(recorder))
        patch.setattr(backends, "_start_cuda", cache(evaluator.CudaEvaluator))
        patch.setattr(backends, "_begun", set())
        patch.setattr(pool, "_idle", defaultdict(list))
        yield recorder
