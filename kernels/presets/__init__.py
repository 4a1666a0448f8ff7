"""Recipes that ship with the package, which are found by name."""

from pathlib import Path

from tileloupe.tiles.paths import exists, is_folder

PRESETS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def recipe_named(name: Path) -> Path:
    """The preset of that name, unless there is such a file."""
    preset = PRESETS.get(str(name).strip().lower().replace("_", "-"))
    return preset if preset and (is_folder(name) or not exists(name)) else name
