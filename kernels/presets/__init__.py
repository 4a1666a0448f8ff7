"""Recipes that ship with the package, which are found by name."""

from pathlib import Path

from tileloupe.tiles.paths import exists, is_folder

PRESETS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def recipe_named(name: Path) -> Path:
    """The preset of that name, unless there is such a file."""
    preset = PRESETS.get(str(name).strip().lower().replace("_", "-"))
    return preset if preset and (is_folder(name) or not exists(name)) else name


def is_preset(name: Path) -> bool:
    return recipe_named(name) in PRESETS.values()


def summary_of(preset: Path) -> str:
    """The sentence in its first line, which is a comment."""
    return preset.read_text("utf-8").partition("\n")[0].removeprefix("# ")


def counts_objects(preset: Path) -> bool:
    return "[objects]" in preset.read_text("utf-8").splitlines()
