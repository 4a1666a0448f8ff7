"""The winners that the user has taken from races, remembered for each graphics card."""

from contextlib import suppress
from dataclasses import replace
from operator import attrgetter

from PySide6.QtCore import QObject, Signal

from tileloupe.gui.actions import command
from tileloupe.gui.storage import preferences
from tileloupe.gui.view.canvas import Canvas
from tileloupe.interop.strategies import AUTO, DISPLAYING
from tileloupe.tiles.errors import TileloupeError


class Winners(QObject):
    """This card's remembered strategy, and its route for each scene.

    A scene is named by its name, and the tiles by an empty one.
    """

    changed = Signal()
    failed = Signal(str)

    def __init__(self, canvas: Canvas, remembers: bool, parent: QObject) -> None:
        """Unless it `remembers`, a winner lasts only as long as the window."""
        super().__init__(parent)
        self._canvas, self._store, self.remembers = canvas, canvas.store, remembers
        self.starts_with_winner = True
        """Cleared where the user has named a strategy, even `auto`."""
        self._card = self._given = ""
        self._taken: dict[str, str] = {}
        tip = "Stop starting with the strategy and the routes that races gave this machine"
        self.forget = command(self, "&Forget the winners", "", tip, self._forget)
        self.forget.setEnabled(False)
        canvas.started.connect(self._recall)
        canvas.status.watch(attrgetter("refusals"), self._give_way)

    def of(self, scene: str) -> str:
        return self._taken.get(self._key(scene), AUTO)

    def take(self, scene: str, name: str) -> None:
        if not scene:
            self._use(name)
        self._keep({self._key(scene): name})

    def _key(self, scene: str) -> str:
        return f"{self._card} | {scene or 'tiles'}"

    def _use(self, name: str) -> None:
        self._given = name
        self._store.set(replace(self._store.session, strategy=name))

    def _recall(self) -> None:
        """Before the first paint, so that no picture is made twice."""
        if self._card or not (pane := self._canvas.pane):
            return
        engine, session = pane.engine, self._store.session
        cuda = engine.devices.cuda
        self._card = f"{engine.devices.renderer.name} | {cuda.device.name if cuda else 'no CUDA'}"
        with suppress(TileloupeError):  # The window has reported it.
            self._taken = self._own(preferences.load().winners) if self.remembers else {}
        self.forget.setEnabled(bool(self._taken))
        name, is_open = self.of(""), self.starts_with_winner and session.strategy == AUTO
        refused = engine.reasons_against(session.staging.filters)
        if is_open and name in DISPLAYING and name not in refused:
            self._use(name)

    def _own(self, winners: dict[str, str]) -> dict[str, str]:
        return {key: name for key, name in winners.items() if key.startswith(f"{self._card} | ")}

    def _give_way(self) -> None:
        """A winner that cannot run the chain must not leave the user without a picture."""
        name = self._store.session.strategy
        if name == self._given and name in self._canvas.status.value.refusals:
            self._use(AUTO)

    def _forget(self) -> None:
        if self._store.session.strategy == self.of(""):
            self._use(AUTO)
        self._keep({}, forgets=True)

    def _keep(self, new: dict[str, str], forgets: bool = False) -> None:
        self._taken = ({} if forgets else self._taken) | new
        self.forget.setEnabled(bool(self._taken))
        try:
            if self.remembers:
                stored = preferences.load().winners
                dropped = self._own(stored) if forgets else {}
                kept = {key: name for key, name in stored.items() if key not in dropped}
                preferences.update(winners=kept | new)
        except TileloupeError as error:
            self.remembers = False
            self.failed.emit(f"That holds only until the window closes: {error}")
        self.changed.emit()
