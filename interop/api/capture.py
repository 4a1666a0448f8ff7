"""Public: colour and depth of anyone's framebuffer, in textures that CUDA can share."""

import operator
from typing import Any, Self

from tileloupe.interop.api import attachments
from tileloupe.interop.api.attachments import Attachment
from tileloupe.interop.api.depth_copy import VIEWPORT_ARRAY, DepthCopy, checked_projection
from tileloupe.interop.api.handles import SharedImage, share_texture
from tileloupe.interop.gl.state import (
    SavedGlState,
    UsageError,
    extensions,
    forget_errors,
    number,
    require_context,
)
from tileloupe.kernels.gl.api import GL, check_errors
from tileloupe.kernels.gl.formats import BY_NAME
from tileloupe.kernels.gl.texture import Texture
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.series import Size


class CapturedTexture:
    """A texture that holds one captured image, and follows its size and format.

    It is registered with CUDA only when `shared` is first asked for.
    """

    def __init__(self, what: str) -> None:
        self._what = what
        self._texture: Texture | None = None
        self._shared: SharedImage | None = None
        self.is_fresh = False

    @property
    def texture(self) -> Texture:
        if not (self._texture and self.is_fresh):
            raise UsageError(
                f"no {self._what} has been captured; call take({self._what}=True) first"
            )
        return self._texture

    @property
    def shared(self) -> SharedImage:
        texture = self.texture
        if not self._shared or self._shared.is_closed:
            self._shared = share_texture(texture.name)
            self._shared.registration.protect(texture)
        return self._shared

    def check_unmapped(self, doing: str) -> None:
        if self._shared:
            self._shared.check_unmapped(doing)

    def fit(self, wanted: Attachment) -> bool:
        """Give the texture this format and size, and return whether that took a new one."""
        if self._texture and (self._texture.format, self._texture.size) == wanted:
            return False
        self.close()
        with SavedGlState() as state:
            state.keep_framebuffers()
            state.unbind_pixel_buffers()
            forget_errors()
            self._texture = Texture(*wanted.size, wanted.format)
            _ = self._texture.framebuffer
        return True

    def read(self) -> Pixels:
        self.check_unmapped(f"read_{self._what}()")
        with SavedGlState() as state:
            state.keep_framebuffers()
            state.unbind_pixel_buffers()
            state.pack_tightly()
            state.keep(GL.GL_CLAMP_READ_COLOR, GL.glClampColor, GL.GL_CLAMP_READ_COLOR)
            GL.glClampColor(GL.GL_CLAMP_READ_COLOR, GL.GL_FALSE)
            return self.texture.read()

    def close(self) -> None:
        if self._shared:
            self._shared.close()
        if self._texture:
            self._texture.close()
        self._shared = self._texture = None


class Capture:
    """A copy of a framebuffer's colour and depth, in textures that CUDA can share.

    It belongs to the GL context that is current at its first `take`. Taking and reading need no
    CUDA.
    """

    def __init__(self) -> None:
        self.captured_colour = CapturedTexture("colour")
        self.captured_depth = CapturedTexture("depth")
        self._blitted_depth = CapturedTexture("depth")
        self._depth_copy: DepthCopy | None = None
        self._is_closed = False
        self._context: int | None = None
        self._extensions: set[bytes] = set()
        self._known_targets: attachments.KnownTargets = {}

    def _check(self, doing: str) -> None:
        if self._is_closed:
            raise UsageError("this Capture is closed; make a new one")
        context = require_context(doing, self._context)
        if self._context is None:
            self._context, self._extensions = context, extensions()

    @property
    def colour(self) -> SharedImage:
        self._check("Capture.colour")
        return self.captured_colour.shared

    @property
    def depth(self) -> SharedImage:
        self._check("Capture.depth")
        return self.captured_depth.shared

    def read_colour(self) -> Pixels:
        self._check("read_colour()")
        return self.captured_colour.read()

    def read_depth(self) -> Pixels:
        self._check("read_depth()")
        return self.captured_depth.read()

    def take(
        self,
        framebuffer: int | None = None,
        *,
        colour: bool = True,
        depth: bool = True,
        projection: Any = None,
        attachment: int = 0,
        size: Size | None = None,
    ) -> None:
        """Copy from a framebuffer, by default the one that is being drawn to, on the GPU."""
        self._check("take()")
        matrix = None if projection is None else checked_projection(projection)
        for each in (self.captured_colour, self.captured_depth):
            each.check_unmapped("take()")
            each.is_fresh = False
        with SavedGlState() as state:
            name = _bind_to_read(framebuffer, state)
            state.keep_texture()
            has_many = VIEWPORT_ARRAY in self._extensions
            (state.disable_first if has_many else state.disable)(GL.GL_SCISSOR_TEST)
            state.disable(GL.GL_FRAMEBUFFER_SRGB, GL.GL_RASTERIZER_DISCARD)
            if colour:
                self._take_colour(name, attachment, size)
            if depth:
                found = _sized(attachments.depth_of(name, self._known_targets), size, name)
                _blit(found, self._blitted_depth, GL.GL_DEPTH_BUFFER_BIT)
                self.captured_depth.fit(Attachment(BY_NAME["GL_R32F"], found.size))
                self.captured_depth.is_fresh = True
                self._depth_copy = self._depth_copy or DepthCopy(self._extensions)
                textures = self._blitted_depth.texture, self.captured_depth.texture
                self._depth_copy.run(state, *textures, matrix)

    def _take_colour(self, framebuffer: int, attachment: int, size: Size | None) -> None:
        buffer = attachments.colour_buffer(framebuffer, attachment)
        found = _sized(
            attachments.colour_of(framebuffer, buffer, self._known_targets), size, framebuffer
        )
        with SavedGlState() as state:  # The read buffer is the framebuffer's own state.
            state.keep(GL.GL_READ_BUFFER, GL.glReadBuffer)
            state.disable(GL.GL_DITHER)
            GL.glReadBuffer(buffer)
            _blit(found, self.captured_colour, GL.GL_COLOR_BUFFER_BIT)

    def close(self) -> None:
        if self._context and not self._is_closed:
            self._check("close()")
        for each in (self.captured_colour, self.captured_depth, self._blitted_depth):
            each.close()
        if self._depth_copy:
            self._depth_copy.close()
        self._is_closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _bind_to_read(given: int | None, state: SavedGlState) -> int:
    try:
        name = number(GL.GL_DRAW_FRAMEBUFFER_BINDING) if given is None else operator.index(given)
    except TypeError:
        raise UsageError(
            f"take() wants the framebuffer's GL name, a number, not {given!r}"
        ) from None
    if name and not (0 < name < 2**32 and GL.glIsFramebuffer(name)):
        raise UsageError(f"the current context has no framebuffer {name}; 0 is the default one")
    state.keep_framebuffers()
    GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, name)
    if GL.glCheckFramebufferStatus(GL.GL_READ_FRAMEBUFFER) != GL.GL_FRAMEBUFFER_COMPLETE:
        cause = "is incomplete" if name else "does not exist here; name the one that you draw to"
        raise UsageError(f"framebuffer {name} {cause}")
    return name


def _sized(found: Attachment, size: Size | None, framebuffer: int) -> Attachment:
    try:
        width, height = map(operator.index, found.size if size is None else size)
    except (TypeError, ValueError):
        raise UsageError(f"size= takes (width, height) in pixels, not {size!r}") from None
    most = found.size if framebuffer else (width, height)
    if not (0 < width <= most[0] and 0 < height <= most[1]):
        raise UsageError(
            f"{width}x{height} pixels cannot be captured from framebuffer {framebuffer}; pass a "
            f"size= that lies inside it"
        )
    return Attachment(found.format, (width, height))


def _blit(found: Attachment, into: CapturedTexture, mask: int) -> None:
    """Copy an attachment. Multisampled colour becomes its mean, and depth one of its samples."""
    is_new, into.is_fresh, box = into.fit(found), True, (0, 0, *found.size)
    GL.glBindFramebuffer(GL.GL_DRAW_FRAMEBUFFER, into.texture.framebuffer.name)
    GL.glBlitFramebuffer(*box, *box, mask, GL.GL_NEAREST)
    GL.glFlush()  # The GPU can be at it while Python goes on.
    if is_new:  # Only then, since asking waits for the driver and takes the caller's errors too.
        check_errors(f"copying {found.format.name} from the framebuffer")
