"""How much GPU memory a pane may use."""

from tileloupe.gui.pipeline.layers import LayerPlan
from tileloupe.kernels.errors import GpuError
from tileloupe.tiles.limits import MIB

_LEAST_BYTES = 16 * MIB


class MemoryBudget:
    """The bytes that a pane was given, or fewer once the GPU has run out of memory."""

    def __init__(self, given: int) -> None:
        self.given = given
        self._cap: int | None = None

    @property
    def bytes(self) -> int:
        return min(self.given, self._cap or self.given)

    @property
    def is_shrunk(self) -> bool:
        return self._cap is not None

    def shrink_for(self, error: Exception, layers: LayerPlan) -> bool:
        """Halve what the layers took, if the error is a lack of memory and there is any to give."""
        is_short = (
            error.is_out_of_memory
            if isinstance(error, GpuError)
            else isinstance(error, MemoryError)
        )
        if not is_short or self._cap == _LEAST_BYTES:
            return False
        self._cap = max(min(sum(layers.sizes), self.bytes) // 2, _LEAST_BYTES)
        return True

    def recover(self) -> None:
        self._cap = None
