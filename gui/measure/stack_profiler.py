"""The selected region's profile along an axis of the stack, kept up to date by a worker."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QObject, QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox

from tileloupe.gui.session.session import Session
from tileloupe.gui.task import LatestTask
from tileloupe.kernels.statistics.stack_profile import StackProfile, stack_profile
from tileloupe.tiles.metadata import Axis

_ALONG_LINE = "the line"


class StackProfiler(QObject):
    """The choice of an axis, and the profile along it."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.choice = QComboBox()
        self.choice.addItem(_ALONG_LINE)
        self.choice.setAccessibleName("Profile along")
        self.choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.choice.setToolTip("Plot the samples along a line, or a region's mean in each frame")
        self.profile: StackProfile | None = None
        """None unless it is complete and up to date."""
        self.remark = ""
        """Why there is none, although an axis is chosen."""
        self._axis_names: list[str] = []
        self._request: object = None
        self._task = LatestTask(self, is_long=True)
        self._task.answered.connect(self._take)
        self._task.progressed.connect(lambda share: self._say(f"profile: {share:.0%}"))
        self._task.failed.connect(self._say)

    @property
    def is_chosen(self) -> bool:
        return self.choice.currentIndex() > 0

    def choose_next(self) -> None:
        self.choice.setCurrentIndex((self.choice.currentIndex() + 1) % self.choice.count())

    def offer(self, axes: Sequence[Axis]) -> None:
        """The choice stays if there still is an axis of that name."""
        if (names := [axis.name for axis in axes]) != self._axis_names:
            self._axis_names, chosen = names, self.choice.currentText()
            with QSignalBlocker(self.choice):
                self.choice.clear()
                self.choice.addItems([_ALONG_LINE, *names])
                self.choice.setCurrentText(chosen)

    def follow(self, session: Session, of_source: bool, channels: Sequence[int]) -> None:
        """Start anew if anything that the profile depends on has changed."""
        region, axis = session.regions.selected, self.choice.currentIndex() - 1
        if not self.is_chosen:
            self.stop()
        elif not region:
            self.stop("select a region for its profile")
        elif session.staging.refusal and not of_source:
            self.stop("no result to measure")
        else:
            cursor = session.cursor if of_source else session.shown
            filters = () if of_source else session.staging.filters
            # A step along the profile's own axis changes nothing.
            indices = [0 if at == axis else index for at, index in enumerate(cursor.indices)]
            given = filters, region, axis, indices, channels
            if (request := (session.cursor.stack, cursor.stage, given)) != self._request:
                self._request, self.profile, self.remark = request, None, "profile: 0%"
                self._task.cancel()
                self._task.ask(request, partial(stack_profile, cursor.stack, *given))

    def stop(self, remark: str = "") -> None:
        self._task.cancel()
        self._request, self.profile, self.remark = None, None, remark

    def _take(self, profile: StackProfile) -> None:
        self.profile = profile
        self._say("")

    def _say(self, remark: str) -> None:
        if remark != self.remark or self.profile:
            self.remark = remark
            self.changed.emit()
