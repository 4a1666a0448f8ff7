"""The commands for recipes and kernel files."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from tileloupe.gui.actions import command
from tileloupe.gui.save_dialog import ask_where_to_save
from tileloupe.gui.session import workspace
from tileloupe.gui.session.store import SessionStore
from tileloupe.kernels.chain import recipe
from tileloupe.kernels.chain.preparation import split_after_preparation
from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.objects.options import options_in
from tileloupe.kernels.presets import is_preset
from tileloupe.tiles.errors import TileloupeError

_RECIPES = "Recipes (*.toml);;All (*)"


class ChainFiles(QObject):
    """The dialogs that load and save the session's chain, and pick a kernel file."""

    kernel_picked = Signal(object)
    """Carries the Path."""
    failed = Signal(str)
    remarked = Signal(str)

    def __init__(self, store: SessionStore, parent: QWidget) -> None:
        super().__init__(parent)
        self._store, self._parent, self._last_recipe = store, parent, ""
        self.actions = (
            command(self, "&Load recipe…", "Ctrl+L", "Replace the chain", self._load_recipe),
            command(self, "Save re&cipe…", "Ctrl+Alt+S", "Save the chain alone", self._save_recipe),
            command(self, "Load &kernel…", "Ctrl+K", "Add a filter of your own", self._pick_kernel),
        )

    def ask_for_recipe(self, title: str) -> Chain | None:
        if not (path := self._ask_for_path(title)):
            return None
        try:
            return recipe.load(path, self._store.session.catalog)
        except recipe.RecipeError as error:
            self.failed.emit(str(error))
            return None

    def load_recipe(self, path: Path) -> None:
        """Replace the chain, as one undo step. A preset keeps the steps that prepare the image."""
        session = self._store.session
        kept, replaced = split_after_preparation(session.chain) if is_preset(path) else ((), ())
        if replace(session, chain=kept).staging.refusal:  # They were meant for an earlier image.
            kept, replaced = (), session.chain
        try:
            chain = (*kept, *recipe.load(path, session.catalog))
            self._store.edit("the filters", session.with_recipe(chain, options_in(path)))
        except TileloupeError as error:
            self.failed.emit(str(error))
            return
        if replaced and chain != session.chain:
            names = ", ".join(step.filter.name for step in replaced)
            self.remarked.emit(f"{path.stem} has taken the place of {names}. Ctrl+Z undoes that.")

    @property
    def _folder(self) -> Path:
        return self._store.session.cursor.folder.absolute()

    def _ask_for_path(self, title: str) -> Path | None:
        start = self._last_recipe or str(self._folder)
        name = QFileDialog.getOpenFileName(self._parent, title, start, _RECIPES)[0]
        self._last_recipe = name or self._last_recipe
        return Path(name) if name else None

    def _load_recipe(self) -> None:
        if path := self._ask_for_path("Load recipe"):
            self.load_recipe(path)

    def _save_recipe(self) -> None:
        suggested = self._last_recipe or str(self._folder / "recipe.toml")
        if path := ask_where_to_save(self._parent, "Save recipe", suggested, _RECIPES):
            try:
                workspace.save_recipe(path, self._store.session)
                self._last_recipe = str(path)
            except recipe.RecipeError as error:
                self.failed.emit(str(error))

    def _pick_kernel(self) -> None:
        kinds, folder = "Kernels (*.glsl *.py);;All (*)", str(self._folder)
        if name := QFileDialog.getOpenFileName(self._parent, "Load kernel", folder, kinds)[0]:
            self.kernel_picked.emit(Path(name))
