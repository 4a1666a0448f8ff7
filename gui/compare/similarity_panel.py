"""The figures of a comparison, for the image or the box around the selected region."""

from dataclasses import replace
from functools import partial
from operator import attrgetter

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication, QLineEdit

from tileloupe.gui.actions import command, switch
from tileloupe.gui.pipeline.status import Status
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.session.watched import Watched
from tileloupe.gui.task import LatestTask
from tileloupe.kernels.chain.parameters.numbers import read_number
from tileloupe.kernels.statistics.similarity import Similarity, compare
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.source import Source, bounds_of
from tileloupe.tiles.stack import Stack

_MOST_PIXELS_UNASKED = 2**26


class SimilarityPanel(QObject):
    """The figures' text, with the field for white and the commands that go with them."""

    changed = Signal()

    def __init__(self, store: SessionStore, status: Watched[Status], parent: QObject) -> None:
        super().__init__(parent)
        self._store, self._status = store, status
        self.found: Similarity | None = None
        self.lines: list[str] = []
        """The figures, and then the warnings."""
        self._scope, self._request = "", tuple[object, ...]()
        self._is_mistyped = False
        self.computing = LatestTask(self)
        self.white = QLineEdit(placeholderText="white")
        self.white.setAccessibleName("White for PSNR and SSIM")
        self.white.setToolTip("White for PSNR and SSIM, such as 4095 for 12 bits in 16")
        self.white.setFixedWidth(self.white.fontMetrics().horizontalAdvance("0" * 8))
        tip = "Compare all of a large image, however long it takes"
        self.large = switch(self, "Figures for &large images", "", tip, lambda _: self._compute())
        tip = "Copy the largest difference, MAE, PSNR and SSIM"
        self.copy = command(self, "Copy the fi&gures", "", tip, self._copy)
        self.copy.setEnabled(False)
        self.computing.answered.connect(self._take)
        self.computing.failed.connect(self._say)
        self.computing.progressed.connect(self._show_progress)
        self.white.editingFinished.connect(self._on_typed)
        store.watch(attrgetter("white"), self._show_white)
        store.watch(attrgetter("regions.selected"), self._compute)
        status.watch(attrgetter("readings"), self._compute)

    def _on_typed(self) -> None:
        white = read_number(self.white.text())
        self._is_mistyped = white is None and bool(self.white.text().strip())
        if not self._is_mistyped:
            self._store.set(replace(self._store.session, white=white))
        self._compute()

    def _show_white(self) -> None:
        white, self._is_mistyped = self._store.session.white, False
        self.white.setText("" if white is None else f"{white:.10g}")
        self._compute()

    def _compute(self) -> None:
        (_, after, other), session = self._status.value.readings, self._store.session
        region, white = session.shown_regions.selected, session.white
        if self._is_mistyped:
            self._stop("white is a number, such as 4095")
            return
        if not (after and other):
            self._stop("waiting for the chain")
            return
        area, self._scope = bounds_of(after), "whole image"
        if region and region.has_area:
            area = region.box.clipped(area)
            self._scope = region.name if region.fills_box else f"the box around {region.name}"
        if not area.area:
            self._stop(f"{self._scope} lies outside the image")
        elif area.area > _MOST_PIXELS_UNASKED and not self.large.isChecked():
            self._stop("For figures, draw a rectangle or choose Compare > Figures for large images")
        elif (request := (other, after, area, white)) != self._request:
            self._request = request
            if not (self.found and after.source.origin.is_live):
                self._say("comparing…")
            self.computing.ask(request, partial(_compare, *request))

    def _stop(self, reason: str) -> None:
        if self._request or self.lines != [reason]:
            self._request = ()
            self.computing.cancel()
            self._say(reason)

    def _take(self, answer: Similarity) -> None:
        is_live = self._status.value.readings.before.source.is_live
        if self.computing.is_done or is_live:
            psnr = "none (equal)" if answer.psnr is None else f"{answer.psnr:.2f} dB"
            ssim = "none (too small)" if answer.ssim is None else f"{answer.ssim:.4f}"
            data_range = f"{answer.black:g} to {answer.white:g}"
            if answer.mixes_types:
                data_range += f", of {answer.range.name}"
            figures = (
                f"{self._scope}: largest difference {answer.sums.largest:.6g}, "
                f"MAE {answer.mae:.4g}, PSNR {psnr}, SSIM {ssim} (range {data_range})"
            )
            self._say(figures, *answer.warnings("set white in the toolbar"), found=answer)

    def _show_progress(self, share_done: float) -> None:
        if not self.found:
            self._say(f"comparing… {share_done:.0%}")

    def _say(self, *lines: str, found: Similarity | None = None) -> None:
        self.lines, self.found = list(lines), found
        self.copy.setEnabled(found is not None)
        self.changed.emit()

    def _copy(self) -> None:
        QApplication.clipboard().setText("\n".join(self.lines))


def _compare(
    first: Source, second: Source, area: Rect, white: float | None, token: Token
) -> Similarity:
    return compare(Stack.of_source(first), Stack.of_source(second), area, white, token)
