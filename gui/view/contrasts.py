"""The contrast of a canvas's panes, with the workers that survey their results."""

from functools import partial

from PySide6.QtCore import QObject, Signal

from tileloupe.gui.pipeline.contrast import Contrast, Survey
from tileloupe.gui.pipeline.pane import Pane
from tileloupe.gui.pipeline.panes import Panes
from tileloupe.gui.session.session import Session
from tileloupe.gui.task import LatestTask
from tileloupe.tiles.colour import UNSTATED, ColourSpace
from tileloupe.tiles.grid import Rect


class PaneContrasts(QObject):
    """Two panes share one contrast, unless a boundary has given them other channels or types."""

    surveyed = Signal(bool)
    """Carries whether the limits have changed."""

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self.first = Contrast(session)
        self._second: Contrast | None = None
        self._second_space = UNSTATED
        self._surveying = LatestTask(self), LatestTask(self)
        for number, task in enumerate(self._surveying):
            task.answered.connect(partial(self._end_survey, number))
            task.failed.connect(lambda _reason, number=number: self._end_survey(number, None))

    def follow_second(self, session: Session | None, shares_display: bool) -> None:
        """Given the second pane's session. Even with a shared display, it has its own profile."""
        self._second_space = ColourSpace.of(session.shown.stack.metadata) if session else UNSTATED
        self._second = (
            (self._second or Contrast(session)) if session and not shares_display else None
        )
        if session and self._second:
            self._second.follow_session(session)

    def _with_panes(self, panes: Panes) -> list[tuple[Contrast, list[Pane]]]:
        if self._second and panes.versus:
            return [(self.first, [panes.first]), (self._second, [panes.versus.second])]
        return [(self.first, list(panes))]

    def wants_overview(self, panes: Panes) -> bool:
        return any(contrast.wants_overview(own) for contrast, own in self._with_panes(panes))

    def follow_panes(self, panes: Panes, view: Rect) -> None:
        """Needs their GL context."""
        surveys: list[Survey | None] = [None, None]
        for number, (contrast, own) in enumerate(self._with_panes(panes)):
            contrast.follow_panes(own, view)
            surveys[number] = contrast.survey
        for task, survey in zip(self._surveying, surveys, strict=True):
            if survey:
                task.ask(survey, survey.carry_out)
            else:
                task.cancel()
        # An earlier picture that still stands keeps the channels and contrast that it had.
        if panes.versus and not panes.versus.second.shows_other_pixels:
            display = (self._second or self.first).display
            panes.versus.second_display = display.in_space(self._second_space)

    def cancel(self) -> None:
        for task in self._surveying:
            task.cancel()

    def _end_survey(self, number: int, survey: Survey | None) -> None:
        if contrast := (self.first, self._second)[number]:
            before = contrast.display
            contrast.end_survey(survey)
            self.surveyed.emit(contrast.display != before)
