"""OME-Zarr and plain Zarr. The headers are JSON, so an array is opened only once it is read."""

import math
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.paths import exists, is_folder, is_zarr
from tileloupe.tiles.readers import ome_zarr
from tileloupe.tiles.readers.arrays import (
    Index,
    LazyArray,
    array_series,
    guessed_axes,
    named_axes,
    unpacked,
)
from tileloupe.tiles.readers.candidate import Candidate
from tileloupe.tiles.series import Contents, Series

# Of all series together, so that opening stays quick.
_FOLDERS_LISTED = 4096


class _Node:
    """A group or an array, in either version of the format."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.is_v3 = folder, exists(folder / "zarr.json")
        self.header = _json(folder / ("zarr.json" if self.is_v3 else ".zarray"))
        self.attributes = (
            self.header.get("attributes", {}) if self.is_v3 else _json(folder / ".zattrs")
        )
        self.ome: dict[str, Any] = self.attributes | self.attributes.get("ome", {})
        self._was_whole = False
        """Whether `absent_chunks` has looked for every chunk, and found it."""

    @property
    def is_array(self) -> bool:
        return "shape" in self.header

    def child(self, name: str) -> "_Node":
        if not is_zarr(folder := self.folder / name):
            raise ImageError(f"its part {self.folder.name}/{name} is missing")
        return _Node(folder)

    def children(self) -> Iterator["_Node"]:
        folders = (each for each in self.folder.iterdir() if is_folder(each) and is_zarr(each))
        # By length first, so that 9 comes before 10.
        return map(_Node, sorted(folders, key=lambda each: (len(each.name), each.name)))

    @property
    def file_shape(self) -> list[int]:
        """The part of the array that one file holds."""
        grid = self.header.get("chunk_grid", {}).get("configuration", {})
        shape: list[int] = self.header.get("chunks") or grid["chunk_shape"]
        return shape

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """None unless its samples are numbers that an image can have."""
        try:
            dtype = np.dtype(self.header["data_type" if self.is_v3 else "dtype"])
        except (TypeError, ValueError):
            return None
        return dtype if dtype.kind in "buif" else None

    def array(self) -> LazyArray:
        if not (self.is_array and (dtype := self.dtype) is not None):
            raise ImageError(f"its part {self.folder.name} is no array of integers or floats")
        shards = (each.get("configuration", {}) for each in self.header.get("codecs", ()))
        chunks = next((each["chunk_shape"] for each in shards if "chunk_shape" in each), None)
        folder = self.folder.absolute()
        opened: Callable[[], Any] = cache(partial(_opened, folder))

        def read(index: Index) -> Any:
            samples = opened()[index]
            # For a file that has gone, zarr has given the fill value.
            if not all(exists(folder / name) for name in self._files_behind(index)):
                raise ImageError(f"files of its part {folder.name} have gone since it was opened")
            return samples

        return LazyArray(tuple(self.header["shape"]), dtype, read, tuple(chunks or self.file_shape))

    def _files_behind(self, index: Index) -> list[str]:
        """Those that are known to have been there. In a store with gaps, only the header is."""
        if not self._was_whole:
            return ["zarr.json" if self.is_v3 else ".zarray"]
        sides = zip(index, self.header["shape"], self.file_shape, strict=True)
        spans = [(range(side)[part], step) for part, side, step in sides]
        places = product(*(range(s.start // step, -(-s.stop // step)) for s, step in spans))
        start, separator = self._chunk_naming
        return [separator.join([*start, *map(str, place)]) for place in places]

    @property
    def _chunk_naming(self) -> tuple[list[str], str]:
        """What comes before a chunk's numbers, and what comes between them."""
        encoding = self.header.get("chunk_key_encoding", {})
        start = ["c"] if encoding.get("name") == "default" else []
        separator = encoding.get("configuration", {}).get("separator", "/" if start else ".")
        return start, self.header.get("dimension_separator") or separator

    @property
    def packing(self) -> dict[str, Any]:
        """In version 2, xarray keeps the fill value of packed samples as the array's own."""
        is_packed = not self.is_v3 and "scale_factor" in self.attributes
        return {
            "_FillValue": self.header.get("fill_value") if is_packed else None,
            **self.attributes,
        }

    def absent_chunks(self, most_folders: int) -> tuple[int, int]:
        """How many are not stored, of how many that were looked for."""
        pairs = zip(self.header["shape"], self.file_shape, strict=True)
        *rows, across = (-(-side // step) for side, step in pairs)
        (start, separator), total = self._chunk_naming, math.prod(rows) * across
        if separator == ".":
            folders, in_each = [self.folder], total
        else:
            numbers = np.linspace(0, math.prod(rows) - 1, most_folders).round().astype("i8")
            places = np.transpose(np.unravel_index(np.unique(numbers), rows)).tolist()
            folders = [self.folder.joinpath(*start, *map(str, place)) for place in places]
            in_each = across
        absent = sum(max(in_each - _chunks_in(each), 0) for each in folders)
        self._was_whole = not absent and len(folders) * in_each == total
        return absent, len(folders) * in_each


def _chunks_in(folder: Path) -> int:
    try:
        names = os.listdir(folder)  # noqa: PTH208 - Path is slower.
    except OSError:
        return 0
    # On a foreign disk, macOS puts a hidden file beside each.
    return sum(name[-1].isdigit() and name[0] != "." for name in names)


def _cautions(levels: list[_Node], name: str, most_folders: int) -> tuple[str, ...]:
    """A writer may leave an empty chunk out, and then it looks just like one that is lost."""
    for number, level in enumerate(levels):
        absent, wanted = level.absent_chunks(most_folders)
        if absent:
            where = f" of level {number}" * bool(number) + f" in {name}" * bool(name)
            outcome = f"read as {level.header.get('fill_value') or 0}: they are empty or lost"
            return (f"{absent} of {wanted} chunks{where} are not stored, and {outcome}",)
    return ()


def _json(path: Path) -> dict[str, Any]:
    try:
        return msgspec.json.decode(path.read_bytes(), type=dict) if exists(path) else {}
    except msgspec.MsgspecError as error:
        raise ImageError(f"its {path.parent.name}/{path.name} is damaged: {error}") from None


def _opened(folder: Path) -> Any:
    import zarr

    try:
        return zarr.open_array(zarr.storage.LocalStore(folder, read_only=True), mode="r")
    except (ValueError, KeyError) as error:
        raise ImageError(f"zarr cannot open its array {folder.name}: {error}") from error


def read(candidate: Candidate) -> Contents | None:
    if not is_zarr(candidate.path):
        return None
    root = _Node(candidate.path)
    images = list(_images_in(root, ""))
    if not images:
        raise ImageError("it is a Zarr with no array of numbers that has two or more sides")
    most = max(_FOLDERS_LISTED // len(images), 2)
    series = [_series(node, name, most) for node, name in images]
    _opened(_arrays_of(first := images[0][0])[0].folder)  # A lacking codec is said now.
    labels = tuple(folder for node, _ in images[:1] for folder in _label_folders(node))
    return Contents("Zarr" if first.is_array else "OME-Zarr", series, labels=labels)


def _images_in(node: _Node, name: str) -> Iterator[tuple[_Node, str]]:
    """Each multiscale image or plain array, with its path in the store."""
    ome = node.ome
    if ome.get("multiscales"):
        yield node, name
    elif node.is_array:
        if node.dtype is not None and len(shape := node.header["shape"]) > 1 and min(shape):
            yield node, name
    else:
        listed = ome.get("plate", {}).get("wells") or ome.get("well", {}).get("images")
        children = (node.child(each["path"]) for each in listed) if listed else node.children()
        for child in children:
            path = child.folder.relative_to(node.folder).as_posix()
            yield from _images_in(child, f"{name}/{path}".lstrip("/"))


def _arrays_of(image: _Node) -> list[_Node]:
    if image.is_array:
        return [image]
    return [image.child(each["path"]) for each in image.ome["multiscales"][0]["datasets"]]


def _label_folders(image: _Node) -> list[Path]:
    labels = image.folder / "labels"
    return [each.folder for each in _Node(labels).children()] if is_zarr(labels) else []


def _series(image: _Node, name: str, most_folders: int) -> Series:
    nodes = _arrays_of(image)
    levels = [each.array() for each in nodes]
    shape = levels[0].shape
    if image.is_array:
        names = image.header.get("dimension_names") or image.attributes.get("_ARRAY_DIMENSIONS")
        axes = named_axes(names, shape) if names else guessed_axes(shape)
        levels[0], nodata = unpacked(levels[0], image.packing)
        found = Metadata(name=name, is_rgb=axes[-1] == "S" and shape[-1] == 3, nodata=nodata)
    else:
        axes, found = ome_zarr.described(image.ome, name, levels[0])
    holds_labels = "image-label" in image.ome or image.folder.absolute().parent.name == "labels"
    dropped = tuple(f"the label image {each.name}" for each in _label_folders(image))
    cautions = () if holds_labels else _cautions(nodes, name, most_folders)
    series = array_series(levels, axes, replace(found, dropped=dropped, cautions=cautions))
    holds_labels &= not series.format.is_float
    return replace(series, format=replace(series.format, holds_labels=holds_labels))
