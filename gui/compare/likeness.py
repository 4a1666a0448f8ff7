"""The figures of a comparison, for the image or the selected rectangle."""

from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication, QLineEdit

from tileloupe.gui.actions import command, switch
from tileloupe.gui.errand import Errand, Run
from tileloupe.gui.measure.readings import Readings
from tileloupe.gui.measure.region_editor import RegionEditor
from tileloupe.kernels.parameters.numbers import read_number
from tileloupe.kernels.statistics.similarity import Similarity, compare
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.source import Source, bounds_of
from tileloupe.tiles.stack import Stack

_MOST_PIXELS_UNASKED = 2**26


class Likeness(QObject):
    changed = Signal()

    def __init__(self, readings: Readings, regions: RegionEditor) -> None:
        super().__init__(readings)
        self._readings, self._regions = readings, regions
        self.found: Similarity | None = None
        self.lines: list[str] = []
        """The figures, and then the warnings."""
        self._scope, self._request = "", tuple[object, ...]()
        self.computing = Errand(self)
        self.white = QLineEdit(placeholderText="white")
        self.white.setToolTip("White for PSNR and SSIM, such as 4095 for 12 bits in 16")
        self.white.setFixedWidth(self.white.fontMetrics().horizontalAdvance("0" * 8))
        tip = "Compare all of a large image, however long it takes"
        self.large = switch(self, "Figures for &large images", "", tip, lambda _: self._compute())
        tip = "Copy the largest difference, MAE, PSNR and SSIM"
        self.copy = command(self, "Copy the fi&gures", "", tip, self._copy)
        self.copy.setEnabled(False)
        self.computing.answered.connect(self._take)
        self.computing.failed.connect(self._say)
        for signal in (readings.changed, regions.changed, self.white.editingFinished):
            signal.connect(self._compute)

    def _compute(self) -> None:
        after, other, region = (
            self._readings.after,
            self._readings.reference,
            self._regions.selected,
        )
        if not (after and other):
            self._stop("waiting for the chain")
            return
        area, self._scope = bounds_of(after), "whole image"
        if region and not region.is_line:
            area, self._scope = region.box.clipped(area), region.name
        white = read_number(self.white.text())
        if white is None and self.white.text().strip():
            self._stop("white is a number, such as 4095")
        elif not area.area:
            self._stop(f"{self._scope} lies outside the image")
        elif area.area > _MOST_PIXELS_UNASKED and not self.large.isChecked():
            self._stop("For figures, draw a rectangle or choose Compare > Figures for large images")
        elif (request := (other, after, area, white)) != self._request:
            self._request = request
            if not (self.found and after.source.is_live):
                self._say("comparing…")
            self.computing.ask(request, partial(_compare, *request))

    def _stop(self, reason: str) -> None:
        self._request = ()
        self.computing.cancel()
        self._say(reason)

    def _take(self, answer: Similarity | float) -> None:
        is_live = self._readings.before.source.is_live
        if isinstance(answer, Similarity) and (self.computing.is_done or is_live):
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
        elif isinstance(answer, float) and not self.found:
            self._say(f"comparing… {answer:.0%}")

    def _say(self, *lines: str, found: Similarity | None = None) -> None:
        self.lines, self.found = list(lines), found
        self.copy.setEnabled(found is not None)
        self.changed.emit()

    def _copy(self) -> None:
        QApplication.clipboard().setText("\n".join(self.lines))


def _compare(
    first: Source, second: Source, area: Rect, white: float | None, run: Run
) -> Similarity:
    return compare(Stack.of_source(first), Stack.of_source(second), area, white, run.report)
