"""A comparison's controls in the toolbar, and its labels on the canvas."""

from bisect import bisect

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QToolBar, QToolButton

from tileloupe.gui.compare.comparer import Comparer
from tileloupe.gui.compare.layouts import layout_actions
from tileloupe.gui.compare.likeness import Likeness
from tileloupe.gui.overlays.versus_overlay import VersusOverlay
from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.versus import Layout

AMPLIFICATIONS = 1, 3, 10, 30, 100, 300, 1000, 10000


class CompareControls(QObject):
    def __init__(self, canvas: Canvas, comparer: Comparer, likeness: Likeness) -> None:
        super().__init__(canvas)
        self._canvas, self._comparer, self._likeness = canvas, comparer, likeness
        self.overlay = VersusOverlay(canvas)
        self.layouts = layout_actions(self, lambda layout: canvas.arrange(layout=layout))
        self.amplification = QComboBox()
        self.amplification.addItems(["auto", *(f"x{factor}" for factor in AMPLIFICATIONS)])
        self.amplification.setToolTip("Amplify the difference. Auto makes the largest one white.")
        self.amplification.currentIndexChanged.connect(self.follow)
        self._slots: list[QAction] = []
        self.overlay.divider.dragged_to.connect(lambda share: canvas.arrange(wipe_share=share))
        likeness.changed.connect(self.follow)

    def add_to(self, bar: QToolBar) -> None:
        """Buttons of their own, since hiding an action would take it out of its menu too."""
        buttons = [QToolButton(autoRaise=True) for _ in range(len(self.layouts) + 1)]
        for button, action in zip(
            buttons, (*self.layouts.values(), self._comparer.end), strict=True
        ):
            button.setDefaultAction(action)
            button.setIconSize(bar.iconSize())
        widgets = *buttons[:-1], self.amplification, self._likeness.white, buttons[-1]
        self._slots = [bar.addWidget(widget) for widget in widgets]
        self.follow()

    @property
    def chosen_gain(self) -> int | None:
        return (None, *AMPLIFICATIONS)[self.amplification.currentIndex()]

    def choose_gain(self, gain: float | None) -> None:
        """The nearest that is on offer."""
        self.amplification.setCurrentIndex(bisect(AMPLIFICATIONS, gain) or 1 if gain else 0)

    def _gain(self) -> float:
        found, display = self._likeness.found, self._canvas.contrast.display
        if self.chosen_gain or not (found and found.sums.largest):
            return self.chosen_gain or self._canvas.arrangement.amplification
        span = min(high - low for low, high in (display.ranges[c] for c in display.channels))
        return float(f"{min(max(span / found.sums.largest, 1), 1e9):.2g}")

    def follow(self) -> None:
        versus, arranged = self._canvas.versus, self._canvas.arrangement
        is_comparing = bool(versus or self._comparer.reference)
        self._comparer.end.setEnabled(is_comparing)
        has_figures = bool(versus and not versus.rival.strategy)
        has_gain = has_figures and self._canvas.shows_difference
        shown = *[bool(versus)] * len(self.layouts), has_gain, has_figures, is_comparing
        for slot, is_shown in zip(self._slots, shown, strict=True):
            slot.setVisible(is_shown)
        if not versus:
            self.overlay.hide()
            return
        self.layouts[arranged.layout].setChecked(True)
        if self._canvas.shows_difference and (gain := self._gain()) != arranged.amplification:
            self._canvas.arrange(amplification=gain)
            return
        if versus.rival.strategy:
            self.overlay.show_strategies(versus.names, versus.comparison, arranged)
            return
        labels, lines = self._comparer.labels, self._likeness.lines
        if arranged.layout is Layout.DIFFERENCE:
            labels = f"{' against '.join(labels)}: difference x{arranged.amplification:g}", ""
            if (found := self._likeness.found) and found.scales_alpha != arranged.scales_alpha:
                self._canvas.arrange(scales_alpha=found.scales_alpha)
        self.overlay.show(labels, lines, arranged)
