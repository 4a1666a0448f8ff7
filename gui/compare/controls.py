"""A comparison's controls in the toolbar, and its labels on the canvas."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QToolBar, QToolButton

from tileloupe.gui.compare.largest import LargestDifference
from tileloupe.gui.compare.layouts import layout_actions
from tileloupe.gui.compare.similarity_panel import SimilarityPanel
from tileloupe.gui.overlays.versus_overlay import VersusOverlay
from tileloupe.gui.pipeline.status import Status
from tileloupe.gui.session.comparison import GAINS, ORIGINAL, Layout
from tileloupe.gui.session.session import Session
from tileloupe.gui.view.canvas import FIRST_GAIN, Canvas
from tileloupe.interop.timing.frames import FrameTime
from tileloupe.kernels.chain.steps import enabled_steps

_GAIN_CHOICES = None, *GAINS


class CompareControls(QObject):
    """The view of the session's arrangement: layout buttons, gain, divider, labels and badge."""

    def __init__(self, canvas: Canvas, similarity: SimilarityPanel) -> None:
        super().__init__(canvas)
        self._canvas, self._store, self._similarity = canvas, canvas.store, similarity
        self.overlay = VersusOverlay(canvas)
        self.layouts = layout_actions(self, lambda layout: self._arrange(layout=layout))
        self.amplification = QComboBox()
        self.amplification.addItems(["auto", *(f"x{factor}" for factor in GAINS)])
        self.amplification.setToolTip(
            "Amplify the difference. Auto leaves out outliers, such as a hot pixel."
        )
        self.amplification.setAccessibleName("Gain of the difference")
        self.largest = LargestDifference(canvas)
        self._slots: list[QAction] = []
        self._gain = FIRST_GAIN

    @property
    def labels(self) -> tuple[str, str]:
        """What the left side and the right show. Those of strategies are without their times."""
        session, versus = self._store.session, self._canvas.status.value.versus
        if session.reference and (rival := session.reference.strategy):
            names = versus.names if versus else (session.strategy, rival)
            return f"A: {names[0]}", f"B: {names[1]}"
        if session.arrangement.layout is Layout.DIFFERENCE:
            return f"{' against '.join(_labels(session))}: difference x{self._gain:g}", ""
        return _labels(session)

    def add_to(self, bar: QToolBar, end: QAction) -> None:
        """Each gets a button of its own, since hiding an action would hide its menu entry too."""
        buttons = [QToolButton(autoRaise=True) for _ in range(len(self.layouts) + 1)]
        for button, action in zip(buttons, (*self.layouts.values(), end), strict=True):
            button.setDefaultAction(action)
            button.setIconSize(bar.iconSize())
        widgets = *buttons[:-1], self.amplification, self._similarity.white, buttons[-1]
        self._slots = [bar.addWidget(widget) for widget in widgets]
        self.amplification.currentIndexChanged.connect(
            lambda index: self._arrange(gain=_GAIN_CHOICES[index])
        )
        self.overlay.divider.dragged_to.connect(lambda share: self._arrange(wipe_share=share))
        self._similarity.changed.connect(self._show)
        self._canvas.timed.connect(self._note_frame)
        self._store.watch(_session_part, self._show)
        self._canvas.status.watch(_status_part, self._show)

    def _arrange(self, **changes: Any) -> None:
        session = self._store.session
        self._store.set(replace(session, arrangement=replace(session.arrangement, **changes)))

    def _note_frame(self, pane: int, frame: FrameTime, workload: object) -> None:
        has_rival = bool(self._canvas.status.value.rival_strategy)
        if has_rival or pane == 0:
            self.overlay.note(pane, frame, workload)
        if has_rival:
            self._show()

    def _show(self) -> None:
        session, status = self._store.session, self._canvas.status.value
        versus, arranged = status.versus, session.arrangement
        is_difference = arranged.layout is Layout.DIFFERENCE
        has_figures = bool(versus and not versus.is_of_strategies)
        *layout_slots, gain_slot, white_slot, end_slot = self._slots
        for slot in layout_slots:
            slot.setVisible(bool(versus))
        gain_slot.setVisible(has_figures and is_difference)
        white_slot.setVisible(has_figures)
        end_slot.setVisible(bool(session.reference))
        self.amplification.setCurrentIndex(_GAIN_CHOICES.index(arranged.gain))
        self.layouts[arranged.layout].setChecked(True)
        self.largest.show_found(self._similarity.found if has_figures else None, is_difference)
        if not versus:
            self.overlay.hide()
        elif versus.is_of_strategies:
            self.overlay.show_strategies(
                versus.names, versus.comparison, arranged, status.is_flicked
            )
        else:
            if is_difference:
                self._amplify()
            self.overlay.show(self.labels, self._similarity.lines, arranged, status.is_flicked)

    def _amplify(self) -> None:
        """Automatic gain keeps its last value until the figures give the largest difference."""
        found, display = self._similarity.found, self._canvas.status.value.display
        if chosen := self._store.session.arrangement.gain:
            self._gain = chosen
        elif found and found.sums.largest:
            span = min(high - low for low, high in (display.ranges[c] for c in display.channels))
            self._gain = float(
                f"{min(max(span / found.sums.largest_without_outliers, 1), 1e9):.2g}"
            )
        self._canvas.show_difference_with(self._gain, found.scales_alpha if found else None)


def _session_part(session: Session) -> object:
    if not session.reference:
        return session.arrangement
    return session.arrangement, session.reference, _labels(session), session.pixel_size


def _status_part(status: Status) -> object:
    """The badge keeps clear of the preview mark and the scale bar, so it follows them too."""
    if not status.versus:
        return None
    return status.versus, status.is_flicked, status.display, status.viewport, status.preview


def _labels(session: Session) -> tuple[str, str]:
    """Of the left side and the right."""
    reference = session.reference or ORIGINAL
    if not reference.file:
        return ("Before", "After") if reference == ORIGINAL else ("Pinned chain", "This chain")
    left, right = reference.file.path.name, session.cursor.source.name
    if own := session.cursor.file:
        other, this = (each.path.absolute() for each in (reference.file, own))
        if other.parent != this.parent:
            left = f"{other.parent.name}/{left}"
            right = f"{this.parent.name}/{right}" if this.name == other.name else right
    mark = " + filters" if enabled_steps(session.chain) else ""
    return left + mark if reference.chain is None else left, right + mark
