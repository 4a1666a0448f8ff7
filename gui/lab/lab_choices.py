"""What the lab's panel lets the user choose, for the strategies and for a scene."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from PySide6.QtWidgets import QComboBox

from tileloupe.gui.session.store import SessionStore
from tileloupe.interop.engine import Engine
from tileloupe.interop.lab.run import Benchmark, Lab
from tileloupe.interop.lab.scene_run import SceneLab
from tileloupe.interop.lab.workload import FORMATS, SWEEP, Workload, WorkloadSize
from tileloupe.interop.scenes.scene import Scene
from tileloupe.interop.strategies import STRATEGIES

# The extents, and the milliseconds of GL work in flight.
EXTENTS: dict[str, tuple[tuple[WorkloadSize, ...], float]] = {
    "Sweep, 1 to 1024 tiles": (SWEEP, 0),
    "64 tiles": ((64,), 0),
    "This image": ((None,), 0),
    "1920x1080": (((1920, 1080),), 0),
    "1920x1080 with 5 ms of GL work": (((1920, 1080),), 5),
}
_SCENE_SIZES = {"1920x1080": (1920, 1080), "1024x768": (1024, 768), "3840x2160": (3840, 2160)}
_LONGEST_FRAME_MS = 1000


def _box(*texts: str) -> QComboBox:
    box = QComboBox()
    box.addItems(texts)
    return box


class LabChoices(ABC):
    """The boxes above the Run button, and the lab that they describe."""

    boxes: list[QComboBox]
    has_sweep = False

    @abstractmethod
    def chosen(self) -> Callable[[Engine], Benchmark]: ...


class StrategyChoices(LabChoices):
    """The lab's choices for a race of strategies."""

    has_sweep = True

    def __init__(self, store: SessionStore) -> None:
        self._store = store
        self.extent, self.chain = _box(*EXTENTS), _box("Plain copy", "Current chain")
        self.format = _box(*map(str.upper, FORMATS))
        self.boxes = [self.extent, self.chain, self.format]

    def chosen(self) -> Callable[[Engine], Benchmark]:
        extents, gl_work_ms = EXTENTS[self.extent.currentText()]
        session = self._store.session
        cursor, chain = session.shown, session.staging.filters
        if not self.chain.currentIndex():
            cursor, chain = session.cursor, ()
        dtype = FORMATS[self.format.currentText().lower()]
        workload = Workload(cursor.source, chain, extents, dtype, gl_work_ms)
        return lambda engine: Lab(engine, workload, list(STRATEGIES), _LONGEST_FRAME_MS)


class SceneChoices(LabChoices):
    """The lab's choices for a race of a scene's routes."""

    def __init__(self, scene: type[Scene]) -> None:
        self._scene, self.boxes = scene, [_box(*_SCENE_SIZES)]

    def chosen(self) -> Callable[[Engine], Benchmark]:
        size = _SCENE_SIZES[self.boxes[0].currentText()]
        return lambda engine: SceneLab(engine, self._scene, size)
