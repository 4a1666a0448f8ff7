"""The GL textures that hold filtered tiles: one atlas, or a texture for each."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from tileloupe.interop.render.slots import Slots, SlotTable
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl.texture import Texture
from tileloupe.tiles.grid import TILE_SIZE, Rect, split_into_tiles
from tileloupe.tiles.pixels import LANES, Pixels

_REMEMBERED_REGIONS = 8


class Patch(NamedTuple):
    """A region of the image that lies in one texture in one piece, from texel (x, y) on."""

    region: Rect
    texture: Texture
    x: int
    y: int

    @property
    def texels(self) -> Rect:
        return Rect(self.x, self.y, self.region.width, self.region.height)


class Halving(NamedTuple):
    """The results at one reduced size."""

    texture: Texture
    writes_seen: NDArray[np.int64]
    """For each slot, its count in `SlotTable.writes` when it was last halved."""


class Results(ABC):
    """The filtered tiles of one image level, in GPU memory that is divided into slots."""

    def __init__(self, slots: Slots, dtype: np.dtype[Any]) -> None:
        self.slots = slots
        self.dtype = dtype
        self.slot_table = SlotTable(slots)
        self.halvings: list[Halving] = []

    @abstractmethod
    def reserve(self, region: Rect) -> None:
        """Make sure that the region's tiles have storage."""

    @abstractmethod
    def patches(self, region: Rect) -> Iterator[Patch]:
        """Cut a reserved region that starts on a tile corner into patches."""

    @abstractmethod
    def close(self) -> None: ...

    def release_halvings(self) -> None:
        while self.halvings:
            self.halvings.pop().texture.close()

    def read(self, region: Rect) -> Pixels:
        rgba = np.empty((region.height, region.width, LANES), self.dtype)
        for patch in self.patches(region):
            rgba[patch.region.slices_in(region)] = patch.texture.read(patch.texels)
        return rgba


class Atlas(Results):
    """Results in one large texture."""

    def __init__(self, slots: Slots, dtype: np.dtype[Any]) -> None:
        super().__init__(slots, dtype)
        self.texture = Texture(slots.width, slots.height, dtype)
        self.pitch = slots.width * LANES * dtype.itemsize

    def reserve(self, region: Rect) -> None:
        """The atlas is allocated whole."""

    def patches(self, region: Rect) -> Iterator[Patch]:
        return (Patch(piece, self.texture, x, y) for piece, x, y in self.slots.pieces(region))

    def offset_of(self, x: int, y: int) -> int:
        """A texel's offset in bytes, within a copy of the atlas that has no padding."""
        return y * self.pitch + x * LANES * self.dtype.itemsize

    def close(self) -> None:
        self.texture.close()


class TileTextures(Results):
    """Results in a texture for each slot, made when the slot is first used."""

    def __init__(self, slots: Slots, dtype: np.dtype[Any]) -> None:
        super().__init__(slots, dtype)
        self._textures: dict[int, Texture] = {}
        # Remembered, since frame after frame asks for the same region.
        self._patches: dict[Rect, list[Patch]] = {}

    def reserve(self, region: Rect) -> None:
        for slot in self.slots.indices_of(region).ravel().tolist():
            if slot not in self._textures:
                self._allocate(slot)

    def _allocate(self, slot: int) -> None:
        texture = Texture(TILE_SIZE, TILE_SIZE, self.dtype)
        try:
            self._share(slot, texture)
        except GpuError:
            texture.close()
            raise
        self._textures[slot] = texture

    def _share(self, slot: int, texture: Texture) -> None:
        """A subclass registers each new texture here with the API that will write into it."""

    def texture_at(self, column: int, row: int) -> Texture:
        """The texture of a reserved tile, by the tile's place in the image."""
        columns, rows = self.slots
        return self._textures[row % rows * columns + column % columns]

    def patches(self, region: Rect) -> Iterator[Patch]:
        if region not in self._patches:
            if len(self._patches) > _REMEMBERED_REGIONS:
                self._patches.clear()
            self._patches[region] = [
                Patch(tile, self._textures[self.slots.index_of(tile)], 0, 0)
                for tile in split_into_tiles(region)
            ]
        return iter(self._patches[region])

    def close(self) -> None:
        while self._textures:
            self._textures.popitem()[1].close()


class Readable(Protocol):
    def read(self, region: Rect) -> Pixels: ...

    def close(self) -> None: ...


UnsharedImage = TypeVar("UnsharedImage", bound=Readable)


class UnsharedResults(Results, Generic[UnsharedImage]):
    """A baseline's results, in an image that GL never sees."""

    def __init__(self, slots: Slots, dtype: np.dtype[Any], image: UnsharedImage) -> None:
        super().__init__(slots, dtype)
        self.image = image

    def reserve(self, region: Rect) -> None:
        """The image is allocated whole."""

    def patches(self, region: Rect) -> Iterator[Patch]:
        return iter(())

    def read(self, region: Rect) -> Pixels:
        rgba = np.empty((region.height, region.width, LANES), self.dtype)
        for piece, x, y in self.slots.pieces(region):
            rgba[piece.slices_in(region)] = self.image.read(Rect(x, y, piece.width, piece.height))
        return rgba

    def close(self) -> None:
        self.image.close()
