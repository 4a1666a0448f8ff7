"""The dialogs for recipes and kernel files."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from tileloupe.gui.filters.chain_dock import ChainDock
from tileloupe.gui.filters.kernel_files import KernelFiles
from tileloupe.gui.save_dialog import ask_where_to_save
from tileloupe.kernels import recipe
from tileloupe.kernels.chain import Chain

_RECIPES = "Recipes (*.toml);;All (*)"


class ChainFiles:
    def __init__(self, dock: ChainDock, kernels: KernelFiles) -> None:
        self._dock, self._kernels = dock, kernels
        self._last_recipe = ""

    @property
    def chain(self) -> Chain:
        return self._dock.chain

    def propose(self, chain: Chain | None) -> None:
        if chain is not None:
            self._dock.propose(chain)

    def ask_to_load_recipe(self) -> None:
        self.propose(self.ask_for_recipe("Load recipe"))

    def ask_for_recipe(self, title: str) -> Chain | None:
        name = QFileDialog.getOpenFileName(self._dock, title, self._last_recipe, _RECIPES)[0]
        return self._read(Path(name)) if name else None

    def _read(self, path: Path) -> Chain | None:
        try:
            chain = recipe.load(path, self._kernels.catalog)
        except recipe.RecipeError as error:
            self._dock.refused.emit(str(error))
            return None
        self._last_recipe = str(path)
        return chain

    def ask_to_save_recipe(self) -> None:
        suggested = self._last_recipe or "recipe.toml"
        if path := ask_where_to_save(self._dock, "Save recipe", suggested, _RECIPES):
            try:
                recipe.save(path, self._dock.chain)
                self._last_recipe = str(path)
            except recipe.RecipeError as error:
                self._dock.refused.emit(str(error))

    def ask_to_load_kernel(self) -> None:
        kinds = "Kernels (*.glsl);;All (*)"
        if name := QFileDialog.getOpenFileName(self._dock, "Load kernel", "", kinds)[0]:
            self._kernels.watch(Path(name))
