"""Through a mapped pixel buffer.

Copies: one, by GL on the GPU, from the buffer into the atlas.
Waits: the GPU changes hands once, and the host waits for the kernels before the unmap.
"""

from contextlib import ExitStack, closing
from ctypes import c_void_p
from typing import Any

import numpy as np

from tileloupe.interop.api.registration import BufferRegistration, Sharing
from tileloupe.interop.gl.buffer import Buffer
from tileloupe.interop.render.results import Atlas
from tileloupe.interop.render.slots import Slots
from tileloupe.interop.strategies.base import SharingStrategy
from tileloupe.interop.timing.stages import TimedStage
from tileloupe.kernels.cuda.kernel import Sink, SinkKind
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.gl.api import GL


class BufferedAtlas(Atlas):
    """An atlas, with a registered pixel buffer of the same size and layout."""

    def __init__(self, sharing: Sharing, slots: Slots, dtype: np.dtype[Any]) -> None:
        super().__init__(slots, dtype)
        with ExitStack() as stack:
            stack.callback(super().close)
            words = self.pitch * slots.height // 4
            self.buffer = stack.enter_context(closing(Buffer((words,), GL.GL_STREAM_COPY)))
            registration = BufferRegistration(sharing, self.buffer.name, discards=True)
            registration.protect(self.buffer)
            self.registration = stack.enter_context(closing(registration))
            self._owned = stack.pop_all()

    def close(self) -> None:
        self._owned.close()


class CudaPbo(SharingStrategy[BufferedAtlas]):
    name = "cuda-pbo"
    summary = "One mapped pixel buffer, which GL then copies into one texture"
    sink = SinkKind.LINEAR
    result_copies = 2

    def allocate(self, slots: Slots, dtype: np.dtype[Any]) -> BufferedAtlas:
        return BufferedAtlas(self.sharing, slots, dtype)

    def render(self, job: Job) -> None:
        atlas, clock = self.results, self.devices.clock
        with self.mapped(atlas.registration.resources):
            address, _ = atlas.registration.memory()
            clock.enter(TimedStage.KERNELS, self.backend.stopwatch)
            for region in job.regions:
                last_pass = self.backend.begin(job, region)
                for piece, x, y in atlas.slots.pieces(region):
                    last_pass.launch(piece, Sink(address + atlas.offset_of(x, y), atlas.pitch))
        clock.enter(TimedStage.UPLOAD, self.devices.gl.stopwatch)
        GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, atlas.buffer.name)
        for region in job.regions:
            for patch in atlas.patches(region):
                first = c_void_p(atlas.offset_of(patch.x, patch.y))
                atlas.texture.unpack(patch.texels, first, atlas.slots.width)
        GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, 0)
