"""Working in a GL context that is someone else's, and leaving it as it was."""

import ctypes
from collections.abc import Callable
from contextlib import ExitStack, suppress
from ctypes import c_int, c_void_p
from typing import Any, NamedTuple, cast

from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl.api import GL, GLError, platform

_BINDINGS = {
    GL.GL_TEXTURE_2D: GL.GL_TEXTURE_BINDING_2D,
    GL.GL_TEXTURE_2D_MULTISAMPLE: GL.GL_TEXTURE_BINDING_2D_MULTISAMPLE,
    GL.GL_TEXTURE_RECTANGLE: GL.GL_TEXTURE_BINDING_RECTANGLE,
    GL.GL_TEXTURE_2D_ARRAY: GL.GL_TEXTURE_BINDING_2D_ARRAY,
    GL.GL_TEXTURE_2D_MULTISAMPLE_ARRAY: GL.GL_TEXTURE_BINDING_2D_MULTISAMPLE_ARRAY,
    GL.GL_TEXTURE_CUBE_MAP: GL.GL_TEXTURE_BINDING_CUBE_MAP,
    GL.GL_TEXTURE_3D: GL.GL_TEXTURE_BINDING_3D,
}
MULTISAMPLED = GL.GL_TEXTURE_2D_MULTISAMPLE, GL.GL_TEXTURE_2D_MULTISAMPLE_ARRAY
_MOST_PENDING_ERRORS = 16
_RENDERBUFFER_FACTS = [
    getattr(GL, f"GL_RENDERBUFFER_{fact}")
    for fact in ("WIDTH", "HEIGHT", "INTERNAL_FORMAT", "SAMPLES")
]
_Values = c_int * 4
# Unwrapped. A capture makes some thirty queries, and the wrappers would double its time.
_QUERIES: dict[str, Any] = {
    name: getattr(GL, name).wrappedOperation
    for name in (
        "glGetIntegerv",
        "glGetIntegeri_v",
        "glGetFramebufferAttachmentParameteriv",
        "glGetProgramiv",
        "glGetRenderbufferParameteriv",
        "glGetTexLevelParameteriv",
    )
}


class UsageError(GpuError):
    """The sharing API was called wrongly. The message names the right call."""


class ImageStorage(NamedTuple):
    """The target, size and format of a texture or renderbuffer, as GL reports them."""

    target: int
    width: int
    height: int
    format: int
    is_multisampled: bool


def ask(function: str, *arguments: int) -> int:
    """The first of a query's values."""
    values = _Values()
    _QUERIES[function](*arguments, values)
    return int(values[0])


def number(name: int) -> int:
    return ask("glGetIntegerv", name)


def number_at(name: int, index: int) -> int:
    return ask("glGetIntegeri_v", name, index)


def require_context(doing: str, own: int | None = None) -> int:
    """The current context, which must be `own` if that is given."""
    # The window system is asked, since any GL call without a context may crash NVIDIA's driver.
    current = ctypes.cast(cast(Any, platform).GetCurrentContext() or 0, c_void_p).value
    if not current:
        raise UsageError(
            f"no OpenGL context is current in this thread, and {doing} needs one; make yours "
            f"current first, for example by makeCurrent() in Qt or make_context_current() in GLFW"
        )
    if own not in (None, current):
        raise UsageError(
            f"{doing} needs the context in which this was first used, and another is current; "
            f"make that one current, or make a new handle or Capture in this one"
        )
    return current


def extensions() -> set[bytes]:
    return {GL.glGetStringi(GL.GL_EXTENSIONS, n) for n in range(number(GL.GL_NUM_EXTENSIONS))}


def is_compatibility_profile() -> bool:
    return bool(number(GL.GL_CONTEXT_PROFILE_MASK) != GL.GL_CONTEXT_CORE_PROFILE_BIT)


def forget_errors() -> None:
    for _ in range(_MOST_PENDING_ERRORS):
        if not GL.glGetError():
            return


class SavedGlState(ExitStack[None]):
    """A `with` block that restores whatever GL state is kept or changed through it."""

    def keep(self, query: int, restore: Callable[..., Any], *leading: int) -> None:
        self.callback(restore, *leading, number(query))

    def keep_framebuffers(self) -> None:
        self.keep(GL.GL_READ_FRAMEBUFFER_BINDING, GL.glBindFramebuffer, GL.GL_READ_FRAMEBUFFER)
        self.keep(GL.GL_DRAW_FRAMEBUFFER_BINDING, GL.glBindFramebuffer, GL.GL_DRAW_FRAMEBUFFER)

    def keep_texture(self, target: int = GL.GL_TEXTURE_2D) -> None:
        self.keep(_BINDINGS[target], GL.glBindTexture, target)

    def keep_renderbuffer(self) -> None:
        self.keep(GL.GL_RENDERBUFFER_BINDING, GL.glBindRenderbuffer, GL.GL_RENDERBUFFER)

    def disable(self, *switches: int) -> None:
        for switch in filter(GL.glIsEnabled, switches):
            GL.glDisable(switch)
            self.callback(GL.glEnable, switch)

    def disable_first(self, switch: int) -> None:
        """Disable a switch for the first draw buffer or viewport only, since each has its own."""
        if GL.glIsEnabledi(switch, 0):
            GL.glDisablei(switch, 0)
            self.callback(GL.glEnablei, switch, 0)

    def unbind_pixel_buffers(self) -> None:
        """Unbind both, since GL would take a host address for an offset into a bound one."""
        for target, query in (
            (GL.GL_PIXEL_PACK_BUFFER, GL.GL_PIXEL_PACK_BUFFER_BINDING),
            (GL.GL_PIXEL_UNPACK_BUFFER, GL.GL_PIXEL_UNPACK_BUFFER_BINDING),
        ):
            self.keep(query, GL.glBindBuffer, target)
            GL.glBindBuffer(target, 0)

    def pack_tightly(self) -> None:
        zeroed = GL.GL_PACK_ROW_LENGTH, GL.GL_PACK_SKIP_ROWS, GL.GL_PACK_SKIP_PIXELS
        for setting in (*zeroed, GL.GL_PACK_SWAP_BYTES, GL.GL_PACK_ALIGNMENT):
            self.keep(setting, GL.glPixelStorei, setting)
            GL.glPixelStorei(setting, int(setting == GL.GL_PACK_ALIGNMENT))
        for lane in ("RED", "GREEN", "BLUE", "ALPHA") if is_compatibility_profile() else ():
            for term, neutral in (("SCALE", 1), ("BIAS", 0)):
                setting = getattr(GL, f"GL_{lane}_{term}")
                self.callback(GL.glPixelTransferf, setting, float(GL.glGetFloatv(setting)))
                GL.glPixelTransferf(setting, neutral)


def renderbuffer_storage(name: int) -> ImageStorage:
    with SavedGlState() as state:
        state.keep_renderbuffer()
        GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, name)
        width, height, storage, samples = (
            ask("glGetRenderbufferParameteriv", GL.GL_RENDERBUFFER, fact)
            for fact in _RENDERBUFFER_FACTS
        )
    return ImageStorage(GL.GL_RENDERBUFFER, width, height, storage, samples > 0)


def texture_storage(
    name: int, level: int = 0, likely: int = GL.GL_TEXTURE_2D
) -> ImageStorage | None:
    """Describe a texture. Before GL 4.5, its target is found only by trying to bind it to each."""
    for target in dict.fromkeys((likely, *_BINDINGS)):
        with SavedGlState() as state:
            state.keep_texture(target)
            with suppress(GLError):
                GL.glBindTexture(target, name)
            if number(_BINDINGS[target]) != name:
                forget_errors()
                continue
            face = GL.GL_TEXTURE_CUBE_MAP_POSITIVE_X if target == GL.GL_TEXTURE_CUBE_MAP else target
            width, height, storage = (
                ask("glGetTexLevelParameteriv", face, level, fact)
                for fact in (
                    GL.GL_TEXTURE_WIDTH,
                    GL.GL_TEXTURE_HEIGHT,
                    GL.GL_TEXTURE_INTERNAL_FORMAT,
                )
            )
            return ImageStorage(int(target), width, height, storage, target in MULTISAMPLED)
    return None
