"""Results reduced by 2, 4, 8 and so on, so that a zoomed-out view averages every texel cheaply."""

import operator
from collections.abc import Iterable, Iterator

import numpy as np

from tileloupe.interop.render.results import Halving, Patch, Results
from tileloupe.kernels.compile.shaders import read_source
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.program import GROUP_SIDE, Call, Program
from tileloupe.kernels.gl.renderer import Renderer
from tileloupe.kernels.gl.texture import Texture, full_scale
from tileloupe.tiles.grid import TILE_SIZE, Rect, merge_tiles, tiles_touching
from tileloupe.tiles.pyramid import reduced

# Down to one texel for a tile.
MAX_HALVINGS = TILE_SIZE.bit_length() - 1


def patches_after(halvings: int, results: Results, region: Rect) -> Iterator[Patch]:
    """The patches of a region after some halvings.

    `region` counts full-size texels, and the patches' regions count halved ones.
    """
    if not halvings:
        return results.patches(region)
    texture = results.halvings[halvings - 1].texture
    return (
        Patch(reduced(piece, halvings), texture, x >> halvings, y >> halvings)
        for piece, x, y in results.slots.pieces(region)
    )


def _size_in_texels(patch: Patch, bounds: Rect, halvings: int) -> tuple[float, float]:
    """The patch's size in texels, of which the last may lie partly beyond the image."""
    x, y, width, height = patch.region
    scale = 1 << halvings
    return min(bounds.right / scale - x, width), min(bounds.bottom / scale - y, height)


class Halver:
    """The program that reduces result tiles by halves, for a zoomed-out view."""

    def __init__(self, renderer: Renderer) -> None:
        self._computes = renderer.prefers_compute
        defines = f"#define GROUP_SIDE {GROUP_SIDE}\n" if self._computes else ""
        self._program = Program(defines + read_source(__package__, "halve.glsl"), self._computes)

    def catch_up(self, results: Results, job: Job, halvings: int) -> None:
        """Halve those tiles of the job's view that have changed. It binds other framebuffers."""
        if not halvings:
            return
        slots, slot_table = results.slots, results.slot_table
        for count in range(len(results.halvings) + 1, halvings + 1):
            texture = Texture(slots.width >> count, slots.height >> count, results.dtype)
            results.halvings.append(Halving(texture, np.zeros_like(slot_table.writes)))
        places, current = slots.indices_of(job.view), slot_table.current(job)
        for count, halving in enumerate(results.halvings[:halvings], 1):
            changed = current & (halving.writes_seen[places] != slot_table.writes[places])
            if changed.any():
                regions = merge_tiles(changed, tiles_touching(job.view), job.bounds)
                self.halve(results, job, regions, count)
                halving.writes_seen[places[changed]] = slot_table.writes[places[changed]]

    def halve(
        self,
        results: Results,
        job: Job,
        regions: Iterable[Rect],
        count: int,
        call: Call = operator.call,
    ) -> None:
        """Make regions of one halving, which `catch_up` has allocated, from the one before."""
        program, texture = self._use(job, results, call), results.halvings[count - 1].texture
        for region in regions:
            for patch in patches_after(count - 1, results, region):
                x = patch.region.x // 2 % texture.width
                y = patch.region.y // 2 % texture.height
                extent = _size_in_texels(patch, job.bounds, count - 1)
                call(GL.glBindTexture, GL.GL_TEXTURE_2D, patch.texture.name)
                call(GL.glUniform4i, program["texels"], *patch.texels)
                call(GL.glUniform2i, program["first_output"], x, y)
                call(GL.glUniform2f, program["extent"], *extent)
                self._fill(texture, Rect(x, y, *reduced(patch.region)[2:]), call)
        if self._computes:
            call(GL.glMemoryBarrier, GL.GL_TEXTURE_FETCH_BARRIER_BIT)

    def _fill(self, texture: Texture, part: Rect, call: Call) -> None:
        if self._computes:
            access = GL.GL_WRITE_ONLY, texture.storage_format
            call(GL.glBindImageTexture, 0, texture.name, 0, False, 0, *access)
            self._program.dispatch(part.width, part.height, call)
        else:
            call(GL.glBindFramebuffer, GL.GL_DRAW_FRAMEBUFFER, texture.framebuffer.name)
            self._program.cover(*part, call)

    def _use(self, job: Job, results: Results, call: Call) -> Program:
        program = self._program
        program.use(call)
        layout, scale = job.source.format, full_scale(results.dtype)
        call(GL.glUniform1i, program["has_alpha"], layout.has_straight_alpha)
        steps = 0 if results.dtype.kind == "f" else scale
        call(GL.glUniform2f, program["scale"], layout.black / scale, steps)
        return program

    def close(self) -> None:
        self._program.close()
