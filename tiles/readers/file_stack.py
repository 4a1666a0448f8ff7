"""Several files of one size and type as one series. Each is opened only when it is read."""

import re
import weakref
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.folder import numbering_of
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.metadata import Axis
from tileloupe.tiles.paths import is_folder
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.readers import dicom, read_contents
from tileloupe.tiles.series import Contents, Raster, Series

_KEPT_OPEN, _KEPT_RASTERS = 4, 16


class _Member:
    """One file, which is closed once it is neither kept nor being read."""

    def __init__(self, path: Path, decode_limit: int) -> None:
        contents = read_contents(path, decode_limit)
        self.kind, self.series, self.count = contents.kind, contents.series[0], len(contents.series)
        self.raster = lru_cache(_KEPT_RASTERS)(self.series.raster)
        self.mask = self.series.mask and lru_cache(_KEPT_RASTERS)(self.series.mask)
        weakref.finalize(self, contents.close)


class _MemberRaster(Raster):
    """It looks its file up for each read, since rasters are kept long after their use."""

    def __init__(self, find: Callable[[], tuple[_Member, Raster]]) -> None:
        self._find, (_, raster) = find, find()
        self.size, self.chunk_size = raster.size, raster.chunk_size

    def decode(self, chunk: Rect) -> Pixels:
        _kept_open, raster = self._find()
        return raster.decode(chunk)


def read_stack(paths: Sequence[Path], decode_limit: int) -> Contents:
    """In this order. Raises ImageError, also when a file that is unlike the first is read."""
    first = _Member(paths[0], decode_limit)
    model, kind, count = first.series, first.kind, first.count
    if kind == "DICOM" and not is_folder(paths[0]) and (slices := dicom.read_together(paths)):
        return replace(slices, other_files=(*paths[1:],))
    # Folders are few, and often lack something, so their cautions are gathered now.
    folders = [(path, _Member(path, decode_limit).series) for path in paths[1:] if is_folder(path)]
    cautions = [*model.metadata.cautions, *_gaps_among(paths)]
    cautions += [f"{path.name}: {text}" for path, own in folders for text in own.metadata.cautions]

    @lru_cache(_KEPT_OPEN)
    def member_at(number: int) -> _Member:
        member = _Member(paths[number], decode_limit)
        if _layout_of(member.series) != _layout_of(model):
            raise ImageError(
                f"{paths[number].name} is {_in_words(member.series)} and {paths[0].name} is "
                f"{_in_words(model)}; the files of a stack must be alike"
            )
        unsaid = [text for text in member.series.metadata.cautions if text not in cautions]
        if unsaid and not is_folder(paths[number]):
            raise ImageError(f"{paths[number].name} is unlike the stack's first file: {unsaid[0]}")
        return member

    def find(frame: int, level: int, of_mask: bool) -> tuple[_Member, Raster]:
        member = member_at(frame // model.frames)
        own = (of_mask and member.mask) or member.raster
        return member, own(frame % model.frames, level)

    def raster(frame: int, level: int, of_mask: bool = False) -> Raster:
        return _MemberRaster(partial(find, frame, level, of_mask))

    member_at(len(paths) - 1)
    if count > 1:
        cautions.append(f"each file has {count} series, and the stack has only the first")
    series = replace(
        model,
        raster=raster,
        mask=model.mask and (lambda frame, level: raster(frame, level, of_mask=True)),
        axes=(Axis(_axis_name(paths[0], model), len(paths)), *model.axes),
        metadata=replace(model.metadata, cautions=tuple(cautions)),
        frame_metadata=(),
    )
    return Contents(f"{len(paths)} files of {kind}", [series], member_at.cache_clear, (*paths[1:],))


def _layout_of(series: Series) -> object:
    gaps = series.mask is None, repr(series.metadata.nodata)
    return (
        series.format,
        series.level_sizes,
        series.axes,
        series.orientation,
        gaps,
        _pixels_of(series),
    )


def _pixels_of(series: Series) -> str:
    size = series.metadata.pixel_size
    return f"with pixels of {size.x:.3g} {size.unit}" if size else ""


def _in_words(series: Series) -> str:
    (width, height), layout, levels = series.upright_size(), series.format, len(series.level_sizes)
    parts = [f"{width}x{height}x{layout.channels} {layout.dtype}"]
    parts += [f"in {series.frames} frames"] * (series.frames > 1)
    parts += [f"with {levels} levels"] * (levels > 1)
    parts += ["stored turned"] * (series.orientation > 1)
    parts += ["with missing samples"] * bool(series.mask or series.metadata.nodata is not None)
    return " ".join(filter(None, [*parts, _pixels_of(series)]))


def _axis_name(path: Path, series: Series) -> str:
    """Z or T for a name such as scan_z012.tif."""
    numbering = numbering_of(path)
    letter = numbering and re.search(r"(?<![a-z])([zt])[_-]?$", numbering.before, re.IGNORECASE)
    is_free = letter and letter[1].upper() not in dict(series.axes)
    return letter[1].upper() if letter and is_free else "I"


def _gaps_among(paths: Sequence[Path]) -> list[str]:
    found = [each for each in map(numbering_of, paths) if each]
    patterns = Counter(each[::2] for each in found)
    if len(found) < len(paths) or len(patterns) > 1:
        usual, count = (patterns.most_common(1) or [(("", ""), 0)])[0]
        odd = [path.name for path in paths if (numbering_of(path) or ())[::2] != usual]
        is_run = count > max(2, 2 * len(odd))
        return [f"its files include {odd[0]}, which is not numbered as the rest are"] * is_run
    pairs = list(pairwise(each.number for each in found))
    step = min(later - earlier for earlier, later in pairs)
    jumps = [f"from {a} to {b}" for a, b in pairs if 0 < step < b - a]
    more = f", and {len(jumps) - 3} more times" * (len(jumps) > 3)
    return [f"the files' numbers jump {', '.join(jumps[:3])}{more}"] if jumps else []
