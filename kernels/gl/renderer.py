"""What stands behind the current GL context."""

from dataclasses import dataclass

from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl.api import GL

MINIMUM_VERSION = (4, 1)
COMPUTE_VERSION = (4, 3)
_SOFTWARE_NAMES = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render")


@dataclass(frozen=True)
class Renderer:
    """The name, version and limits of the GL implementation behind a context."""

    name: str
    version: str
    max_texture_size: int
    has_compute_shaders: bool

    @classmethod
    def current(cls) -> "Renderer":
        name, version = _text(GL.GL_RENDERER), _text(GL.GL_VERSION)
        numbers = _number(GL.GL_MAJOR_VERSION), _number(GL.GL_MINOR_VERSION)
        if numbers < MINIMUM_VERSION:
            raise GpuError(
                f"{name} offers OpenGL {version}, and 4.1 is needed; update the graphics driver "
                f"or set LIBGL_ALWAYS_SOFTWARE=1"
            )
        return cls(name, version, _number(GL.GL_MAX_TEXTURE_SIZE), numbers >= COMPUTE_VERSION)

    @property
    def is_software(self) -> bool:
        return any(mark in self.name.lower() for mark in _SOFTWARE_NAMES)

    @property
    def prefers_compute(self) -> bool:
        """Whether to draw by compute shaders. A data-centre GPU has few units for fragments."""
        return self.has_compute_shaders and not self.is_software


def _text(name: int) -> str:
    return (GL.glGetString(name) or b"unknown").decode(errors="replace")


def _number(name: int) -> int:
    return int(GL.glGetIntegerv(name))
