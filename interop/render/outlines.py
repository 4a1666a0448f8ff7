"""Drawing objects' outlines over the picture."""

from typing import NamedTuple

from tileloupe.interop.render.viewport import Viewport
from tileloupe.kernels.compile.shaders import read_source
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.formats import BY_NAME
from tileloupe.kernels.gl.program import Program
from tileloupe.kernels.gl.texture import Texture
from tileloupe.kernels.objects.patch import LabelPatch
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pyramid import reduced

_FILL_OPACITY = 0.5
_GL_ALIGNMENT = 4


class OutlineStyle(NamedTuple):
    """How objects are drawn."""

    width: int
    """Of a line, in device pixels."""
    is_filled: bool
    marked: tuple[int, Rect] | None
    """The code and the box of the selected object."""


class OutlineRenderer:
    """The renderer of one patch of labels. Its GL context must be current for every call."""

    def __init__(self) -> None:
        """Raises GpuError, as do the other calls."""
        self._program = Program(read_source(__package__, "outlines.glsl"))
        self._texture: Texture | None = None
        self._uploaded: LabelPatch | None = None

    def draw(
        self, patch: LabelPatch, image: Rect, viewport: Viewport, shift: int, style: OutlineStyle
    ) -> None:
        """Into the bound framebuffer, with the picture `shift` device pixels to the right."""
        program, view, (x, y) = self._program, viewport.at_level(patch.level), patch.region[:2]
        GL.glActiveTexture(GL.GL_TEXTURE0)
        self._texture_of(patch).bind()
        program.use()
        GL.glUniform2f(program["origin"], view.left - x, view.top - y)
        GL.glUniform1f(program["zoom"], view.zoom)
        GL.glUniform2f(program["corner"], shift, view.height)
        right, bottom = (side / (1 << patch.level) for side in image[2:])
        GL.glUniform4f(program["image"], -x, -y, right - x, bottom - y)
        GL.glUniform1f(program["width"], style.width)
        GL.glUniform1f(program["fill"], _FILL_OPACITY * style.is_filled)
        code, box = style.marked or (0, image)
        box = reduced(box, patch.level).moved(-x, -y)
        GL.glUniform1ui(program["marked"], code)
        GL.glUniform4f(program["marked_box"], box.x, box.y, box.right, box.bottom)
        GL.glEnable(GL.GL_BLEND)
        GL.glBlendFuncSeparate(GL.GL_SRC_ALPHA, GL.GL_ONE_MINUS_SRC_ALPHA, GL.GL_ZERO, GL.GL_ONE)
        program.cover(shift, 0, view.width, view.height)
        GL.glDisable(GL.GL_BLEND)

    def _texture_of(self, patch: LabelPatch) -> Texture:
        texture, size, dtype = self._texture, patch.region[2:], patch.codes.dtype
        if texture and patch is self._uploaded:
            return texture
        if not (texture and (texture.size, texture.dtype) == (size, dtype)):
            self._close_texture()
            texture = self._texture = Texture(*size, BY_NAME[f"GL_R{8 * dtype.itemsize}UI"])
        GL.glPixelStorei(GL.GL_UNPACK_ALIGNMENT, 1)
        texture.upload(texture.bounds, patch.codes)
        GL.glPixelStorei(GL.GL_UNPACK_ALIGNMENT, _GL_ALIGNMENT)
        self._uploaded = patch
        return texture

    def _close_texture(self) -> None:
        if self._texture:
            self._texture.close()
        self._texture = self._uploaded = None

    def close(self) -> None:
        self._close_texture()
        self._program.close()
