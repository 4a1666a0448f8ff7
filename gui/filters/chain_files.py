"""The commands for recipes and kernel files."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from tileloupe.gui.actions import command
from tileloupe.gui.save_dialog import ask_where_to_save
from tileloupe.gui.session.store import SessionStore
from tileloupe.kernels.chain import recipe
from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.errors import FilterError

_RECIPES = "Recipes (*.toml);;All (*)"


class ChainFiles(QObject):
    """The dialogs that load and save the session's chain, and pick a kernel file."""

    kernel_picked = Signal(object)
    """Carries the Path."""
    failed = Signal(str)

    def __init__(self, store: SessionStore, parent: QWidget) -> None:
        super().__init__(parent)
        self._store, self._parent, self._last_recipe = store, parent, ""
        self.actions = (
            command(self, "&Load recipe…", "Ctrl+L", "Replace the chain", self._load_recipe),
            command(self, "Save re&cipe…", "Ctrl+Alt+S", "Save the chain alone", self._save_recipe),
            command(self, "Load &kernel…", "Ctrl+K", "Add a filter of your own", self._pick_kernel),
        )

    def ask_for_recipe(self, title: str) -> Chain | None:
        name = QFileDialog.getOpenFileName(self._parent, title, self._last_recipe, _RECIPES)[0]
        if not name:
            return None
        try:
            chain = recipe.load(Path(name), self._store.session.catalog)
        except recipe.RecipeError as error:
            self.failed.emit(str(error))
            return None
        self._last_recipe = name
        return chain

    def _load_recipe(self) -> None:
        if (chain := self.ask_for_recipe("Load recipe")) is not None:
            try:
                self._store.edit("the filters", self._store.session.with_suitable_chain(chain))
            except FilterError as error:
                self.failed.emit(str(error))

    def _save_recipe(self) -> None:
        suggested = self._last_recipe or "recipe.toml"
        if path := ask_where_to_save(self._parent, "Save recipe", suggested, _RECIPES):
            try:
                recipe.save(path, self._store.session.chain)
                self._last_recipe = str(path)
            except recipe.RecipeError as error:
                self.failed.emit(str(error))

    def _pick_kernel(self) -> None:
        kinds = "Kernels (*.glsl *.py);;All (*)"
        if name := QFileDialog.getOpenFileName(self._parent, "Load kernel", "", kinds)[0]:
            self.kernel_picked.emit(Path(name))
