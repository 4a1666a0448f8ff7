"""Reading a dataset with no lock and no open file, and never a fill value for missing data."""

import math
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import divide_up
from tileloupe.tiles.limits import MIB
from tileloupe.tiles.readers.arrays import Index, LazyArray
from tileloupe.tiles.readers.raw import CUT_OFF, FileBytes

# The file is opened for each read, which should be worth that cost.
_BYTES_PER_READ = 8 * MIB
_MOST_NESTED_SOURCES = 8


class _Source(NamedTuple):
    """A dataset from which a virtual one takes a part."""

    shape: tuple[int, ...]
    problem: str
    """Why it cannot be read, or nothing."""


def opened(path: Path) -> Any:
    """The file, to be closed by the caller."""
    import h5py

    try:
        return h5py.File(path, "r", locking=False, rdcc_nbytes=0)
    except OSError as error:
        if "truncated file" in str(error):
            raise ImageError(CUT_OFF) from error
        if "locking" not in str(error):
            raise
    # This process has the file open already, and HDF5 insists on the same way of locking.
    return h5py.File(path, "r")


class StoredDataset:
    """A dataset, and all that it takes to read it."""

    def __init__(self, file: FileBytes, path: str, dataset: Any) -> None:
        self._file, self._path = file, path
        self.shape, self.dtype, self.chunks = dataset.shape, dataset.dtype, dataset.chunks
        self.other_files: dict[Path, FileBytes] = {}
        self._filters: dict[int, str] = {}
        self._gaps: list[tuple[Any, str]] = []
        """The selections of a virtual dataset that cannot be read, each with the reason."""
        self._has_unwritten_parts = False
        self._refusal = self._examine(dataset, depth=0)

    def _examine(self, dataset: Any, depth: int) -> str:
        """Note what a dataset or one of its sources needs. Returns why it cannot be read, if so."""
        holder, settings = Path(dataset.file.filename).absolute(), dataset.id.get_create_plist()
        if holder != self._file.path and holder not in self.other_files:
            self.other_files[holder] = FileBytes(holder)
        for code, _, _, name in map(settings.get_filter, range(settings.get_nfilters())):
            self._filters[code] = name.decode(errors="replace").partition(";")[0]
        if dataset.external:
            return "its samples are in raw files beside it, which tileloupe does not read"
        if not dataset.is_virtual:
            self._has_unwritten_parts |= not _is_all_written(dataset)
            self.chunks = self.chunks or (
                dataset.chunks if dataset.ndim == len(self.shape) else None
            )
            return ""
        sources: dict[tuple[str, str], _Source] = {}
        for number in range(settings.get_virtual_count()):
            names = settings.get_virtual_filename(number), settings.get_virtual_dsetname(number)
            if names not in sources:
                sources[names] = self._source(holder, *names, depth)
            (shape, problem), place = sources[names], settings.get_virtual_vspace(number)
            if not problem and _is_short(shape, settings.get_virtual_srcspace(number), place):
                problem = f"its source {names[1]} in {names[0]} is shorter than it should be"
            if problem and depth:
                return problem
            if problem:
                self._gaps.append((place, problem))
        return ""

    def _source(self, holder: Path, file_name: str, name: str, depth: int) -> _Source:
        import h5py

        if depth > _MOST_NESTED_SOURCES:
            return _Source((), "its virtual sources lead in a circle")
        # A numbered run of sources ends at the first that is missing, so none becomes a gap.
        file_name, name = (each.replace("%b", "0").replace("%%", "%") for each in (file_name, name))
        if (path := _source_path(holder, file_name)) is None:
            return _Source((), f"its source file {file_name} is missing")
        try:
            with opened(path) as root:
                if isinstance(source := root.get(name), h5py.Dataset):
                    return _Source(source.shape, self._examine(source, depth + 1))
                if isinstance(link := root.get(name, getlink=True), h5py.ExternalLink):
                    return _Source((), f"its source file {link.filename} is missing")
                return _Source((), f"its source {name} is missing from {path.name}")
        except (OSError, ImageError):
            return _Source((), f"its source file {file_name} is damaged or cut off")

    @property
    def cautions(self) -> list[str]:
        said = list(dict.fromkeys(reason for _, reason in self._gaps))
        if len(said) > 1:
            said = [f"{said[0]}, and {len(said) - 1} more of its sources cannot be read"]
        if self._has_unwritten_parts:
            said.append("parts of it were never written, and read as its fill value")
        return said

    def require_filters(self) -> None:
        from h5py.h5z import filter_avail

        for code, name in self._filters.items():
            if filter_avail(code):
                continue
            compression = f"its compression ({name or f'filter {code}'})"
            try:
                import_module("hdf5plugin")
            except ModuleNotFoundError:
                raise ImageError(
                    f"{compression} needs the package hdf5plugin; "
                    "install it with pip install hdf5plugin"
                ) from None
            if not filter_avail(code):
                raise ImageError(f"neither h5py nor hdf5plugin knows {compression}")

    def read(self, index: Index) -> Any:
        self._refuse_missing(index)
        self.require_filters()
        with self._file.opened(), opened(self._file.path) as root:
            return root[self._path][index]

    def _refuse_missing(self, index: Index) -> None:
        from h5py.h5s import SELECT_AND

        if self._refusal:
            raise ImageError(self._refusal)
        starts = tuple(each.start for each in index)
        counts = tuple(each.stop - each.start for each in index)
        for selection, reason in self._gaps:
            shared = selection.copy()
            shared.select_hyperslab(starts, (1,) * len(index), block=counts, op=SELECT_AND)
            if shared.get_select_npoints():
                raise ImageError(reason)
        for path, source in self.other_files.items():
            try:
                with source.opened():
                    pass
            except (OSError, ImageError):
                raise ImageError(f"its source file {path.name} is missing or has changed") from None

    def as_array(self, axes: str) -> LazyArray:
        return LazyArray(self.shape, self.dtype, self.read, self.read_shape(axes))

    def read_shape(self, axes: str) -> tuple[int, ...]:
        """Whole chunks, grown from the fastest axis on until they are worth opening the file."""
        shape = list(map(min, self.chunks or [1] * len(axes), self.shape))
        for at in reversed(range(len(axes))):
            # A missing source must not take the frames around it along.
            if axes[at] in "YXS" or not self._gaps:
                room = max(_BYTES_PER_READ // (math.prod(shape) * self.dtype.itemsize), 1)
                most = divide_up(4096, shape[at]) if axes[at] == "X" else room
                shape[at] = min(shape[at] * min(room, most), self.shape[at])
            else:
                shape[at] = 1
        return tuple(shape)


def _is_all_written(dataset: Any) -> bool:
    if dataset.chunks is None:
        return bool(dataset.id.get_storage_size())
    return bool(
        dataset.id.get_num_chunks() >= math.prod(map(divide_up, dataset.shape, dataset.chunks))
    )


def _is_short(shape: tuple[int, ...], taken: Any, place: Any) -> bool:
    """Whether a source lacks some of what is taken from it, to be put in that place."""
    from h5py import h5s

    is_regular = place.get_select_type() == h5s.SEL_HYPERSLABS and place.is_regular_hyperslab()
    if is_regular and any(h5s.UNLIMITED in each for each in place.get_regular_hyperslab()):
        return False  # It takes whatever there is.
    if taken.get_select_type() != h5s.SEL_HYPERSLABS:
        return bool(math.prod(shape) < place.get_select_npoints())
    return any(
        last >= side for last, side in zip(taken.get_select_bounds()[1], shape, strict=False)
    )


def _source_path(holder: Path, name: str) -> Path | None:
    """Where HDF5 will find a virtual dataset's source."""
    if name == ".":
        return holder
    named = Path(name)
    relative = Path(named.name) if named.is_absolute() else named
    places = holder.parent / named, holder.parent / relative, relative
    return next((place for place in places if place.is_file()), None)
