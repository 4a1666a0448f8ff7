"""Drawing result tiles into the bound framebuffer."""

import math
from dataclasses import dataclass

from tileloupe.interop.comparison import tolerance_for
from tileloupe.interop.results import Patch, Results
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.program import Program
from tileloupe.kernels.gl.renderer import Renderer
from tileloupe.kernels.gl.texture import full_scale
from tileloupe.kernels.job import Job
from tileloupe.kernels.shaders import read_source
from tileloupe.tiles.grid import Rect, merge_tiles, tiles_touching

BACKGROUND = (30, 31, 34)


@dataclass(frozen=True)
class Viewport:
    """A screen area in device pixels, and the part of the image that it looks at."""

    width: int
    height: int
    left: float
    top: float
    zoom: float
    """Device pixels for each image pixel."""

    def at_level(self, level: int) -> "Viewport":
        scale = 1 << level
        return Viewport(
            self.width, self.height, self.left / scale, self.top / scale, self.zoom * scale
        )

    def image_point(self, x: float, y: float) -> tuple[float, float]:
        return self.left + x / self.zoom, self.top + y / self.zoom

    @property
    def image_region(self) -> Rect:
        right, bottom = self.image_point(self.width, self.height)
        return Rect.from_edges(
            math.floor(self.left), math.floor(self.top), math.ceil(right), math.ceil(bottom)
        )

    def screen_region(self, region: Rect) -> Rect:
        return Rect.from_edges(
            math.floor((region.x - self.left) * self.zoom),
            math.floor((region.y - self.top) * self.zoom),
            math.ceil((region.right - self.left) * self.zoom),
            math.ceil((region.bottom - self.top) * self.zoom),
        ).clipped(Rect(0, 0, self.width, self.height))


class Mosaic:
    def __init__(self, renderer: Renderer) -> None:
        # Zoomed out, a pixel averages up to this many texels a side. Software affords few.
        taps = 4 if renderer.is_software else 8
        code = read_source("tileloupe.interop", "mosaic.glsl")
        self._program = Program(f"#define MAX_TAPS {taps}\n{code}")
        self._difference_code = f"#define MAX_TAPS 32\n#define DIFFERENCE\n{code}"
        self._difference_program: Program | None = None

    def clear(self) -> None:
        red, green, blue = (level / 255 for level in BACKGROUND)
        GL.glClearColor(red, green, blue, 1)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT)

    def draw(
        self,
        results: Results,
        job: Job,
        viewport: Viewport,
        grid: bool = False,
        *,
        shift: int = 0,
        minus: Results | None = None,
    ) -> None:
        """Draw every tile of the job's view that has a result, `shift` pixels to the right.

        With `minus`, draw where the two differ.
        """
        program = self._difference(job) if minus else self._program
        view, pixel_format = job.view, job.source.format
        viewport = viewport.at_level(job.level)
        program.use()
        # Positions count from the view's corner, so that float32 is exact enough in any image.
        corner = viewport.left - view.x, viewport.top - view.y
        GL.glUniform4f(program["camera"], *corner, 1 / viewport.zoom, viewport.height)
        GL.glUniform1f(program["shift"], shift)
        scale = full_scale(results.dtype)
        span = pixel_format.white - pixel_format.black
        GL.glUniform2f(program["contrast"], pixel_format.black / scale, scale / span)
        GL.glUniform1i(program["has_alpha"], pixel_format.has_alpha)
        GL.glUniform1i(program["shows_grid"], grid)
        for region in merge_tiles(results.ledger.filled(view), tiles_touching(view), job.bounds):
            for patch in results.patches(region):
                patch.texture.bind()
                if minus:
                    _draw_against(program, patch, minus, view, viewport)
                else:
                    _draw_patch(program, patch, view, viewport, shift)

    def _difference(self, job: Job) -> Program:
        program = self._difference_program = self._difference_program or Program(
            self._difference_code
        )
        program.use()
        pixel_format = job.source.format
        tolerance = tolerance_for(pixel_format, pixel_format.white)
        # Half a level more, since a normalised texel is not exact.
        slack = 0 if pixel_format.is_float else 0.5
        GL.glUniform1f(
            program["tolerance"], (tolerance + slack) / full_scale(pixel_format.tile_dtype)
        )
        GL.glUniform1i(program["others"], 1)
        return program

    def close(self) -> None:
        self._program.close()
        if self._difference_program:
            self._difference_program.close()


def _draw_patch(program: Program, patch: Patch, view: Rect, viewport: Viewport, shift: int) -> None:
    GL.glUniform4i(program["region"], *patch.region.moved(-view.x, -view.y))
    GL.glUniform2i(program["first_texel"], patch.x, patch.y)
    box = viewport.screen_region(patch.region)
    program.cover(box.x + shift, viewport.height - box.bottom, box.width, box.height)


def _draw_against(
    program: Program, patch: Patch, others: Results, view: Rect, viewport: Viewport
) -> None:
    for other in others.patches(patch.region):
        GL.glActiveTexture(GL.GL_TEXTURE1)
        other.texture.bind()
        GL.glActiveTexture(GL.GL_TEXTURE0)
        GL.glUniform2i(program["other_first_texel"], other.x, other.y)
        x, y = patch.x + other.region.x - patch.region.x, patch.y + other.region.y - patch.region.y
        _draw_patch(program, Patch(other.region, patch.texture, x, y), view, viewport, 0)
