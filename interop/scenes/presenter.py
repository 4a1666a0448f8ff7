"""Drawing scenes' pictures and buffers into the bound framebuffer."""

from tileloupe.interop import Capture
from tileloupe.interop.scenes.moment import projection
from tileloupe.interop.scenes.scene import Intermediate
from tileloupe.kernels.compile.shaders import read_source
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.program import Program
from tileloupe.kernels.gl.texture import Texture
from tileloupe.tiles.grid import Rect


class ScenePresenter:
    """The program that shows a scene's images. Boxes count from the bottom left, as in GL."""

    def __init__(self) -> None:
        self._program, self._capture = Program(read_source(__package__, "show.glsl")), Capture()

    def show(self, picture: Texture, box: Rect, minus: Texture | None = None) -> None:
        if minus:
            GL.glActiveTexture(GL.GL_TEXTURE1)
            minus.bind()
            GL.glActiveTexture(GL.GL_TEXTURE0)
        self._draw(picture, box, (1, 0), minus is not None)

    def show_buffer(self, buffer: Intermediate, box: Rect) -> None:
        capture, framebuffer = self._capture, buffer.framebuffer
        if buffer.attachment is None:
            capture.take(framebuffer.name, colour=False, projection=projection(framebuffer.size))
        else:
            capture.take(framebuffer.name, depth=False, attachment=buffer.attachment)
        captured = capture.captured_depth if buffer.attachment is None else capture.captured_colour
        self._draw(captured.texture, box, (buffer.gain, buffer.offset), False)

    def _draw(self, image: Texture, box: Rect, scale: tuple[float, float], differs: bool) -> None:
        program = self._program
        program.use()
        image.bind()
        GL.glUniform1i(program["other"], 1)
        GL.glUniform4f(program["box"], *box)
        GL.glUniform2f(program["scale"], *scale)
        GL.glUniform1i(program["is_grey"], image.format.channels == 1)
        GL.glUniform1i(program["shows_difference"], differs)
        program.cover(*box)

    def close(self) -> None:
        self._capture.close()
        self._program.close()
