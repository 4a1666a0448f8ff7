"""Public: registering someone else's texture, renderbuffer or buffer with CUDA."""

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, Self

import numpy as np

from tileloupe.interop.api.registration import (
    BufferRegistration,
    ImageRegistration,
    Registration,
    Sharing,
    device_behind_gl,
    explain_refusal,
)
from tileloupe.interop.gl import state as gl_state
from tileloupe.interop.gl.buffer import Buffer
from tileloupe.interop.gl.state import ImageStorage, UsageError, require_context
from tileloupe.kernels.cuda.context import Context
from tileloupe.kernels.cuda.driver import CudaError, Driver, started_driver
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl import formats
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.texture import GlImage, Renderbuffer

_KINDS = {"texture": GL.glIsTexture, "renderbuffer": GL.glIsRenderbuffer, "buffer": GL.glIsBuffer}
# No device, a wrong GL context, an operating system call, unknown: all have been seen to mean it.
_ON_ANOTHER_GPU = 100, 219, 304, 999


class SharedObject:
    """A handle to a GL object that is registered with CUDA, for `mapped` to take.

    Close it before the GL object is deleted or given new storage.
    """

    def __init__(self, kind: str, name: int, sharing: Sharing, registration: Registration) -> None:
        self.name, self._kind = name, kind
        self.sharing, self.registration = sharing, registration
        self.is_mapped = self.is_closed = False
        self._context = require_context(f"share_{kind}()")

    def __str__(self) -> str:
        return f"{self._kind} {self.name}"

    def check_usable(self) -> None:
        if self.is_closed:
            raise UsageError(
                f"the handle of {self} is closed; call share_{self._kind}() again, or if it is a "
                f"Capture's, ask the Capture again, since a new size or format replaces it"
            )
        require_context("mapped()", self._context)
        if not _KINDS[self._kind](self.name):
            raise UsageError(
                f"{self} has been deleted; close() a handle before deleting its object"
            )

    def check_unmapped(self, doing: str) -> None:
        if self.is_mapped:
            raise UsageError(
                f"{self} is still mapped; leave the `with mapped()` block before {doing}"
            )

    def close(self) -> None:
        if self.is_closed:
            return
        self.check_unmapped("close()")
        require_context("close()", self._context)
        with self.sharing.device.current_for_release():
            self.registration.close()
        self.is_closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class SharedBuffer(SharedObject):
    """The handle of a buffer object."""

    registration: BufferRegistration


class SharedImage(SharedObject):
    """The handle of a texture or a renderbuffer."""

    registration: ImageRegistration

    @property
    def shape(self) -> tuple[int, int, int]:
        """Height, width and channels."""
        width, height = self.registration.size
        return height, width, self.registration.format.channels

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.registration.format.dtype


def share_texture(name: int) -> SharedImage:
    """Register level 0 of a 2D or rectangle texture of the current context with CUDA."""
    name = _checked_name("texture", name)
    storage = gl_state.texture_storage(name)
    flat_targets = GL.GL_TEXTURE_2D, GL.GL_TEXTURE_RECTANGLE
    if storage is None or not (storage.target in flat_targets or storage.is_multisampled):
        raise UsageError(f"texture {name} is not a GL_TEXTURE_2D; copy the layer or face into one")
    return _share_image("texture", name, storage)


def share_renderbuffer(name: int) -> SharedImage:
    """Register a renderbuffer of the current context with CUDA."""
    name = _checked_name("renderbuffer", name)
    return _share_image("renderbuffer", name, gl_state.renderbuffer_storage(name))


def share_buffer(name: int) -> SharedBuffer:
    """Register a vertex, pixel or any other buffer of the current context with CUDA."""
    name = _checked_name("buffer", name)
    with gl_state.SavedGlState() as state:
        state.keep(GL.GL_ARRAY_BUFFER_BINDING, GL.glBindBuffer, GL.GL_ARRAY_BUFFER)
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, name)
        if not int(np.ravel(GL.glGetBufferParameteriv(GL.GL_ARRAY_BUFFER, GL.GL_BUFFER_SIZE))[0]):
            raise UsageError(f"buffer {name} is empty; give it a size with glBufferData() first")
    sharing = _current_sharing()
    with sharing.device.current(), _refusal_explained():
        return SharedBuffer("buffer", name, sharing, BufferRegistration(sharing, name))


def share_own(own: GlImage | Buffer) -> SharedObject:
    """Share an object that we have made, so that its registration can protect it after a fault."""
    shared: SharedObject
    if isinstance(own, Buffer):
        shared = share_buffer(own.name)
    elif isinstance(own, Renderbuffer):
        shared = share_renderbuffer(own.name)
    else:
        shared = share_texture(own.name)
    shared.registration.protect(own)
    return shared


def _checked_name(kind: str, given: Any) -> int:
    require_context(f"share_{kind}()")
    try:
        name = operator.index(given)
    except TypeError:
        raise UsageError(
            f"share_{kind}() takes the {kind}'s GL name, a number, not {given!r}"
        ) from None
    kinds = [each for each, exists in _KINDS.items() if 0 < name < 2**32 and exists(name)]
    if kind in kinds:
        return name
    if kinds:
        calls = " or ".join(f"share_{each}()" for each in kinds)
        raise UsageError(f"{name} names a {' and a '.join(kinds)}, not a {kind}; use {calls}")
    raise UsageError(
        f"the current context has no {kind} {name}; a name becomes one only once it has been bound"
    )


def _share_image(kind: str, name: int, storage: ImageStorage) -> SharedImage:
    found, what = formats.BY_STORAGE.get(storage.format), f"{kind} {name}"
    cure = "attach it to a framebuffer, call Capture().take() on that, and map the Capture's"
    if found and found.is_depth:
        raise UsageError(
            f"{what} has the depth format {found.name}, which CUDA refuses; {cure} depth"
        )
    if storage.is_multisampled:
        raise UsageError(f"{what} is multisampled, which CUDA refuses; {cure} colour")
    if not (storage.width and storage.height):
        raise UsageError(f"{what} has no pixels; give it storage first")
    if not found:
        raise UsageError(
            f"{what} has the format {formats.name_of(storage.format)}, which CUDA does not promise "
            f"to share; allocate it with 1, 2 or 4 plain channels, such as GL_RGBA8 or GL_RGBA32F"
        )
    sharing, size = _current_sharing(), (storage.width, storage.height)
    with sharing.device.current(), _refusal_explained():
        registration = ImageRegistration(sharing, name, storage.target, size, found)
    return SharedImage(kind, name, sharing, registration)


@contextmanager
def _refusal_explained() -> Iterator[None]:
    try:
        yield
    except CudaError as error:
        if error.code not in _ON_ANOTHER_GPU:
            raise
        renderer = (GL.glGetString(GL.GL_RENDERER) or b"").decode(errors="replace")
        raise GpuError(explain_refusal(renderer, error)) from error


def _current_sharing() -> Sharing:
    driver = started_driver()
    with _refusal_explained():
        return _sharing_on(driver, int(device_behind_gl(driver)))


@cache
def _sharing_on(driver: Driver, ordinal: int) -> Sharing:
    """One for each device, kept for the life of the process as CuPy and PyTorch keep theirs."""
    return Sharing(Context.on(driver, ordinal))
