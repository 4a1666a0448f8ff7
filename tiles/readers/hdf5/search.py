"""Finding the datasets of a file that are images, with the main one first."""

from posixpath import commonpath
from typing import Any, NamedTuple

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.readers.hdf5.attributes import text_of
from tileloupe.tiles.readers.size_limits import MAX_SIDE

_DEFAULT, _SIGNAL, _IN_DATA_GROUP, _OTHER = range(4)
_MOST_LINKS_NAMED = 3


class Found(NamedTuple):
    """A dataset, and the way by which it was reached."""

    rank: int
    """The lower, the more plainly the file presents it as its data."""
    path: str
    dataset: Any
    group: Any


class DatasetSearch:
    """A walk over all of a file's links, including those to other files."""

    def __init__(self, root: Any) -> None:
        self.is_nexus = False
        self._groups: set[Any] = set()
        self._datasets: dict[Any, Found] = {}
        self._detectors: dict[str, Any] = {}
        self._broken: list[tuple[int, str]] = []
        self._walk(root, "", is_default=True)

    def _walk(self, group: Any, folder: str, is_default: bool) -> None:
        import h5py

        self._groups.add(group)
        kind, signal, default = (text_of(group, key) for key in ("NX_class", "signal", "default"))
        self.is_nexus |= kind.startswith("NX")
        if kind == "NXdetector":
            self._detectors[folder] = group
        # The default goes first, lest its group be reached by another link before.
        for name in sorted(group, key=lambda each: each != default):
            path, item = f"{folder}/{name}", _member(group, name)
            rank = _IN_DATA_GROUP if kind == "NXdata" else _OTHER
            if name == signal or (item is not None and text_of(item, "signal") == "1"):
                rank = _DEFAULT if is_default else _SIGNAL
            if item is None:
                if isinstance(link := group.get(name, getlink=True), h5py.ExternalLink):
                    self._broken.append((rank, f"{path[1:]} in the file {link.filename}"))
            elif isinstance(item, h5py.Group):
                if item not in self._groups:
                    self._walk(item, path, is_default and name == default)
            elif isinstance(item, h5py.Dataset) and _is_image(item):
                known = self._datasets.get(item)
                if known is None or rank < known.rank:
                    self._datasets[item] = Found(rank, path, item, group)

    def images(self) -> list[Found]:
        """Raises ImageError if there is none, or if the main one is in a missing file."""
        found = sorted(self._datasets.values(), key=lambda each: (each.rank, -each.dataset.size))
        if self._broken and (not found or min(self._broken)[0] < found[0].rank):
            raise ImageError(f"its data is missing: it links to {min(self._broken)[1]}")
        if not found:
            raise ImageError("it is an HDF5 file with no array of numbers that has two sides")
        return found

    def broken_links(self) -> tuple[str, ...]:
        links = [link for _, link in sorted(self._broken)]
        if len(links) > _MOST_LINKS_NAMED:
            links[_MOST_LINKS_NAMED:] = [f"and {len(links) - _MOST_LINKS_NAMED} more"]
        return (f"linked data is missing: {', '.join(links)}",) if links else ()

    def detector_of(self, found: Found) -> Any:
        """The NeXus detector that has taken an image, or None."""
        for path, detector in self._detectors.items():
            if found.path.startswith(f"{path}/") or _member(detector, "data") == found.dataset:
                return detector
        of_entry = [path for path in self._detectors if commonpath([path, found.path]) != "/"]
        return self._detectors[of_entry[0]] if len(of_entry) == 1 and found.rank < _OTHER else None


def _member(group: Any, name: str) -> Any:
    """None where a link leads nowhere, or in a circle."""
    try:
        return group.get(name)
    except (OSError, RuntimeError):
        return None


def _is_image(dataset: Any) -> bool:
    if dataset.ndim < 2 or not dataset.size or max(dataset.shape) > MAX_SIDE:
        return False
    is_numeric = dataset.dtype.kind in "buif" and dataset.dtype.itemsize <= 8
    return is_numeric and text_of(dataset, "MATLAB_class") != "char"
