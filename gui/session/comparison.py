"""What the picture is compared with, and how the two are arranged."""

from bisect import bisect
from dataclasses import dataclass
from enum import Enum

from tileloupe.kernels.chain.steps import Chain
from tileloupe.tiles.image import ImageFile

GAINS = 1, 3, 10, 30, 100, 300, 1000, 10000


@dataclass(frozen=True)
class Reference:
    """How the second picture differs from the first. Whatever is None is the same in both."""

    chain: Chain | None = None
    file: ImageFile | None = None
    strategy: str | None = None

    @property
    def is_undoable(self) -> bool:
        """True for another chain or file. A look at the original or at a strategy is no edit."""
        return self != ORIGINAL and not self.strategy


ORIGINAL = Reference(chain=())


class Layout(Enum):
    """A way of showing two pictures in one canvas."""

    WIPE = "Wipe"
    SIDE_BY_SIDE = "Side by side"
    FLICKER = "Flicker"
    DIFFERENCE = "Difference"


@dataclass(frozen=True)
class Arrangement:
    """A layout with its settings."""

    layout: Layout = Layout.WIPE
    wipe_share: float = 0.5
    """The divider's place, as a share of the width."""
    gain: int | None = None
    """How much the difference is amplified, as one of GAINS. None leaves that to the figures."""


def gain_on_offer(gain: float | None) -> int | None:
    """The greatest that is not above it."""
    return GAINS[max(bisect(GAINS, gain) - 1, 0)] if gain else None
