"""Binding results so that mosaic.glsl can read beyond the patch that it draws.

In an atlas the next tile is in the next slot, wrapping around. Tiles with a texture each are bound
as an atlas of two by two: a tile's texture unit goes by the parity of its column and of its row.
"""

from tileloupe.interop.render.results import Patch, Results, TileTextures
from tileloupe.kernels.gl.api import GL
from tileloupe.kernels.gl.program import Call, Program
from tileloupe.kernels.gl.texture import Texture
from tileloupe.tiles.grid import TILE_SIZE, Rect

UNITS = 4
"""The texture units of one side. The second side of a difference has the next four."""


class Samplers:
    """The texture units of one layer, for one draw. Unit 0 stays the active one."""

    def __init__(
        self,
        results: Results,
        halvings: int,
        minifies: bool,
        call: Call,
        is_second_side: bool = False,
    ) -> None:
        self._call = call
        needs_neighbours = minifies and not halvings
        self._tiles = results if needs_neighbours and isinstance(results, TileTextures) else None
        self._first_unit, self._prefix = (UNITS, "other_") if is_second_side else (0, "")
        self._bound: dict[int, Texture] = {}

    @property
    def crosses_textures(self) -> bool:
        return self._tiles is not None

    def bind(self, program: Program, patch: Patch, readable: Rect) -> None:
        """Make the patch readable, and its neighbours to the right and below within `readable`."""
        texture, x, y = patch[1:]
        if not self._bound:
            size, across = (texture.width, texture.height), 2 if self._tiles else 1
            GL.glUniform4i(program[self._prefix + "sides"], *size, *(across * n for n in size))
        if self._tiles:
            self._bind_four(self._tiles, patch.region, readable)
            x, y = patch.region.x % (2 * TILE_SIZE), patch.region.y % (2 * TILE_SIZE)
        else:
            self._bind(0, texture)
        self._call(GL.glUniform2i, program[self._prefix + "first_texel"], x, y)

    def _bind_four(self, tiles: TileTextures, tile: Rect, readable: Rect) -> None:
        left, top = tile.x // TILE_SIZE, tile.y // TILE_SIZE
        columns = (left, left + 1) if tile.right < readable.right else (left,)
        rows = (top, top + 1) if tile.bottom < readable.bottom else (top,)
        for row in rows:
            for column in columns:
                self._bind(row % 2 * 2 + column % 2, tiles.texture_at(column, row))

    def _bind(self, unit: int, texture: Texture) -> None:
        if self._bound.get(unit) is not texture:
            self._bound[unit] = texture
            unit += self._first_unit
            if unit:
                self._call(GL.glActiveTexture, GL.GL_TEXTURE0 + unit)
            self._call(GL.glBindTexture, GL.GL_TEXTURE_2D, texture.name)
            if unit:
                self._call(GL.glActiveTexture, GL.GL_TEXTURE0)
