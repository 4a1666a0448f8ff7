"""The full-resolution values behind the picture, for all that measures."""

from PySide6.QtCore import QObject, Signal

from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.pane import Pane
from tileloupe.kernels.chain import Chain, enabled_steps
from tileloupe.kernels.statistics.filtered import FilteredSource
from tileloupe.tiles.source import Source


class Readings(QObject):
    """Each source lasts, with its cache, for as long as its image and its chain do."""

    changed = Signal()

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self.before = FilteredSource(canvas.source, ())
        self.after: FilteredSource | None = None
        """None while the chain's statistics are being gathered, or if it cannot run."""
        self.reference: FilteredSource | None = None
        """What the image is being compared with."""

    def of(self, pane: Pane) -> FilteredSource | None:
        versus = self._canvas.versus
        is_reference = versus and pane is versus.second and not versus.rival.strategy
        return self.reference if is_reference else self.after

    def follow(self) -> None:
        canvas, earlier = self._canvas, (self.before, self.after, self.reference)
        first, versus = canvas.pane, canvas.versus
        second = versus.second if versus and not versus.rival.strategy else None
        # All go by the panes, since the canvas may have moved on to another image.
        self.before = _kept(self.before, (first or canvas).source, ()) or self.before
        self.after = _kept(self.after, first.source, first.measured_chain) if first else None
        self.reference = (
            _kept(self.reference, second.source, second.measured_chain) if second else None
        )
        if earlier != (self.before, self.after, self.reference):
            self.changed.emit()


def _kept(old: FilteredSource | None, source: Source, chain: Chain | None) -> FilteredSource | None:
    if chain is None:
        return None
    is_same = old and old.source is source and old.chain == enabled_steps(chain)
    return old if is_same else FilteredSource(source, chain)
