"""The full-resolution values behind the picture, for all that measures."""

from typing import NamedTuple

from tileloupe.gui.pipeline.pane import Pane
from tileloupe.kernels.chain.steps import Chain, enabled_steps
from tileloupe.kernels.evaluate.filtered import FilteredSource
from tileloupe.tiles.source import Source


class Readings(NamedTuple):
    """The sources that figures are read from. They never come from the picture itself."""

    before: FilteredSource
    """The file's own frame, whatever the chain does to its shape."""
    after: FilteredSource | None = None
    """None while the chain's statistics are being gathered, or if it cannot run."""
    reference: FilteredSource | None = None
    """The other chain's or the other file's result."""

    @classmethod
    def of(cls, source: Source) -> "Readings":
        """Before there is any result."""
        return cls(FilteredSource(source, ()))

    def following(self, pane: Pane, reference: Pane | None) -> "Readings":
        """Each source is kept, with its cache, for as long as its image and its chain are."""
        origin = pane.source.origin
        return Readings(
            self.before if self.before.source is origin else FilteredSource(origin, ()),
            _kept(self.after, pane.source, pane.measured_chain),
            _kept(self.reference, reference.source, reference.measured_chain)
            if reference
            else None,
        )


def _kept(old: FilteredSource | None, source: Source, chain: Chain | None) -> FilteredSource | None:
    if chain is None:
        return None
    is_same = old and old.source is source and old.chain == enabled_steps(chain)
    return old if is_same else FilteredSource(source, chain)
