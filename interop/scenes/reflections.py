"""A curved mirror: CUDA finds each vertex's image in it, and GL draws those."""

import struct
from collections.abc import Sequence
from itertools import product

import numpy as np

from tileloupe.interop.gl.buffer import Buffer
from tileloupe.interop.scenes import shapes
from tileloupe.interop.scenes.geometry import GeometryMaps
from tileloupe.interop.scenes.mesh import SKY, Mesh, drawing_in_depth, mesh_program
from tileloupe.interop.scenes.moment import Moment
from tileloupe.interop.scenes.reflection_search import (
    HALVINGS,
    LARGEST_MISS,
    ROUNDS,
    SEEDS,
    ReflectionSearch,
)
from tileloupe.interop.scenes.scene import HOST, NUMPY, Scene, floats
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.formats import BY_NAME
from tileloupe.kernels.gl.texture import Framebuffer, Renderbuffer, Texture
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.series import Size

_WARP = 32


class Reflections(Scene):
    name = "reflections"
    summary = "CUDA finds each vertex's reflection in a curved mirror, and GL draws those vertices"
    routes = {  # noqa: RUF012
        "vertex-buffer": "The mirror's maps and the vertex buffer are mapped",
        HOST: "The maps and the vertices go through host memory",
    }

    def meshes(self) -> shapes.MeshData:
        return shapes.carousel(reach=2.2, steps=9 if self.route == NUMPY else 30)

    def mirror(self) -> shapes.MeshData:
        return shapes.sphere((0, 0.1, 0), 1.25, (0.2, 0.24, 0.32), 96)

    def build(self) -> None:
        objects, mirror = self.meshes(), self.mirror()
        self.constants = np.ascontiguousarray(objects.vertices[:, :3])
        ends = (extreme(mirror.vertices[:, :3], axis=0) for extreme in (np.min, np.max))
        self._mirror_box = np.array([(*corner, 1) for corner in product(*zip(*ends, strict=True))])
        self._geometry = GeometryMaps(self)
        self.output = reflected = self.own(Buffer((len(self.constants), 4)))
        self._objects, self._mirror = self.own(Mesh(objects, reflected)), self.own(Mesh(mirror))
        self._lit, self._reflected = self.own(mesh_program()), self.own(mesh_program("REFLECTED"))
        self.picture = self.own(Texture(*self.size, BY_NAME["GL_RGBA8"]))
        depth = self.own(Renderbuffer(*self.size, BY_NAME["GL_DEPTH24_STENCIL8"]))
        self._framebuffer = self.own(Framebuffer([self.picture, depth]))
        self.inputs, self.intermediates = self._geometry.maps, self._geometry.intermediates(1.25)

    def render(self, moment: Moment) -> None:
        self._geometry.render(self._mirror, moment.view_projection(self.size))

    def finish(self, moment: Moment) -> None:
        camera = moment.view_projection(self.size)
        self._framebuffer.draw_into()
        with drawing_in_depth((*SKY, 1)):
            self._objects.draw(self._lit, camera, moment.turntable)
            # The stencil marks where the mirror is in front, and the images are drawn only there.
            GL.glEnable(GL.GL_STENCIL_TEST)
            GL.glStencilFunc(GL.GL_ALWAYS, 1, 1)
            GL.glStencilOp(GL.GL_KEEP, GL.GL_KEEP, GL.GL_REPLACE)
            self._mirror.draw(self._lit, camera)
            GL.glStencilFunc(GL.GL_EQUAL, 1, 1)
            GL.glClear(GL.GL_DEPTH_BUFFER_BIT)
            self._objects.draw(self._reflected, camera, moment.turntable)
            GL.glDisable(GL.GL_STENCIL_TEST)

    def _covered(self, moment: Moment) -> tuple[Pixels, Pixels]:
        """Two corners of the part of the maps that the mirror may cover."""
        clip, last = (
            self._mirror_box @ moment.view_projection(self.size).T,
            np.subtract(self.size, 1),
        )
        if (clip[:, 3] <= 0).any():
            return np.zeros(2), last
        pixels = ((clip[:, :2] / clip[:, 3:] + 1) / 2 * self.size).clip(0, last)
        return pixels.min(axis=0), pixels.max(axis=0)

    @property
    def threads(self) -> Size:
        return _WARP, len(self.constants)

    def arguments(self, moment: Moment) -> bytes:
        packed = floats(moment.turntable, moment.eye, *self._covered(moment), LARGEST_MISS)
        return packed + struct.pack("4i", len(self.constants), SEEDS, ROUNDS, HALVINGS)

    def reference(self, read: Sequence[Pixels], moment: Moment, step: int = 1) -> Pixels:
        vertices = self.constants @ moment.turntable[:3, :3].T
        return ReflectionSearch(read[0], read[1], moment.eye).images(
            vertices, *self._covered(moment)
        )

    def expected_picture(self, reference: Pixels, moment: Moment, step: int) -> Pixels:
        self.output.write_from(reference.ctypes.data)
        self.finish(moment)
        return self.picture.read()[::step, ::step]
