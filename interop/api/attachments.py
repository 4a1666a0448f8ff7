"""Asking the bound read framebuffer what it is made of."""

from typing import NamedTuple

from tileloupe.interop.gl import state as gl_state
from tileloupe.interop.gl.state import UsageError, number
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.formats import BY_NAME, Format
from tileloupe.tiles.series import Size


class Attachment(NamedTuple):
    """The format and size of one of a framebuffer's images."""

    format: Format
    """A format that a blit from the attachment can fill without loss."""
    size: Size


KnownTargets = dict[int, int]
"""Each texture's target as last found, since finding it can raise GL errors."""


def _ask(place: int, fact: int) -> int:
    return gl_state.ask(
        "glGetFramebufferAttachmentParameteriv", GL.GL_READ_FRAMEBUFFER, place, fact
    )


def _kind_at(place: int) -> int:
    return _ask(place, GL.GL_FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE)


def _is_float(place: int) -> bool:
    return bool(_ask(place, GL.GL_FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE) == GL.GL_FLOAT)


def depth_of(framebuffer: int, known: KnownTargets) -> Attachment:
    place = GL.GL_DEPTH_ATTACHMENT if framebuffer else GL.GL_DEPTH
    bits = _kind_at(place) and _ask(place, GL.GL_FRAMEBUFFER_ATTACHMENT_DEPTH_SIZE)
    if not bits:
        raise UsageError(
            f"framebuffer {framebuffer} has no depth; attach some, or pass depth=False"
        )
    # A blit of depth needs the very same format, and that includes a stencil packed with it.
    stencil = place if framebuffer else GL.GL_STENCIL
    has_stencil = _kind_at(stencil) and _ask(stencil, GL.GL_FRAMEBUFFER_ATTACHMENT_STENCIL_SIZE)
    depth = f"{bits}F" if _is_float(place) else f"{bits}"
    names = [f"GL_DEPTH_COMPONENT{depth}"]
    if has_stencil:
        names.insert(0, f"GL_DEPTH{depth}_STENCIL8")
    if not (found := next(filter(None, map(BY_NAME.get, names)), None)):
        raise UsageError(f"framebuffer {framebuffer} has depth of {depth} bits; use 16, 24 or 32F")
    return Attachment(found, _size_at(place, known))


def colour_buffer(framebuffer: int, attachment: int) -> int:
    """An attachment's name for glReadBuffer.

    The default framebuffer gives its back buffer if it has one.
    """
    count = number(GL.GL_MAX_COLOR_ATTACHMENTS) if framebuffer else 1
    if not 0 <= attachment < count:
        raise UsageError(f"attachment= is {attachment}, and counts from 0 to {count - 1} here")
    if framebuffer:
        return int(GL.GL_COLOR_ATTACHMENT0 + attachment)
    return int(GL.GL_BACK_LEFT if _kind_at(GL.GL_BACK_LEFT) else GL.GL_FRONT_LEFT)


def colour_of(framebuffer: int, place: int, known: KnownTargets) -> Attachment:
    if not _kind_at(place):
        raise UsageError(
            f"framebuffer {framebuffer} has no such colour attachment; name another by "
            f"attachment=, or pass colour=False"
        )
    kind = _ask(place, GL.GL_FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE)
    bits = _ask(place, GL.GL_FRAMEBUFFER_ATTACHMENT_RED_SIZE)
    width = 8 if bits <= 8 else 16 if bits <= 16 else 32
    suffixes = {
        GL.GL_UNSIGNED_NORMALIZED: f"{width}",
        GL.GL_FLOAT: f"{width}F",
        GL.GL_UNSIGNED_INT: f"{width}UI",
        GL.GL_INT: f"{width}I",
    }
    return Attachment(BY_NAME[f"GL_RGBA{suffixes.get(kind, '32F')}"], _size_at(place, known))


def _size_at(place: int, known: KnownTargets) -> Size:
    kind = _kind_at(place)
    if kind == GL.GL_FRAMEBUFFER_DEFAULT:  # Only the window system knows its size.
        x, y, width, height = map(int, GL.glGetIntegerv(GL.GL_VIEWPORT))
        return x + width, y + height
    name = _ask(place, GL.GL_FRAMEBUFFER_ATTACHMENT_OBJECT_NAME)
    if kind == GL.GL_RENDERBUFFER:
        return gl_state.renderbuffer_storage(name)[1:3]
    level = _ask(place, GL.GL_FRAMEBUFFER_ATTACHMENT_TEXTURE_LEVEL)
    # GL_SAMPLES tells of the draw framebuffer, which is usually this one.
    likely = GL.GL_TEXTURE_2D_MULTISAMPLE if number(GL.GL_SAMPLES) else GL.GL_TEXTURE_2D
    if not (storage := gl_state.texture_storage(name, level, known.get(name, likely))):
        raise UsageError(f"texture {name} is of a kind that cannot be captured; render to a 2D one")
    known[name] = storage.target
    return storage.width, storage.height
