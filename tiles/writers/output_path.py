"""Checking that a file may be written, for exports, recipes, reports and screenshots alike."""

from collections.abc import Iterable
from pathlib import Path

from tileloupe.tiles.paths import SameFiles, exists, is_folder
from tileloupe.tiles.writers import ExportError


class OutputIsInputError(ExportError):
    """An output would replace one of the files that it is made from."""

    def __init__(self, output: Path) -> None:
        super().__init__(f"{output} is an input, which is never replaced; name another output")


def refuse_replacing(output: Path, inputs: Iterable[Path], overwrite: bool) -> None:
    """Raise ExportError if the output is a folder or an input, or exists without `overwrite`."""
    if is_folder(output):
        raise ExportError(f"cannot write {output}: it is a folder")
    if output in SameFiles(inputs):
        raise OutputIsInputError(output)
    if exists(output) and not overwrite:
        raise ExportError(f"{output} exists; add --overwrite to replace it")
