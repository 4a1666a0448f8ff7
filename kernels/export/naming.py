"""From what a user names to pairs of an input and its own output."""

import glob
import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from tileloupe.kernels.export.manifest import FILE_NAME, DoneList
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.folder import stack_from
from tileloupe.tiles.paths import exists, is_folder, is_zarr, resolved
from tileloupe.tiles.readers import looks_like_image
from tileloupe.tiles.readers.dicom import is_series_folder
from tileloupe.tiles.writers import format_named


@dataclass
class Pairing:
    """The inputs of a batch, each with its output, and what to tell the user about them."""

    pairs: list[tuple[Path, Path]] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    renamings: list[str] = field(default_factory=list)
    """Those of the remarks that are about the outputs' names."""


def is_pattern(word: Path) -> bool:
    """Whether a word is a glob pattern. The name of an existing file never is."""
    return not exists(word) and any(character in str(word) for character in "*?[")


def pair_up(
    words: Sequence[Path], folder: Path, suffix: str | None, is_output: Callable[[Path], bool]
) -> Pairing:
    """Name each input's output.

    It keeps the input's name, and its folders below the one that all inputs share.
    """
    pairing, inputs = Pairing(), dict[Path, Path]()
    for word in words:
        found = _expand(word, folder, pairing)
        outputs = set(filter(is_output, found))
        if is_pattern(word):
            outputs |= _outputs_below(_fixed_part(word), found)
        if outputs:
            pairing.remarks.append(f"left out of {word}: {len(outputs)} made by earlier runs")
        for path in found:
            if path not in outputs:
                inputs.setdefault(resolved(path), path)
    if not inputs:
        return pairing
    places = {path: Path(os.path.abspath(path)) for path in inputs.values()}  # noqa: PTH100
    root = _shared_root(words, list(places.values()))
    names = {path: _renamed(_below(root, place), suffix) for path, place in places.items()}
    uses = Counter(_key(name) for name in names.values())
    taken = {key for key, count in uses.items() if count == 1}
    for path, name in names.items():
        if uses[_key(name)] > 1:
            shared, name = name, _distinct(name, path, taken)
            pairing.renamings.append(f"several inputs would be {shared}, so {path} becomes {name}")
            pairing.remarks.append(pairing.renamings[-1])
        pairing.pairs.append((path, folder / name))
    return pairing


def expanded(words: Sequence[Path]) -> list[Path]:
    """With each pattern's images in its place, since Windows' shells leave that to the program.

    Raises ImageError.
    """
    pairing, found = Pairing(), list[Path]()
    for word in words:
        found += _expand(word, word, pairing) if is_pattern(word) else [word]
    if pairing.failures:
        raise ImageError(pairing.failures[0])
    return found


def stack_named(words: Sequence[Path]) -> tuple[Path, ...]:
    """The files of the one stack that these name. Raises ImageError."""
    return stack_from(expanded(words))


def _outputs_below(root: Path, found: Sequence[Path]) -> set[Path]:
    """The files that are other runs' outputs. A folder that is named outright is meant as input."""
    folders = {folder for path in found for folder in path.parents if root in folder.parents}
    lists = [DoneList(folder) for folder in folders if exists(folder / FILE_NAME)]
    return {path for path in found if any(each.has_output(path) for each in lists)}


def _expand(word: Path, folder: Path, pairing: Pairing) -> list[Path]:
    is_image_folder = cache(_is_image_folder)
    if is_image_folder(word) or not (is_folder(word) or is_pattern(word)):
        return [word]
    try:
        listed = word.iterdir() if is_folder(word) else _matches(word, folder, is_image_folder)
        shown = (path for path in listed if not path.name.startswith("."))
        files = sorted(path for path in shown if not is_folder(path) or is_image_folder(path))
    except OSError as error:
        pairing.failures.append(f"cannot list {word}: {error.strerror}")
        return []
    images = [path for path in files if is_folder(path) or looks_like_image(path)]
    if not images:
        hint = f"; for those in its subfolders, write '{word}/**'" if is_folder(word) else ""
        pairing.failures.append(f"there is no image in {word}{hint}")
    elif others := sorted(path.name for path in set(files) - set(images)):
        names = ", ".join(others[:3])
        if len(others) > 3:
            names += ", ..."
        pairing.remarks.append(f"left out of {word}, as they are no images: {names}")
    return images


def _is_image_folder(path: Path) -> bool:
    return is_folder(path) and (is_zarr(path) or is_series_folder(path))


def _matches(pattern: Path, folder: Path, is_image_folder: Callable[[Path], bool]) -> list[Path]:
    """The pattern's matches.

    One that reaches into the output folder from above leaves that folder out.
    """
    start = _fixed_part(pattern)  # It is taken literally, whatever brackets its name has.
    names = glob.glob(str(pattern.relative_to(start)), root_dir=start, recursive=True)  # noqa: PTH207
    found = [start / name for name in names]
    stores = set(filter(is_image_folder, found))
    found = [path for path in found if stores.isdisjoint(path.parents)]
    if resolved(start).is_relative_to(resolved(folder)):
        return found
    return [path for path in found if not resolved(path).is_relative_to(resolved(folder))]


def _fixed_part(word: Path) -> Path:
    return next(each for each in (word, *word.parents) if not is_pattern(each))


def _shared_root(words: Sequence[Path], places: list[Path]) -> Path | None:
    """The folder that all inputs share, or None if they are on several drives.

    Patterns count too, so that an output's name does not depend on what else matches.
    """
    starts = [os.path.abspath(_fixed_part(word)) for word in words if is_pattern(word)]  # noqa: PTH100
    try:
        return Path(os.path.commonpath([*starts, *(place.parent for place in places)]))
    except ValueError:
        return None


def _below(root: Path | None, place: Path) -> Path:
    """With no root, a drive's letter or a share's name is the first folder."""
    if root:
        return place.relative_to(root)
    return Path(re.sub(r"[:\\?]+", " ", place.drive).strip(), *place.parts[1:])


def _renamed(name: Path, suffix: str | None) -> Path:
    if suffix is None and format_named(name):
        return name
    name = name.with_suffix("") if name.suffix.lower() == ".gz" else name
    # "scan 1.5" has no ending to replace.
    stem = name.stem if name.suffix[1:].isalnum() and not name.suffix[1:].isdigit() else name.name
    suffix = suffix or ".tif"
    loses_ome = stem.lower().endswith(".ome") and suffix not in (".tif", ".zarr")
    if loses_ome or stem.lower().endswith(".imagej"):
        stem = stem.rpartition(".")[0]
    return name.with_name(stem + suffix)


def _key(name: Path) -> str:
    """A name without its letter case, which some file systems ignore."""
    return str(name).casefold()


def _distinct(name: Path, source: Path, taken: set[str]) -> Path:
    is_double = name.stem.lower().endswith((".ome", ".imagej"))
    ending = "".join(name.suffixes[-2:]) if is_double else name.suffix
    stem = f"{name.name.removesuffix(ending)}_{source.suffix[1:]}".rstrip("_")
    numbered = (name.with_name(f"{stem}_{n}{ending}") for n in range(2, len(taken) + 3))
    chosen = next(n for n in (name.with_name(stem + ending), *numbered) if _key(n) not in taken)
    taken.add(_key(chosen))
    return chosen
