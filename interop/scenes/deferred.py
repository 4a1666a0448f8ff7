"""Deferred shading: GL leaves positions and normals, and CUDA lights them."""

import math
import struct
from collections.abc import Sequence

import numpy as np

from tileloupe.interop.scenes import shapes
from tileloupe.interop.scenes.geometry import GeometryMaps
from tileloupe.interop.scenes.mesh import SKY, Mesh
from tileloupe.interop.scenes.moment import Moment
from tileloupe.interop.scenes.scene import HOST, PIXEL_BUFFER, Scene, floats, opaque_bytes, unit
from tileloupe.kernels.gl.formats import BY_NAME
from tileloupe.kernels.gl.texture import Texture
from tileloupe.tiles.pixels import Pixels

AMBIENT, FALLOFF, SHININESS = 0.16, 6.0, 60.0
_LIGHTS = 64
_RENDERBUFFERS = "renderbuffers"


class Deferred(Scene):
    name = "deferred"
    summary = f"CUDA lights GL's float positions and normals with {_LIGHTS} lights"
    routes = {  # noqa: RUF012
        "textures": "The two RGBA32F attachments are textures, mapped directly",
        _RENDERBUFFERS: "They are renderbuffers, mapped directly",
        PIXEL_BUFFER: "They are read into pixel buffers, which are mapped",
        HOST: "They and the picture go through host memory",
    }

    def meshes(self) -> shapes.MeshData:
        middle = shapes.sphere((0, -0.3, 0), 0.9, (0.7,) * 3, 32)
        return shapes.joined([shapes.carousel(reach=2, steps=24), middle])

    def lights(self, moment: Moment) -> Pixels:
        """Position and colour. They circle at their own speeds, spread by the golden angle."""
        number = np.arange(_LIGHTS)
        angle = 2.39996 * number + moment.seconds * np.where(number % 2, 0.3, -0.5)
        radius = 1.2 + 2.8 * np.sqrt(number / _LIGHTS)
        height = shapes.FLOOR_HEIGHT + 0.3 + 1.6 * (number % 4 == 0)
        colours = (0.5 + 0.5 * np.cos(number[:, None] + math.tau * np.arange(3) / 3)) ** 2
        return np.column_stack(
            [radius * np.cos(angle), height, radius * np.sin(angle), 2 * colours]
        )

    def build(self) -> None:
        self._geometry = GeometryMaps(self, in_renderbuffers=self.route == _RENDERBUFFERS)
        self._mesh = self.own(Mesh(self.meshes()))
        self.output = self.picture = self.own(Texture(*self.size, BY_NAME["GL_RGBA8"]))
        self.inputs, self.intermediates = self._geometry.maps, self._geometry.intermediates(reach=3)

    def render(self, moment: Moment) -> None:
        self._geometry.render(self._mesh, moment.view_projection(self.size), moment.turntable)

    def arguments(self, moment: Moment) -> bytes:
        lights = self.lights(moment)
        return struct.pack("i", len(lights)) + floats(
            moment.eye, SKY, AMBIENT, FALLOFF, SHININESS, lights
        )

    def reference(self, read: Sequence[Pixels], moment: Moment, step: int = 1) -> Pixels:
        positions, normals = (each[::step, ::step] for each in read)
        is_surface = positions[..., 3] != 0
        points, (normal, brightness) = (
            positions[is_surface, :3],
            np.split(normals[is_surface], [3], 1),
        )
        to_eye, lit = unit(moment.eye - points), np.repeat(AMBIENT * brightness, 3, axis=1)
        for light in self.lights(moment):
            to_light = light[:3] - points
            squared = np.einsum("ij,ij->i", to_light, to_light)[:, None]
            to_light /= np.sqrt(squared)
            facing, highlight = (
                np.einsum("ij,ij->i", normal, direction)[:, None].clip(0)
                for direction in (to_light, unit(to_light + to_eye))
            )
            lit += light[3:] * (
                facing * (brightness + highlight**SHININESS) / (1 + FALLOFF * squared)
            )
        colours = np.full((*is_surface.shape, 3), SKY)
        colours[is_surface] = lit
        return opaque_bytes(colours)
