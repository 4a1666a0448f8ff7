"""Result textures that are registered with CUDA for as long as they live."""

from typing import Any

import numpy as np

from tileloupe.interop.api.registration import Sharing, TextureRegistration
from tileloupe.interop.render.results import Atlas, TileTextures
from tileloupe.interop.render.slots import Slots
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl.texture import Texture


class SharedAtlas(Atlas):
    """An atlas that is registered with CUDA."""

    def __init__(self, sharing: Sharing, slots: Slots, dtype: np.dtype[Any]) -> None:
        super().__init__(slots, dtype)
        self._sharing = sharing
        self._halving_registrations: dict[int, TextureRegistration] = {}
        try:
            self.registration = TextureRegistration(sharing, self.texture)
        except GpuError:
            super().close()
            raise

    def registration_of(self, halvings: int) -> TextureRegistration:
        """Of one of its halvings, which is registered on first use."""
        if halvings not in self._halving_registrations:
            texture = self.halvings[halvings - 1].texture
            self._halving_registrations[halvings] = TextureRegistration(self._sharing, texture)
        return self._halving_registrations[halvings]

    def release_halvings(self) -> None:
        while self._halving_registrations:
            self._halving_registrations.popitem()[1].close()
        super().release_halvings()

    def close(self) -> None:
        self.registration.close()
        super().close()


class SharedTileTextures(TileTextures):
    """A texture for each tile, each registered with CUDA."""

    def __init__(self, sharing: Sharing, slots: Slots, dtype: np.dtype[Any]) -> None:
        super().__init__(slots, dtype)
        self._sharing = sharing
        # By slot, never by GL name: drivers reuse names.
        self.registrations: dict[int, TextureRegistration] = {}
        self.resources = np.zeros(slots.columns * slots.rows, np.uint64)

    def _share(self, slot: int, texture: Texture) -> None:
        self.registrations[slot] = TextureRegistration(self._sharing, texture)
        self.resources[slot] = self.registrations[slot].resources[0]

    def close(self) -> None:
        while self.registrations:
            self.registrations.popitem()[1].close()
        super().close()
