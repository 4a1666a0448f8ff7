"""Through a mapped pixel buffer.

Copies: one, by GL on the GPU, from the buffer into the atlas.
Waits: the GPU changes hands once.
"""

from ctypes import c_void_p
from typing import Any

import numpy as np

from tileloupe.interop.results import Atlas
from tileloupe.interop.sharing import BufferRegistration, Sharing
from tileloupe.interop.slots import Slots
from tileloupe.interop.stages import Stage
from tileloupe.interop.strategy import SharingStrategy
from tileloupe.kernels.cuda.kernel import Sink, SinkKind
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl.api import GL, check_errors
from tileloupe.kernels.job import Job


class BufferedAtlas(Atlas):
    """The buffer has the atlas's size and layout."""

    def __init__(self, sharing: Sharing, slots: Slots, dtype: np.dtype[Any]) -> None:
        super().__init__(slots, dtype)
        self.buffer = int(GL.glGenBuffers(1))
        self.registration: BufferRegistration | None = None
        try:
            GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, self.buffer)
            GL.glBufferData(
                GL.GL_PIXEL_UNPACK_BUFFER, self.pitch * slots.height, None, GL.GL_STREAM_COPY
            )
            GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, 0)
            check_errors("allocating a pixel buffer")
            self.registration = BufferRegistration(sharing, self.buffer, discards=True)
        except GpuError:
            self.close()
            raise

    def close(self) -> None:
        if self.registration:
            self.registration.close()
        if self.buffer:
            GL.glDeleteBuffers(1, [self.buffer])
        self.buffer = 0
        super().close()


class CudaPbo(SharingStrategy[BufferedAtlas]):
    name = "cuda-pbo"
    summary = "One mapped pixel buffer, which GL then copies into one texture"
    sink = SinkKind.LINEAR
    result_copies = 2

    def allocate(self, slots: Slots, dtype: np.dtype[Any]) -> BufferedAtlas:
        return BufferedAtlas(self.sharing, slots, dtype)

    def render(self, job: Job) -> None:
        atlas, clock = self.results, self.devices.clock
        assert atlas.registration
        with self.mapped(atlas.registration.resources):
            address, _ = atlas.registration.memory()
            clock.enter(Stage.KERNELS, self.backend.stopwatch)
            for region in job.regions:
                last_pass = self.backend.begin(job, region)
                for piece, x, y in atlas.slots.pieces(region):
                    last_pass.launch(piece, Sink(address + atlas.offset_of(x, y), atlas.pitch))
        clock.enter(Stage.UPLOAD, self.devices.gl.stopwatch)
        GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, atlas.buffer)
        for region in job.regions:
            for patch in atlas.patches(region):
                first = c_void_p(atlas.offset_of(patch.x, patch.y))
                atlas.texture.unpack(patch.texels, first, atlas.slots.width)
        GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, 0)
