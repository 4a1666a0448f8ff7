"""The Python API: counting and measuring the objects of an array or a file."""

import warnings
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tileloupe.kernels.arrays.request import ArrayOptions
from tileloupe.kernels.arrays.reshaping import frames_of
from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.chain.user_kernel import explained_compile_errors
from tileloupe.kernels.cuda import exchange
from tileloupe.kernels.evaluate.backends import evaluator_for_gpu_array, on_backend, warn_of_failure
from tileloupe.kernels.evaluate.evaluator import Evaluator
from tileloupe.kernels.objects.image import SearchedImage, positions_of
from tileloupe.kernels.objects.options import ObjectOptions, options_in
from tileloupe.kernels.objects.result import Objects
from tileloupe.kernels.objects.table import Selection, note_on
from tileloupe.kernels.presets import PRESETS
from tileloupe.kernels.process import (
    FileName,
    Filters,
    Kernels,
    array_options,
    parsed_chain,
)
from tileloupe.kernels.stages.evaluation import Evaluation, Purpose
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.image import ImageFile, location_of

_DEFAULTS = ObjectOptions()


def objects(
    image: Any,
    filters: Filters = (),
    backend: str = "auto",
    *,
    recipe: FileName | None = None,
    kernels: Kernels = (),
    split: float | None = None,
    fill_holes: bool | None = None,
    min_area: float | None = None,
    max_area: float | None = None,
    exclude_edges: bool | None = None,
    connectivity: int | None = None,
    channel: int | str | None = None,
    inside: FileName | None = None,
    limits: Mapping[str, tuple[float | None, float | None]] | None = None,
    from_labels: Any = None,
    pixel_size: tuple[float, float, str] | None = None,
    series: int = 0,
    frame: int | None = None,
    axes: str | None = None,
    alpha: bool | None = None,
    white: float | None = None,
) -> Objects:
    """Count and measure the objects of an array or an image file, in every frame.

    Objects are the connected parts where the filters' result is above black, or else the regions of
    `from_labels`, which is an array or a file. `filters` may also be a preset's name. The options
    from `split` to `from_labels` override those of a `recipe`. `limits` gives columns a least and a
    greatest value, and `pixel_size` is a width, a height and a unit. `axes`, `alpha` and `white`
    describe an array, as for `process`. Raises TileloupeError.
    """
    if recipe is None and isinstance(filters, str) and filters in PRESETS:
        recipe, filters = PRESETS[filters], ()
    name = None if recipe is None else Path(recipe)
    chain = parsed_chain(filters, kernels, name)
    given: dict[str, object]
    given = {"split": split, "fill_holes": fill_holes, "min_area": min_area, "max_area": max_area}
    given |= {"exclude_edges": exclude_edges, "connectivity": connectivity}
    given |= {"pixel_size": pixel_size}
    changes = {**given, "channel": channel, "inside": inside, "limits": limits}
    options = (options_in(name) or _DEFAULTS).updated(
        {key: value for key, value in changes.items() if value is not None}
    )
    if from_labels is None and options.from_labels:
        from_labels = options.from_labels.path
    with ExitStack() as files:
        opened = partial(_opened, backend=backend, files=files)
        searched = opened(image, array_options(image, axes, alpha, white), series)
        if from_labels is not None:
            label_axes = "".join(axis.name for axis in searched.start.shape.axes) + "YX"
            is_stack = len(getattr(from_labels, "shape", ())) == len(label_axes)
            layout = ArrayOptions(label_axes if is_stack else None, None, None)
            searched = replace(searched, labels=opened(from_labels, layout, 0))
        array = None if location_of(image) else image
        return _found(searched, array, chain, options, frame, backend)


def _opened(
    image: Any, layout: ArrayOptions, series: int, backend: str, files: ExitStack
) -> SearchedImage:
    if location := location_of(image):
        file = files.enter_context(closing(ImageFile(location)))
        for caution in file.series(series).metadata.cautions:
            warnings.warn(f"{file.path}: {caution}", stacklevel=3)
        return SearchedImage.of_stack(file.stack(series), backend)
    request, frames = frames_of(exchange.flags_as_bytes(image), (), layout)
    request.warn()
    return SearchedImage(Evaluation(frames, Purpose.ARRAY, backend), request.stage)


def _found(
    image: SearchedImage,
    array: Any,
    chain: Chain,
    options: ObjectOptions,
    frame: int | None,
    backend: str,
) -> Objects:
    positions = positions_of(image.measured_stage(chain), frame)
    ordinal = image.evaluation.frames.ordinal

    def search(evaluator: Evaluator) -> list[Selection]:
        frames = []
        for position in positions:
            found = image.objects(chain, options, position, evaluator.name, Token())
            # Many frames' labels would fill the GPU, unless the caller's stack is there as well.
            frames.append(found.on_host() if len(positions) > 1 and ordinal is None else found)
        return frames

    on_gpus = {ordinal, image.labels and image.labels.evaluation.frames.ordinal} - {None}
    if on_gpus:
        with explained_compile_errors(chain):
            frames = search(evaluator_for_gpu_array(backend, on_gpus.pop() or 0))
    else:
        frames = on_backend(backend, chain, search, warn_of_failure)
    first_note = next(filter(None, map(note_on, frames)), "")
    for note in filter(None, [*image.evaluation.cautions, first_note]):
        warnings.warn(note, stacklevel=3)
    return Objects(frames, positions, frame is None, array, ordinal)
