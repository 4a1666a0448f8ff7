"""The contract that every scene keeps."""

import struct
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import ClassVar, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from tileloupe.interop.gl.buffer import Buffer
from tileloupe.interop.scenes.moment import Moment
from tileloupe.interop.scenes.ports import DirectPort, HostPort, PixelBufferPort, Port
from tileloupe.kernels.compile.shaders import read_source
from tileloupe.kernels.cuda.device import Device
from tileloupe.kernels.cuda.kernel import Kernel, cuda_files
from tileloupe.kernels.gl.texture import Framebuffer, GlImage, Texture
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.series import Size

HOST, PIXEL_BUFFER, NUMPY = "host", "pixel-buffer", "numpy"


class Closable(Protocol):
    def close(self) -> None: ...


Owned = TypeVar("Owned", bound=Closable)


class Intermediate(NamedTuple):
    """A buffer to look at. Its values are shown as value * gain + offset."""

    name: str
    framebuffer: Framebuffer
    attachment: int | None
    """None is depth, as eye distance."""
    gain: float = 1
    offset: float = 0


class Scene(ABC):
    """An animation that GL and CUDA draw together.

    A frame is `render` in GL, then a kernel from `inputs` to `output`, and then `finish` in GL.
    """

    name: ClassVar[str]
    summary: ClassVar[str]
    routes: ClassVar[Mapping[str, str]]
    """The summary of each CUDA route, the best first."""
    reads_output: ClassVar[bool] = False

    inputs: Sequence[GlImage]
    output: Texture | Buffer
    picture: Texture
    intermediates: Sequence[Intermediate]
    constants: Pixels = np.zeros(1, np.float32)
    """What the kernel needs in CUDA's memory, and that never changes."""

    def __init__(self, size: Size, route: str) -> None:
        """Call `build` next."""
        self.size, self.route, self._owned = size, route, ExitStack()

    @abstractmethod
    def build(self) -> None: ...

    def own(self, thing: Owned) -> Owned:
        """Have something closed with the scene, before whatever was owned earlier."""
        self._owned.callback(thing.close)
        return thing

    @abstractmethod
    def render(self, moment: Moment) -> None: ...

    def finish(self, moment: Moment) -> None:
        """Draw the picture from the kernel's output, unless that output is the picture."""
        return

    def ports(self, device: Device) -> list[Port]:
        """Make a port for each input, and then one for the output."""
        ports = [self.own(self.input_port(device, target)) for target in self.inputs]
        if self.route == HOST:
            return [*ports, self.own(HostPort(device, self.output, self.reads_output, True))]
        return [*ports, self.own(DirectPort(self.output))]

    def input_port(self, device: Device, target: GlImage) -> Port:
        if self.route == HOST:
            return HostPort(device, target, reads=True, writes=False)
        return PixelBufferPort(target) if self.route == PIXEL_BUFFER else DirectPort(target)

    @classmethod
    def kernel(cls) -> Kernel:
        own = (read_source(__package__, name) for name in ("plane.cu", f"{cls.name}.cu"))
        return Kernel("\n".join((cuda_files("glsl.cu"), *own)), (32, 4), (32, 4))

    @property
    def threads(self) -> Size:
        return self.size

    @abstractmethod
    def arguments(self, moment: Moment) -> bytes:
        """The kernel's own arguments, after its planes, the constants' address and the size."""

    @abstractmethod
    def reference(self, read: Sequence[Pixels], moment: Moment, step: int = 1) -> Pixels:
        """The kernel in NumPy, on the inputs and, if it reads it, the output. It needs no GL.

        Of a picture it gives every `step`th pixel.
        """

    def read_for_reference(self) -> list[Pixels]:
        read = [each.read() for each in self.inputs]
        if self.reads_output:
            read.append(self.output.read())
        return read

    def expected_picture(self, reference: Pixels, moment: Moment, step: int) -> Pixels:
        return reference

    def close(self) -> None:
        self._owned.close()


def floats(*values: ArrayLike) -> bytes:
    flat = np.concatenate([np.ravel(each) for each in values])
    return struct.pack(f"{len(flat)}f", *flat)


def unit(vectors: Pixels) -> Pixels:
    units: Pixels = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-20)
    return units


def opaque_bytes(colours: Pixels) -> Pixels:
    rgba = np.dstack([colours.clip(0, 1), np.ones(colours.shape[:2])])
    samples: Pixels = np.rint(255 * rgba).astype(np.uint8)
    return samples
