"""Drawing result tiles into the bound framebuffer."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from tileloupe.interop.comparison import tolerance_for
from tileloupe.interop.halving import MAX_HALVINGS, patches_after
from tileloupe.interop.results import Patch, Results
from tileloupe.kernels.gl.api import GL, as_buffer
from tileloupe.kernels.gl.program import Program
from tileloupe.kernels.gl.renderer import Renderer
from tileloupe.kernels.gl.texture import full_scale
from tileloupe.kernels.job import Job
from tileloupe.kernels.shaders import read_source
from tileloupe.tiles.display import Display
from tileloupe.tiles.grid import TILE_SIZE, Rect, merge_tiles, tiles_touching
from tileloupe.tiles.pixels import PixelFormat
from tileloupe.tiles.pyramid import reduced

BACKGROUND = (30, 31, 34)
_LEAST_MARK = 12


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

    @property
    def level(self) -> int:
        """The coarsest pyramid level that still has a pixel for each of the screen's."""
        return max(math.floor(math.log2(1 / self.zoom) + 1e-9), 0)

    @property
    def halvings(self) -> int:
        return min(self.level, MAX_HALVINGS)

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


@dataclass(frozen=True)
class Look:
    display: Display | None = None
    """Without one, the tile's first channels from black to white."""
    grid: bool = False
    shift: int = 0
    """Device pixels to the right."""


class Mosaic:
    def __init__(self, renderer: Renderer) -> None:
        # Software affords only four texels a pixel, which is a bilinear blend and not a box.
        self._taps = 2 if renderer.is_software else 3
        self._programs: dict[tuple[str, ...], Program] = {}
        for defines in ((), ("MINIFIES",)):  # Now, and not in the middle of the first zoom.
            self._use("mosaic.glsl", f"TAPS {self._taps}", *defines)

    def _use(self, file: str, *defines: str) -> Program:
        """A program for each case, since software GL pays for a branch that it does not take."""
        if (file, *defines) not in self._programs:
            lines = "".join(f"#define {define}\n" for define in defines)
            self._programs[file, *defines] = Program(lines + read_source("tileloupe.interop", file))
        self._programs[file, *defines].use()
        return self._programs[file, *defines]

    def clear(self) -> None:
        red, green, blue = (level / 255 for level in BACKGROUND)
        GL.glClearColor(red, green, blue, 1)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)

    def draw(
        self,
        results: Results,
        job: Job,
        viewport: Viewport,
        look: Look,
        *,
        halvings: int = 0,
        minus: Results | None = None,
    ) -> None:
        """Draw every tile of the job's view that has its result. With `minus`, where two differ."""
        display = look.display or Display.plain(job.source.format)
        view, viewport = reduced(job.view, halvings), viewport.at_level(job.level + halvings)
        defines = ["MINIFIES"] * (viewport.zoom < 1) + ["IS_LINEAR"] * display.is_linear
        if minus:
            program = self._difference(job, defines)
        else:
            program = self._use("mosaic.glsl", f"TAPS {self._taps}", *defines)
        # Positions count from the view's corner, so that float32 is exact enough in any image.
        corner = viewport.left - view.x, viewport.top - view.y
        GL.glUniform4f(program["camera"], *corner, 1 / viewport.zoom, viewport.height)
        GL.glUniform1f(program["shift"], look.shift)
        GL.glUniform1i(program["shows_grid"], look.grid)
        GL.glUniform1i(program["tile_side"], TILE_SIZE >> halvings)
        _set_display(program, display, job.image.format)
        current = results.ledger.current(job)
        for region in merge_tiles(current, tiles_touching(job.view), job.bounds):
            for patch in patches_after(halvings, results, region):
                patch.texture.bind()
                if minus:
                    _draw_against(program, patch, minus, view, viewport)
                else:
                    _draw_patch(program, patch, view, viewport, look.shift)

    def mark_damage(self, regions: Collection[Rect], viewport: Viewport, look: Look) -> None:
        if not regions:
            return
        program = self._use("damage.glsl")
        for region in _joined(regions):
            # At least a few stripes, however far away.
            box = viewport.screen_region(region)
            if box.area:
                box = box.grown(*(max(_LEAST_MARK - side, 0) // 2 for side in box[2:]))
                program.cover(box.x + look.shift, viewport.height - box.bottom, *box[2:])

    def _difference(self, job: Job, defines: list[str]) -> Program:
        program = self._use("mosaic.glsl", "TAPS 64", "DIFFERENCE", *defines)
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
        while self._programs:
            self._programs.popitem()[1].close()


def _joined(regions: Iterable[Rect]) -> list[Rect]:
    """Neighbours in a row as one. A file that has vanished fails tile by tile."""
    rows: list[Rect] = []
    for region in sorted(regions, key=lambda each: (each.y, each.height, each.x)):
        if rows and rows[-1][1::2] == region[1::2] and region.x <= rows[-1].right:
            rows[-1] = rows[-1]._replace(width=max(rows[-1].right, region.right) - rows[-1].x)
        else:
            rows.append(region)
    return rows


def _set_display(program: Program, display: Display, layout: PixelFormat) -> None:
    """Each of red, green, blue and alpha is (lane - low) * gain."""
    scale, lanes = full_scale(layout.tile_dtype), layout.channel_lanes
    picks = *display.picks, layout.channels - 1 if layout.has_alpha else None
    picking, lows, gains = np.zeros((4, 4), np.float32), [0.0, 0.0, 0.0, -1.0], [1.0] * 4
    for place, (low, high) in enumerate((*display.ranges, (layout.black, layout.white))):
        if (pick := picks[place]) in lanes:
            picking[lanes[pick], place] = 1
            lows[place], gains[place] = low / scale, min(scale / (high - low), 1e38)
    GL.glUniformMatrix4fv(program["picking"], 1, False, as_buffer(picking))
    GL.glUniform4i(program["is_shown"], *(int(row.any()) for row in picking))
    GL.glUniform4f(program["lows"], *lows)
    GL.glUniform4f(program["gains"], *gains)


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
