"""The objects of the frame on show: all of them, or as yet only those in view."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from tileloupe.gui.session.object_query import ObjectQuery
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.evaluate.backends import on_best_backend
from tileloupe.kernels.evaluate.evaluator import Evaluator
from tileloupe.kernels.objects.image import SearchedImage
from tileloupe.kernels.objects.inputs import NeedsChannel
from tileloupe.kernels.objects.options import ObjectOptions
from tileloupe.kernels.objects.patch import LabelPatch, previewed_patch
from tileloupe.kernels.objects.request import Search
from tileloupe.kernels.objects.runs import Integers
from tileloupe.kernels.objects.search import find_objects
from tileloupe.kernels.objects.table import Selection, note_on
from tileloupe.kernels.stages.evaluation import StageSource
from tileloupe.kernels.stages.stacks import ReshapedSource, position_in
from tileloupe.tiles.affine import Affine
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.pyramid import reduced

# For a first preview, which must keep up with a slider.
_QUICK_PIXELS, _QUICK_PIXELS_IN_CUDA = 2**19, 2**24
_DAMAGED = "part of the file is damaged, and is searched as black"


@dataclass(frozen=True, eq=False)
class Count:
    """Every object of a query."""

    query: ObjectQuery
    selection: Selection
    search: Search
    placement: Affine
    """Where the file's positions lie among the objects' pixels."""
    is_damaged: bool

    @property
    def position(self) -> int:
        """Among the result's frames."""
        return self.search.inputs.measured.position

    @property
    def remark(self) -> str:
        return _DAMAGED if self.is_damaged else note_on(self.selection)

    @cached_property
    def first_pixels(self) -> Integers:
        """Of the objects that count. A session names one by this."""
        return self.selection.findings.extents.first_pixel[self.selection.kept]

    def place_of(self, first_pixel: int | None) -> int | None:
        """Among the objects that count."""
        if first_pixel is None:
            return None
        places = np.flatnonzero(self.first_pixels == first_pixel)
        return int(places[0]) if len(places) else None

    def box_of(self, place: int) -> Rect:
        return self.selection.findings.extents.take(self.selection.kept[place : place + 1]).box()

    def object_near(self, x: int, y: int, reach: int) -> int | None:
        """The first pixel of the nearest object that counts, if one is within reach."""
        findings = self.selection.findings
        runs = findings.labelling.runs_in(Rect(x, y, 1, 1).grown(reach, reach))
        runs = runs.take(np.isin(runs.label - 1, self.selection.kept))
        if not len(runs.y):
            return None
        distances = np.hypot(np.clip(x, runs.start, runs.stop - 1) - x, runs.y - y)
        return int(findings.extents.first_pixel[runs.label[distances.argmin()] - 1])

    def serves(self, query: ObjectQuery) -> bool:
        """Whether that query's objects are among those found, so that it needs no search."""
        has_smallest = query.options.min_area >= self.selection.findings.least_area
        return has_smallest and self.query.searches_as(query)

    def answering(self, query: ObjectQuery) -> "Count":
        """For a query that it serves. Raises FilterError."""
        search = replace(self.search, options=query.options)
        selection = _image_of(query).selection(search, self.selection.findings)
        return replace(self, query=query, selection=selection)

    def selection_with(self, options: ObjectOptions) -> Selection:
        """Among those found. Raises FilterError."""
        own = self.selection
        return Selection.of(own.findings, own.shape, own.pixel, options)


def count_objects(query: ObjectQuery, token: Token) -> Count:
    """Raises TileloupeError, and CancelledError."""

    def count(evaluator: Evaluator) -> Count:
        with ExitStack() as files:
            image = _image_of(query)
            if named := query.options.from_labels:
                stack = files.enter_context(closing(ImageFile(named.path))).stack()
                image = replace(image, labels=SearchedImage.of_stack(stack, evaluator.name, token))
            search = _search(image, query, evaluator.name, token)
            selection = image.selection(search, find_objects(search)).on_host()
        measured = search.inputs.measured
        placement = measured.evaluation.placement_of(measured.stage, measured.position)
        is_damaged = bool(_frame_of(query, search).damage_at(0))
        return Count(query, selection, search, placement, is_damaged)

    try:
        return on_best_backend(query.chain, count)
    except NeedsChannel:
        raise FilterError("the result has several channels; choose which has the objects") from None


def previews(query: ObjectQuery, region: Rect, level: int, token: Token) -> Iterator[LabelPatch]:
    """The objects in a region of that level: perhaps coarser at first, and then at that level.

    Raises TileloupeError, and CancelledError.
    """
    if query.options.from_labels:  # Its pyramid may have averaged its labels.
        return
    # The first is never cancelled, or a slow machine would show none during a drag.
    first = on_best_backend(query.chain, partial(_preview, query, region, level, None))
    if first:
        yield first
    if first and first.level > level:
        exact = on_best_backend(query.chain, partial(_preview, query, region, level, token))
        yield exact or first


def _preview(
    query: ObjectQuery, region: Rect, level: int, token: Token | None, evaluator: Evaluator
) -> LabelPatch | None:
    """With no token, at a level that is quick. None until the pyramid has that level."""
    image = _image_of(query)
    search = _search(image, query, evaluator.name, token or Token())
    frame = _frame_of(query, search)
    most = _QUICK_PIXELS_IN_CUDA if search.suits_cuda_kernels else _QUICK_PIXELS
    while not token and region.area > most and level < frame.levels - 1:
        region, level = reduced(region), level + 1
    if not isinstance(ready := frame.stand_in(level), StageSource):
        return None
    return previewed_patch(image, search.as_preview(ready.evaluation, region, level))


def _image_of(query: ObjectQuery) -> SearchedImage:
    reshaper = query.cursor.reshaper
    return SearchedImage(reshaper.evaluation, reshaper.start, query.cursor.source.band_rows)


def _search(image: SearchedImage, query: ObjectQuery, backend: str, token: Token) -> Search:
    position = position_in(image.measured_stage(query.chain), query.cursor.position)
    return image.search(query.chain, query.options, position, backend, token)


def _frame_of(query: ObjectQuery, search: Search) -> ReshapedSource:
    inputs = search.inputs
    frame = inputs.measured if inputs.keeps_labels else inputs.objects
    return ReshapedSource(frame.evaluation, frame.stage, frame.position, query.cursor.source)
