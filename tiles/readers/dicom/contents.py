"""Sorting DICOM files into series."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tileloupe.tiles.errors import ImageError, cause_of
from tileloupe.tiles.readers.dicom.header import read_header
from tileloupe.tiles.readers.dicom.instance import Instance, NoImage
from tileloupe.tiles.readers.dicom.slices import Slice, series_of, slices_of
from tileloupe.tiles.readers.dicom.slide import is_side_picture, is_slide, pyramids_of
from tileloupe.tiles.readers.raw import FileBytes
from tileloupe.tiles.series import Contents, Series

_KIND = "DICOM"
_ANY_SERIES = ""


def of_file(path: Path) -> Contents:
    instance = Instance(read_header(FileBytes(path)))
    series = pyramids_of([instance]) if is_slide(instance) else series_of(slices_of(instance))
    return Contents(_KIND, series)


def of_folder(paths: Sequence[Path]) -> Contents | None:
    """None if the files are only reports and the like."""
    images: list[tuple[Instance, list[Slice]]] = []
    failures: dict[str, list[str]] = defaultdict(list)
    for path in paths:
        identifier = _ANY_SERIES
        try:
            header = read_header(FileBytes(path))
            if header.tags.has("Rows"):  # Before that, the identifier may itself be cut off.
                identifier = header.tags.code("SeriesInstanceUID")
            instance = Instance(header)
            images.append((instance, [] if is_slide(instance) else slices_of(instance)))
        except NoImage:
            continue
        except Exception as error:  # One damaged file must not cost all the others.
            failures[identifier].append(cause_of(error))
    if not images and failures:
        raise ImageError(f"none of its DICOM files can be read: {min(failures.values())[0]}")
    if not images:
        return None
    return Contents(_KIND, _series(images, failures), other_files=tuple(paths))


def _series(
    images: list[tuple[Instance, list[Slice]]], failures: dict[str, list[str]]
) -> list[Series]:
    """`failures` has the causes by the identifier of the series."""
    # As in a TIFF slide, these are no series. A label often shows the patient's name.
    shown = [each for each in images if not is_side_picture(each[0])] or images
    dropped = ("each label, overview and thumbnail",) if len(shown) < len(images) else ()
    groups = defaultdict(list)
    for instance, slices in sorted(shown, key=lambda each: each[0].tags.number("SeriesNumber")):
        groups[instance.kind].append((instance, slices))
    identifiers = {instance.tags.code("SeriesInstanceUID") for instance, _ in shown}
    elsewhere = [
        cause
        for identifier, causes in failures.items()
        if identifier not in identifiers | {_ANY_SERIES}
        for cause in causes
    ]
    every = []
    for group in groups.values():
        identifier = group[0][0].tags.code("SeriesInstanceUID")
        own = [cause for each in sorted({identifier, _ANY_SERIES}) for cause in failures[each]]
        tiled = pyramids_of([instance for instance, _ in group if is_slide(instance)])
        for series in tiled + series_of([each for _, slices in group for each in slices]):
            found = series.metadata
            metadata = replace(
                found,
                z_step=None if own else found.z_step,
                cautions=(*_left_out(own + elsewhere), *found.cautions),
                dropped=(*found.dropped, *dropped),
            )
            every.append(replace(series, metadata=metadata))
    return every


def _left_out(causes: list[str]) -> tuple[str, ...]:
    """It names no file, since scanners name files after the patient."""
    if not causes:
        return ()
    if len(causes) == 1:
        return (f"a file of the folder cannot be read, and is left out ({causes[0]})",)
    return (f"{len(causes)} files of the folder cannot be read, and are left out ({causes[0]})",)
