"""Finding and measuring the objects of one frame, of any size."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.objects import connect
from tileloupe.kernels.objects.findings import ObjectFindings
from tileloupe.kernels.objects.inputs import as_labels, is_known
from tileloupe.kernels.objects.passes import Passes, check_count
from tileloupe.kernels.objects.remake import filled_labels, remade
from tileloupe.kernels.objects.request import BLOCK_SIDE, Search
from tileloupe.kernels.objects.runs import Flags, Integers
from tileloupe.kernels.objects.split import split_labels
from tileloupe.kernels.objects.store import Labelling
from tileloupe.kernels.objects.sums import Sums, summed
from tileloupe.tiles.background import core_count
from tileloupe.tiles.grid import Rect

_MOST_WORKERS = 8
_MOST_PIXELS_UPLOADED, _MOST_PIXELS_IN_PLACE, _LONGEST_SIDE_ON_GPU = 2**26, 2**28, 2**16


def find_objects(search: Search) -> ObjectFindings:
    """Raises TileloupeError, and CancelledError."""
    found = _found(search)
    if not (search.options.fill_holes and found.sums and search.channels):
        return found
    # The missing pixels in a hole are an object's now, and so count as searched.
    filled = int(found.extents.area.sum() - found.sums.known[0].sum())
    return replace(found, searched_area=min(found.searched_area + filled, search.grid.bounds.area))


def _found(search: Search) -> ObjectFindings:
    if search.suits_cuda_kernels and _fits_the_gpu(search):
        from tileloupe.kernels.cuda.objects.search import search_on_gpu

        work = partial(search_on_gpu, search)
        try:
            if found := search.inputs.objects.with_pull(search.backend, search.token, work):
                return found
        except GpuError as error:
            if not error.is_out_of_memory:
                raise
    return _BlockSearch(search).run()


def _fits_the_gpu(search: Search) -> bool:
    """The CUDA kernels take a frame in one piece."""
    bounds, frames = search.grid.bounds, search.inputs.objects.evaluation.frames
    is_in_place = frames.ordinal is not None
    most = _MOST_PIXELS_IN_PLACE if is_in_place else _MOST_PIXELS_UPLOADED
    pixels = bounds.area * (1 if is_in_place else max(search.channels // 4, 1))
    return pixels <= most and max(bounds[2:]) <= _LONGEST_SIDE_ON_GPU


class _BlockSearch:
    """A search in blocks: the backend runs the chain, and the host joins and measures the runs."""

    def __init__(self, search: Search) -> None:
        self._search, self._options = search, search.options
        self._areas: list[int] = []
        passes = 1 + search.is_measured + self._options.fill_holes + bool(self._options.split)
        is_shared = search.grid.bounds.area > BLOCK_SIDE**2 and search.backend != "gl"
        workers = min(core_count(), _MOST_WORKERS) if is_shared else 1
        self._passes = Passes(search.grid, passes, workers, search.token)

    def run(self) -> ObjectFindings:
        search, options = self._search, self._options
        labelling, labels = self._labelled() if search.inputs.holds_labels else self._connected()
        is_too_large = parents = None
        if options.fill_holes and search.inputs.holds_labels:
            labelling, origins, is_too_large = remade(labelling, filled_labels, self._passes)
            labels = None if labels is None else labels[origins]
        if options.split:
            split = partial(
                split_labels,
                height=options.split,
                connectivity=int(options.connectivity),
                may_touch=search.inputs.holds_labels,
            )
            large = np.flatnonzero(labelling.extents.area >= options.min_area)
            labelling, origins, is_too_large = remade(labelling.keeping(large), split, self._passes)
            labels, parents = None, None if labels is None else labels[large][origins]
        kept = np.flatnonzero(labelling.extents.area >= options.min_area)
        kept = kept if labels is None else kept[np.argsort(labels[kept])]
        check_count(len(kept), search.most_objects)
        labelling = labelling.keeping(kept)
        return ObjectFindings(
            search.grid,
            labelling.extents,
            self._summed(labelling) if search.is_measured else None,
            labelling,
            sum(self._areas),
            options.min_area,
            None if labels is None else labels[kept],
            None if is_too_large is None else is_too_large[kept],
            None if parents is None else parents[kept],
        )

    def _plane(self, block: Rect) -> NDArray[Any]:
        """The mask's or the labels' samples, with 0 wherever nothing is searched."""
        search = self._search
        is_searched = search.is_searched(block) if search.is_confined else None
        if is_searched is not None and not is_searched.any():
            return np.zeros(is_searched.shape, np.uint8)
        plane = search.inputs.objects.read(block, search.backend, search.token)[..., 0]
        if (known := is_known(plane)) is not None:
            is_searched = known if is_searched is None else is_searched & known
        self._areas.append(block.area if is_searched is None else int(is_searched.sum()))
        return plane if is_searched is None else np.where(is_searched, plane, 0)

    def _connected(self) -> tuple[Labelling, None]:
        search, options = self._search, self._options

        def mask(block: Rect) -> Flags:
            plane = self._plane(block)
            return plane > (search.inputs.objects.above if plane.dtype.kind == "f" else 0)

        def filled_inside(block: Rect) -> Flags:
            return (
                filled(block) & search.is_searched(block) if search.is_confined else filled(block)
            )

        if options.fill_holes:
            filled = connect.with_holes_filled(mask, self._passes)
        read, connectivity = (
            filled_inside if options.fill_holes else mask,
            int(options.connectivity),
        )
        limits = options.min_area, search.most_objects
        return connect.connected_parts(read, connectivity, *limits, self._passes), None

    def _labelled(self) -> tuple[Labelling, Integers | None]:
        labelling, labels = connect.labelled_parts(
            lambda block: as_labels(self._plane(block)), self._search.most_objects, self._passes
        )
        if self._search.inputs.keeps_labels:
            return labelling, labels
        return labelling.in_raster_order(), None

    def _summed(self, labelling: Labelling) -> Sums:
        search = self._search
        read = partial(search.inputs.measured.read, backend=search.backend, token=search.token)
        is_searched = search.is_searched if search.is_confined else None
        return summed(labelling, read, search.channels, is_searched, self._passes)
