"""Steps that change the channels or the sample type."""

from dataclasses import replace

import numpy as np

from tileloupe.kernels.chain.parameters import ChannelOrder, Choice, StainSet
from tileloupe.kernels.chain.parameters.choices import find_channels
from tileloupe.kernels.chain.parameters.tables import Rows
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.filters.colour import REC_709_LUMA
from tileloupe.kernels.stages.operations import Block, Mix
from tileloupe.kernels.stages.shape import Shape
from tileloupe.kernels.stages.stage import Boundary, Portion, Pull, Stage
from tileloupe.tiles.metadata import Colour
from tileloupe.tiles.sample_types import SAMPLE_TYPES

# Optical densities in red, green and blue, from Ruifrok and Johnston, Analytical and Quantitative
# Cytology and Histology 23 (2001), and the colour in which each stain is shown.
_STAINS: dict[str, tuple[tuple[float, ...], Colour]] = {
    "haematoxylin": ((0.650, 0.704, 0.286), (70, 90, 255)),
    "eosin": ((0.072, 0.990, 0.105), (255, 90, 150)),
    "DAB": ((0.268, 0.570, 0.776), (230, 150, 40)),
}
_STAIN_SETS = {"h-dab": ("haematoxylin", "DAB"), "h-e": ("haematoxylin", "eosin")}
_RESIDUAL, _RESIDUAL_COLOUR = "residual", (0, 90, 0)
_LEAST_FLOAT_LIGHT = 1e-6
_LEAST_VOLUME = 1e-4


def fill_alpha(stage: Stage, given: Block, out: Block, pull: Pull) -> None:
    """Carry any alpha over to the stage's own range, so that opaque stays opaque."""
    old, new = stage.input.shape.image, stage.shape.image
    if not new.format.has_alpha:
        return
    if (old.black, old.white) == (new.black, new.white):
        pull.operations.copy(given[..., -1:], out[..., -1:])
    else:
        gain = new.span / old.span
        pull.operations.mix(
            given[..., -1:], Mix(((gain,),), new.black - gain * old.black), out[..., -1:]
        )


class _SelectStage(Stage):
    only_moves = True

    def __init__(self, before: Stage, keep: tuple[int | str, ...]) -> None:
        self._kept = find_channels(keep, before.shape.channel_names)
        super().__init__(before, before.shape.with_channels(self._kept))

    def fill(self, portion: Portion, out: Block, pull: Pull) -> None:
        given, kept = pull.block(self.input, portion), self._kept
        if kept == list(range(kept[0], kept[-1] + 1)):
            pull.operations.copy(given[..., kept[0] : kept[-1] + 1], out)
            return
        for place, channel in enumerate(kept):
            pull.operations.copy(given[..., channel : channel + 1], out[..., place : place + 1])


SELECT = Boundary(
    name="select",
    summary="Keep some channels, in the order given",
    parameters=(ChannelOrder("keep", (0,), "The channels"),),
    stage=_SelectStage,
)


class _MixStage(Stage):
    """A stage whose colour channels are mixed from the input's first three."""

    def __init__(self, before: Stage, shape: Shape, mix: Mix) -> None:
        super().__init__(before, shape)
        self._mix = mix

    def fill(self, portion: Portion, out: Block, pull: Pull) -> None:
        given = pull.block(self.input, portion)
        pull.operations.mix(given[..., :3], self._mix, out[..., : len(self._mix.weights)])
        fill_alpha(self, given, out, pull)


def _check_has_colour(shape: Shape, cure: str) -> None:
    if (count := shape.format.colour_channels) < 3:
        channels = "one channel" if count == 1 else f"{count} channels"
        raise FilterError(f"it needs red, green and blue, and the image has {channels}; {cure}")


def _grey(before: Stage) -> Stage:
    shape, layout = before.shape, before.shape.format
    if layout.colour_channels == 1:
        return _SelectStage(before, tuple(range(layout.channels)))
    _check_has_colour(shape, "use select to keep one")
    origins = (None, layout.channels - 1) if layout.has_alpha else (None,)
    return _MixStage(before, shape.with_channels(origins).unrounded(), Mix((REC_709_LUMA,)))


GREY = Boundary(
    name="grey",
    summary="Make one channel of red, green and blue: the luma of Rec. 709",
    stage=_grey,
)


def _stains(before: Stage, set: str | Rows) -> Stage:
    shape, layout = before.shape, before.shape.stored_format
    _check_has_colour(shape, "put it before grey and select, on a colour image")
    names, vectors, colours = [f"stain {n + 1}" for n in range(len(set))], set, list[Colour]()
    if isinstance(set, str):
        names = list(_STAIN_SETS[set])
        vectors = tuple(_STAINS[name][0] for name in names)
        colours = [*(_STAINS[name][1] for name in names), _RESIDUAL_COLOUR]
    matrix = np.array(vectors, np.float64)
    if len(matrix) == 2 or not matrix[2].any():
        matrix, names = np.vstack([matrix[:2], np.cross(*matrix[:2])]), [*names[:2], _RESIDUAL]
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    if not lengths.all() or abs(np.linalg.det(matrix / lengths)) < _LEAST_VOLUME:
        raise FilterError("one vector is a mixture of the others; give each stain its own colour")
    weights = tuple(map(tuple, np.linalg.inv(matrix / lengths).T.tolist()))
    least = _LEAST_FLOAT_LIGHT if layout.is_float else 1 / (layout.white - layout.black)
    shape = shape.with_channels((None,) * 3, names).of_new_values()
    notes = replace(shape.metadata, channel_colours=tuple(colours), is_linear=False, value_unit="")
    mix = Mix(weights, density_range=(layout.black, layout.white, least))
    return _MixStage(before, replace(shape, metadata=notes), mix)


STAINS = Boundary(
    name="stains",
    summary="Separate the stains of a bright-field image into their optical densities",
    parameters=(StainSet("set", "h-dab", "The stains", tuple(_STAIN_SETS)),),
    stage=_stains,
)


class _ConvertStage(Stage):
    def __init__(self, before: Stage, dtype: str) -> None:
        super().__init__(before, before.shape.in_type(dtype))

    def fill(self, portion: Portion, out: Block, pull: Pull) -> None:
        given, layout = pull.block(self.input, portion), self.shape.format
        # Integers with gaps are held as floats, which must be rounded all the same.
        whole = (
            self.shape.stored_format.dtype
            if out.dtype.kind == "f" and layout.stands_for_integers
            else None
        )
        colours = slice(layout.colour_channels)
        pull.operations.copy(given[..., colours], out[..., colours], whole)
        fill_alpha(self, given, out, pull)


CONVERT = Boundary(
    name="convert",
    summary="Change the sample type and keep the values, rounded and clipped to fit",
    parameters=(Choice("dtype", "float32", "The new type", SAMPLE_TYPES),),
    stage=_ConvertStage,
)
