"""Arranging the frames of one or many files into series, by their places in space and time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tileloupe.tiles.grid import Rect
from tileloupe.tiles.metadata import Axis, Spacing
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.readers.dicom.header import Tags
from tileloupe.tiles.readers.dicom.instance import Instance, format_of
from tileloupe.tiles.readers.dicom.metadata import MILLIMETRE, metadata_of, pixel_size
from tileloupe.tiles.readers.scaling import Scaling
from tileloupe.tiles.series import Raster, Series, pages

_SAME_PLACE_MM = 1e-4
_SAME_COSINE = 1e-3
_GAP_TOLERANCE = 0.02
"""As a share of the usual gap, since positions are written with few digits."""
_POSITION_ROUNDING_MM = 0.0101
_LEAST_SHEAR = 0.01


class Slice(NamedTuple):
    """One frame of a file."""

    instance: Instance
    frame: int
    tags: Tags
    scaling: Scaling
    position: tuple[float, ...]
    """Of its first pixel, in millimetres. Empty if it has no place of its own."""
    orientation: tuple[float, ...]
    """The directions of its rows and its columns."""

    @property
    def order(self) -> tuple[float, ...]:
        """Tells apart the slices at one place."""
        number = self.tags.number
        moment = number("TemporalPositionIndex") or number("TemporalPositionIdentifier")
        return moment, number("AcquisitionNumber"), number("InstanceNumber"), self.frame


class _Arrangement(NamedTuple):
    """Slices in the order of a series' frames."""

    slices: list[Slice]
    axes: tuple[Axis, ...]
    z_step: Spacing | None = None
    time_step: Spacing | None = None
    cautions: tuple[str, ...] = ()


class _SliceRaster(Raster):
    def __init__(self, shown: Slice, layout: PixelFormat) -> None:
        self._slice, self._layout = shown, layout
        self.size = self.chunk_size = shown.instance.samples.size

    def decode(self, chunk: Rect) -> Pixels:
        return self._slice.instance.values(self._slice.frame, self._slice.scaling, self._layout)


def slices_of(instance: Instance) -> list[Slice]:
    every, samples = instance.frame_tags(), instance.samples
    slices = []
    for frame, tags in enumerate(every):
        position = tags.numbers("ImagePositionPatient")
        orientation = tags.numbers("ImageOrientationPatient")
        # The frames of a cine share their file's position, if it has one.
        is_own = samples.frames == 1 or tags is not instance.tags
        if not (is_own and len(position) == 3 and len(orientation) == 6 and any(orientation)):
            position = orientation = ()
        scaling = instance.scaling if tags is instance.tags else instance.scaling_in(tags)
        slices.append(Slice(instance, frame, tags, scaling, position, orientation))
    return slices


def series_of(slices: Sequence[Slice]) -> list[Series]:
    """For the slices of files of one kind. The series with the most frames comes first."""
    alike = defaultdict(list)
    for each in slices:
        samples, size = each.instance.samples, pixel_size(each.tags)
        is_cine = samples.frames > 1 and not each.position
        spacing = size and f"{size.x:.4g} {size.y:.4g}"
        alike[samples.size, spacing, each.instance if is_cine else None].append(each)
    arrangements = [each for group in alike.values() for each in _arrangements(group)]
    return sorted(map(_series, arrangements), key=lambda series: -series.frames)


def even_step(places: Sequence[float], slack: float = 0) -> float | None:
    """The distance from each of these rising places to the next, if there is only one."""
    gaps = np.diff(places)
    if not len(gaps) or (usual := float(np.median(gaps))) <= 0:
        return None
    tolerance = max(_GAP_TOLERANCE * usual, min(slack, usual / 4))
    is_even = np.abs(gaps - usual).max() <= tolerance
    return float(f"{gaps.mean():.7g}") if is_even else None


def _series(arrangement: _Arrangement) -> Series:
    slices = arrangement.slices
    layout = format_of([(each.instance, each.scaling) for each in slices])
    # Each slice may have a window of its own, and the outer ones show little.
    metadata = metadata_of(slices[len(slices) // 2].tags, layout)
    return Series(
        format=layout,
        level_sizes=(slices[0].instance.samples.size,),
        raster=lambda frame, _level: _SliceRaster(slices[frame], layout),
        axes=arrangement.axes,
        metadata=replace(
            metadata,
            z_step=arrangement.z_step,
            time_step=arrangement.time_step,
            cautions=arrangement.cautions,
        ),
    )


def _arrangements(slices: list[Slice]) -> list[_Arrangement]:
    """One for each stack of parallel slices, and one for the rest, such as a rotating view."""
    slices = sorted(slices, key=lambda each: each.order)
    if slices[0].instance.samples.frames > 1 and not slices[0].position:
        return [_of_one_file(slices)]
    parallel: dict[tuple[float, ...], list[Slice]] = defaultdict(list)
    for each in slices:
        if each.position:
            same = (known for known in parallel if _are_parallel(known, each.orientation))
            parallel[next(same, each.orientation)].append(each)
    stacks = [group for group in parallel.values() if len(group) > 1]
    stacked = {id(each) for group in stacks for each in group}
    arrangements = [_by_position(group) for group in stacks]
    if rest := [each for each in slices if id(each) not in stacked]:
        arrangements.append(_by_number(rest, is_whole_series=not stacks))
    return arrangements


def _are_parallel(one: tuple[float, ...], other: tuple[float, ...]) -> bool:
    return one == other or all(abs(a - b) <= _SAME_COSINE for a, b in zip(one, other, strict=True))


def _by_number(slices: list[Slice], is_whole_series: bool) -> _Arrangement:
    numbers = {each.tags.number("InstanceNumber") for each in slices}
    skipped = int(max(numbers) - min(numbers)) + 1 - len(numbers)
    # Far more would be a way of numbering, and no loss.
    is_telling = is_whole_series and 0 < skipped < len(numbers)
    caution = f"by the numbers of its images, {skipped} of them may be missing"
    return _Arrangement(slices, pages(len(slices)), cautions=(caution,) if is_telling else ())


def _of_one_file(slices: list[Slice]) -> _Arrangement:
    """The frames of a cine, a dose grid or a tomogram, which one header describes."""
    tags, count = slices[0].tags, len(slices)
    if len(offsets := tags.numbers("GridFrameOffsetVector")) == count:
        z_step, cautions = _z_step(sorted(offsets))
        return _Arrangement(slices, pages(count, "Z"), z_step, cautions=cautions)
    if tags.number("NumberOfSlices") == count:
        gap = abs(tags.number("SpacingBetweenSlices"))
        return _Arrangement(slices, pages(count, "Z"), Spacing(gap, MILLIMETRE) if gap else None)
    if len(waits := tags.numbers("FrameTimeVector")) == count:
        return _Arrangement(slices, pages(count, "T"), None, _time_step(np.cumsum(waits).tolist()))
    if (wait := tags.number("FrameTime")) > 0:
        return _Arrangement(slices, pages(count, "T"), None, Spacing(wait, "ms"))
    return _Arrangement(slices, pages(count))


def _by_position(slices: list[Slice]) -> _Arrangement:
    """Along the normal of these parallel slices, which come in the order of their taking."""
    normal = np.cross(slices[0].orientation[:3], slices[0].orientation[3:])
    normal /= np.linalg.norm(normal) or 1
    depths = (np.array([each.position for each in slices]) @ normal).tolist()
    places: list[list[int]] = []
    for index in sorted(range(len(slices)), key=depths.__getitem__):
        if not places or depths[index] - depths[places[-1][-1]] > _SAME_PLACE_MM:
            places.append([])
        places[-1].append(index)
    moments = [[slices[index] for index in sorted(place)] for place in places]
    if len({len(place) for place in places}) > 1:
        caution = (
            "some positions have fewer slices than others, so slices may be missing or doubled; "
            "they are in order of position, with no Z step"
        )
        in_order = [each for place in moments for each in place]
        return _Arrangement(in_order, pages(len(slices)), cautions=(caution,))
    z_step, cautions = _z_step([depths[place[0]] for place in places])
    travel = np.subtract(moments[-1][0].position, moments[0][0].position)
    if (
        len(places) > 1
        and np.linalg.norm(np.cross(travel, normal)) > _LEAST_SHEAR * travel @ normal
    ):
        cautions += ("its slices are shifted against each other, as by a tilted gantry",)
    times = [
        each.tags.number("TriggerTime") or each.tags.number("NominalCardiacTriggerDelayTime")
        for each in moments[0]
    ]
    in_order = [each for volume in zip(*moments, strict=True) for each in volume]
    axes = pages(len(times), "T") + pages(len(places), "Z")
    return _Arrangement(in_order, axes, z_step, _time_step(times), cautions)


def _z_step(depths: Sequence[float]) -> tuple[Spacing | None, tuple[str, ...]]:
    """The step, or else a caution."""
    if len(depths) < 2:
        return None, ()
    if step := even_step(depths, _POSITION_ROUNDING_MM):
        return Spacing(step, MILLIMETRE), ()
    gaps = [after - before for before, after in pairwise(depths)]
    return None, (
        f"the gaps between its slices are uneven, from {min(gaps):.4g} to {max(gaps):.4g} mm, "
        "so slices may be missing and there is no Z step",
    )


def _time_step(milliseconds: Sequence[float]) -> Spacing | None:
    step = even_step(milliseconds, slack=1)
    return Spacing(step, "ms") if step else None
