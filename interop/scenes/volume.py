"""A cloud that CUDA lays over GL's meshes, and that they reach into."""

import struct
from collections.abc import Sequence
from functools import cache

import numpy as np
import scipy  # It loads ndimage on first use, which is not at the start.

from tileloupe.interop import Capture
from tileloupe.interop.scenes import shapes
from tileloupe.interop.scenes.mesh import SKY, Mesh, drawing_in_depth, mesh_program
from tileloupe.interop.scenes.moment import Moment
from tileloupe.interop.scenes.ports import DepthCapturePort, Port
from tileloupe.interop.scenes.scene import (
    HOST,
    PIXEL_BUFFER,
    Intermediate,
    Scene,
    floats,
    opaque_bytes,
    unit,
)
from tileloupe.kernels.cuda.device import Device
from tileloupe.kernels.gl.formats import BY_NAME
from tileloupe.kernels.gl.texture import Framebuffer, GlImage, Renderbuffer
from tileloupe.tiles.pixels import Pixels

THIN_COLOUR, THICK_COLOUR = np.array([0.15, 0.35, 1.0]), np.array([1.0, 0.75, 0.3])
_SIDE, _STEPS = 64, 48
_BLIT = "blit"


@cache
def _cloud() -> Pixels:
    """Wisps that thicken towards the middle, from 0 to 1."""
    wisps = scipy.ndimage.gaussian_filter(np.random.default_rng(3).normal(size=(_SIDE,) * 3), 2.5)
    radius = np.linalg.norm(np.indices(wisps.shape) * 2 / (_SIDE - 1) - 1, axis=0)
    densities: Pixels = ((1 - radius**2).clip(0) * (0.3 + 0.45 * wisps / wisps.std())).clip(0, 1)
    return densities.astype(np.float32)


class Volume(Scene):
    name = "volume"
    summary = "CUDA marches rays through a volume, as far as the depth of GL's meshes"
    routes = {  # noqa: RUF012
        _BLIT: "Depth is blitted, copied into R32F and mapped",
        PIXEL_BUFFER: "Depth is read into a pixel buffer, which is mapped",
        HOST: "Depth and the picture go through host memory",
    }
    reads_output = True
    extinction = 5.0
    """For each unit of length, at density 1."""

    def meshes(self) -> shapes.MeshData:
        return shapes.carousel(reach=1.1, steps=24)

    def densities(self) -> Pixels:
        return _cloud()

    def build(self) -> None:
        colour, depth = (
            self.own(Renderbuffer(*self.size, BY_NAME[name]))
            for name in ("GL_RGBA8", "GL_DEPTH24_STENCIL8")
        )
        # The captures are told only its name, as if it were another program's.
        self._framebuffer = self.own(Framebuffer([colour, depth]))
        self._mesh, self._program = self.own(Mesh(self.meshes())), self.own(mesh_program())
        self._colour = self.own(Capture())
        self._colour.take(self._framebuffer.name, depth=False)
        self.output = self.picture = self._colour.captured_colour.texture
        self.inputs, self.constants = [depth], self.densities()
        self.intermediates = [
            Intermediate("Meshes", self._framebuffer, 0),
            Intermediate("Depth", self._framebuffer, None, -1 / 12, 1),
        ]

    def render(self, moment: Moment) -> None:
        self._framebuffer.draw_into()
        with drawing_in_depth((*SKY, 1)):
            self._mesh.draw(self._program, moment.view_projection(self.size), moment.turntable)
        self._colour.take(self._framebuffer.name, depth=False)

    def input_port(self, device: Device, target: GlImage) -> Port:
        if self.route == _BLIT:
            return DepthCapturePort(self._framebuffer.name)
        return super().input_port(device, target)

    def arguments(self, moment: Moment) -> bytes:
        unprojection = np.linalg.inv(moment.view_projection(self.size))
        packed = floats(unprojection, moment.eye, THIN_COLOUR, THICK_COLOUR, self.extinction)
        return packed + struct.pack("2i", len(self.constants), _STEPS)

    def reference(self, read: Sequence[Pixels], moment: Moment, step: int = 1) -> Pixels:
        depth, behind = (each[::step, ::step] for each in read)
        (width, height), eye = self.size, moment.eye
        y, x = np.mgrid[:height:step, :width:step] + 0.5
        window = np.dstack([x / width, y / height, depth, np.ones_like(x)])
        surface = (2 * window - 1) @ np.linalg.inv(moment.view_projection(self.size)).T
        rays = surface[..., :3] / surface[..., 3:] - eye
        with np.errstate(all="ignore"):
            walls = (np.array([-1, 1]) - eye[:, None]) / unit(rays)[..., None]
        start = walls.min(axis=3).max(axis=2).clip(0)
        end = np.minimum(walls.max(axis=3).min(axis=2), np.linalg.norm(rays, axis=2))
        hit, colours = start < end, behind[..., :3] / 255
        lengths = (end - start)[hit, None] / _STEPS
        along = start[hit, None] + lengths * (np.arange(_STEPS) + 0.5)
        points = eye[:, None, None] + unit(rays[hit]).T[..., None] * along
        cells = (points[::-1] + 1) / 2 * (len(self.constants) - 1)
        density = scipy.ndimage.map_coordinates(self.constants, cells, order=1, mode="nearest")
        passed = np.exp(-self.extinction * lengths * density.cumsum(axis=1))
        stopped = -np.diff(passed, axis=1, prepend=1)
        thick = (stopped * density).sum(axis=1, keepdims=True)
        own = thick * THICK_COLOUR + (1 - passed[:, -1:] - thick) * THIN_COLOUR
        colours[hit] = own + passed[:, -1:] * colours[hit]
        return opaque_bytes(colours)
