"""What reaches each step of the chain: its format at once, and its values from a worker."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from tileloupe.gui.session.session import Session
from tileloupe.gui.task import LatestTask
from tileloupe.kernels.chain.declaration import Filter
from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.chain.parameters import Curve, Intensity
from tileloupe.kernels.chain.steps import IS_BOUNDARY, Chain, enabled_steps, split_at_last_boundary
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.statistics.distribution import Distribution, distribution_after
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.metadata import Axis
from tileloupe.tiles.source import Source


class StepInput(NamedTuple):
    """What a control needs to know of the image that its step is given."""

    image: ImageInfo
    channel_names: tuple[str, ...]
    """As the window lists them, such as "0: red"."""
    folder: Path
    """Where file dialogs start."""
    axes: tuple[Axis, ...]

    @classmethod
    def of(cls, session: Session, index: int) -> "StepInput":
        cursor = session.before_step(index)
        image = ImageInfo(cursor.source.format, cursor.source.width, cursor.source.height)
        folder = session.cursor.folder.absolute()
        return cls(image, tuple(cursor.channel_names), folder, tuple(cursor.stack.axes))


class _Question(NamedTuple):
    source: Source
    filters: Chain
    channels: tuple[int, ...]


_Answers = dict[_Question, Distribution | None]


def has_intensities(declared: Filter) -> bool:
    """A boundary's, such as a fill, have no bearing on its input's values, and do not count."""
    kinds = Intensity, Curve
    return not declared.is_boundary and any(isinstance(p, kinds) for p in declared.parameters)


class InputDistributions(QObject):
    """The distribution of the input of each step that has intensities."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._questions: dict[int, _Question | None] = {}
        self._answers: _Answers = {}
        self._task = LatestTask(self)
        self._task.answered.connect(self._take)
        self._task.failed.connect(lambda _: self._take(dict.fromkeys(self._unanswered)))

    @property
    def known(self) -> Mapping[int, Distribution | None]:
        """By the step's place, but for those that are being counted. None if it cannot be read."""
        return {
            index: question and self._answers[question]
            for index, question in self._questions.items()
            if not question or question in self._answers
        }

    @property
    def _unanswered(self) -> tuple[_Question, ...]:
        """The last step first, since that is the one that has just been added."""
        asked = filter(None, reversed(self._questions.values()))
        return tuple(dict.fromkeys(each for each in asked if each not in self._answers))

    def follow(self, session: Session, chain: Chain) -> None:
        """`chain` is the session's, with the levels that are known. An empty one ends all work."""
        self._questions = {
            index: _question_for(session, chain, index)
            for index, step in enumerate(chain)
            if has_intensities(step.filter)
        }
        self._answers = {q: a for q, a in self._answers.items() if q in self._questions.values()}
        if questions := self._unanswered:
            self._task.ask(questions, partial(_answer, questions))
        else:
            self._task.cancel()
        self.changed.emit()

    def _take(self, answers: _Answers) -> None:
        self._answers |= {q: a for q, a in answers.items() if q in self._questions.values()}
        self.changed.emit()


def _question_for(session: Session, chain: Chain, index: int) -> _Question | None:
    cursor, (head, filters) = session.before_step(index), split_at_last_boundary(chain[:index])
    if cursor.source.origin.is_on_gpu or (head and not cursor.stage):
        return None
    try:
        channels = chain[index].changed_channels(StepInput.of(session, index).image)
    except FilterError:
        return None
    is_after_boundaries = not any(map(IS_BOUNDARY, chain[index:]))
    if is_after_boundaries and (counted := session.counted_channel) in channels:
        channels = (counted,)
    return _Question(cursor.source, enabled_steps(filters), channels) if channels else None


def _answer(questions: tuple[_Question, ...], token: Token) -> Iterator[_Answers]:
    answers: _Answers = {}
    for question in questions:
        try:
            answers[question] = distribution_after(*question, token)
        except TileloupeError:  # The canvas says what is wrong.
            answers[question] = None
        yield dict(answers)
