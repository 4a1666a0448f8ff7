"""The dialogs for recipes and kernel files."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from tileloupe.gui.filters.chain_dock import ChainDock
from tileloupe.gui.filters.kernel_files import KernelFiles
from tileloupe.kernels import recipe

_RECIPES = "Recipes (*.toml);;All (*)"


class ChainFiles:
    def __init__(self, dock: ChainDock, kernels: KernelFiles) -> None:
        self._dock, self._kernels = dock, kernels
        self._last_recipe = ""

    def ask_to_load_recipe(self) -> None:
        if name := QFileDialog.getOpenFileName(
            self._dock, "Load recipe", self._last_recipe, _RECIPES
        )[0]:
            self.load_recipe(Path(name))

    def load_recipe(self, path: Path) -> None:
        try:
            self._dock.propose(recipe.load(path, self._kernels.catalog))
            self._last_recipe = str(path)
        except recipe.RecipeError as error:
            self._dock.refused.emit(str(error))

    def ask_to_save_recipe(self) -> None:
        suggested = self._last_recipe or "recipe.toml"
        if name := QFileDialog.getSaveFileName(self._dock, "Save recipe", suggested, _RECIPES)[0]:
            try:
                recipe.save(Path(name), self._dock.chain)
                self._last_recipe = name
            except recipe.RecipeError as error:
                self._dock.refused.emit(str(error))

    def ask_to_load_kernel(self) -> None:
        kinds = "Kernels (*.glsl);;All (*)"
        if name := QFileDialog.getOpenFileName(self._dock, "Load kernel", "", kinds)[0]:
            self._kernels.watch(Path(name))
