"""Checking that a file may be written, for exports, recipes, reports and screenshots alike."""

from collections.abc import Iterable
from pathlib import Path

from tileloupe.tiles.paths import SameFiles, exists, is_folder, is_zarr, resolved
from tileloupe.tiles.writers import ExportError, format_named


class OutputIsInputError(ExportError):
    """An output would replace one of the files that it is made from."""

    def __init__(self, output: Path) -> None:
        super().__init__(f"{output} is an input, which is never replaced; name another output")


def refuse_replacing(output: Path, inputs: Iterable[Path], overwrite: bool) -> None:
    """Raise ExportError if the output is or holds an input, or exists without `overwrite`.

    The only folder that may be replaced is a Zarr, by another.
    """
    inputs, kind = list(inputs), format_named(output)
    if is_folder(output):
        if not (kind and kind.is_folder and is_zarr(output)):
            raise ExportError(f"cannot write {output}: it is a folder")
        inputs += [folder for each in inputs for folder in resolved(each).parents]
    if output in SameFiles(inputs):
        raise OutputIsInputError(output)
    if exists(output) and not overwrite:
        raise ExportError(f"{output} exists; add --overwrite to replace it")
