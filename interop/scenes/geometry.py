"""Positions and normals for every pixel, in float targets so that nothing is clamped."""

from tileloupe.interop.scenes.mesh import Mesh, drawing_in_depth, mesh_program
from tileloupe.interop.scenes.moment import Transform
from tileloupe.interop.scenes.scene import Intermediate, Scene
from tileloupe.kernels.gl.formats import BY_NAME
from tileloupe.kernels.gl.texture import Framebuffer, GlImage, Renderbuffer, Texture


class GeometryMaps:
    """Two float images of a scene's positions and normals.

    The first one's alpha is 1 where there is a surface, and the second one's is the surface's
    brightness.
    """

    def __init__(self, scene: Scene, in_renderbuffers: bool = False) -> None:
        kind = Renderbuffer if in_renderbuffers else Texture
        self.maps: list[GlImage] = [
            scene.own(kind(*scene.size, BY_NAME["GL_RGBA32F"])) for _ in range(2)
        ]
        depth = scene.own(Renderbuffer(*scene.size, BY_NAME["GL_DEPTH_COMPONENT24"]))
        self.framebuffer = scene.own(Framebuffer([*self.maps, depth]))
        self._program = scene.own(mesh_program("GEOMETRY"))

    def intermediates(self, reach: float) -> list[Intermediate]:
        return [
            Intermediate("Positions", self.framebuffer, 0, 0.5 / reach, 0.5),
            Intermediate("Normals", self.framebuffer, 1, 0.5, 0.5),
        ]

    def render(
        self, mesh: Mesh, view_projection: Transform, model: Transform | None = None
    ) -> None:
        self.framebuffer.draw_into()
        with drawing_in_depth((0, 0, 0, 0)):
            mesh.draw(self._program, view_projection, model)
