"""Opening a file or a folder with the first reader that takes it. Its content decides."""

from importlib.util import find_spec
from io import BytesIO
from pathlib import Path

from tileloupe.tiles.errors import ImageError, cause_of
from tileloupe.tiles.paths import is_folder, is_zarr
from tileloupe.tiles.readers.candidate import START_BYTES, Candidate
from tileloupe.tiles.readers.formats import READERS, Reader, ending_of
from tileloupe.tiles.readers.size_limits import refuse_oversize
from tileloupe.tiles.readers.unread import reason_if_unread
from tileloupe.tiles.series import Contents

ENDINGS = tuple(ending for reader in READERS for ending in reader.endings.split())
OTHER_ENDINGS = tuple(ending for reader in READERS for ending in reader.other_endings.split())
_PACKED_IMAGES = tuple(f".{ending}.gz" for ending in ("nii", "fits", "fit", "fts", "mrc", "map"))


class NoImageFolder(ImageError):
    """A folder is no image of its own, although it may hold some."""


def read_contents(path: Path, decode_limit: int) -> Contents:
    """Reads headers, but no more pixels than it takes to tell that the file is whole."""
    try:
        contents = _contents(_candidate(path, decode_limit))
        try:
            for series in contents.series:
                refuse_oversize(series, decode_limit)
        except BaseException:
            contents.close()
            raise
    except Exception as error:  # Ours, or whatever a codec makes of a strange file.
        kind = NoImageFolder if isinstance(error, NoImageFolder) else ImageError
        raise kind(f"cannot open {path}: {cause_of(error)}") from error
    return contents


def _candidate(path: Path, decode_limit: int) -> Candidate:
    if is_folder(path):
        return Candidate(path, b"", decode_limit)
    if path.exists() and not path.is_file():
        raise ImageError("it is a device; name an image file")
    with path.open("rb") as file:
        if not (start := file.read(START_BYTES)):
            raise ImageError("the file is empty")
    return Candidate(path, start, decode_limit)


def _contents(candidate: Candidate) -> Contents:
    for reader in READERS:
        if reader.is_asked_about(candidate) and (contents := _read(reader, candidate)):
            return contents
    if candidate.is_folder:
        raise NoImageFolder("it is a folder, and neither a Zarr nor DICOM; name an image file")
    if reason := reason_if_unread(candidate):
        raise ImageError(reason)
    # Some of the last reader's formats have no signature, and may have any name.
    if contents := _read(READERS[-1], candidate):
        return contents
    raise ImageError("it is not an image in a known format, such as PNG, JPEG or TIFF")


def _read(reader: Reader, candidate: Candidate) -> Contents | None:
    try:
        return reader.read(candidate)
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if not (reader.extra and package) or find_spec(package):
            raise
        raise ImageError(
            f"{reader.name} needs the package {package}; install it with "
            f'pip install "tileloupe[{reader.extra}]"'
        ) from None


def is_one_image(folder: Path, decode_limit: int) -> bool:
    """Whether a reader takes the folder as a whole, even if only to say what is wrong with it."""
    try:
        read_contents(folder, decode_limit).close()
    except ImageError as error:
        return not isinstance(error, NoImageFolder)
    return True


def looks_like_image(path: Path) -> bool:
    """By its name or its first bytes, so that a damaged image counts and a note beside it not."""
    if is_folder(path):
        return is_zarr(path)
    if ending_of(path) in ENDINGS or path.name.lower().endswith(_PACKED_IMAGES):
        return True
    try:
        with path.open("rb") if path.is_file() else BytesIO() as file:
            start = file.read(START_BYTES)
    except OSError:
        return False
    # GDAL keeps an image's overviews and mask in TIFFs beside it, and DICOM its index.
    is_beside_one = ending_of(path) in ("ovr", "msk") or path.name.upper() == "DICOMDIR"
    return not is_beside_one and any(reader.has_signature(start) for reader in READERS)
