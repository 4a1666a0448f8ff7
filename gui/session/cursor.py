"""A place in an open image: one frame of one series."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import count
from pathlib import Path
from threading import Lock
from weakref import WeakValueDictionary

import numpy as np

from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.stages.evaluation import Purpose
from tileloupe.kernels.stages.stacks import Reshaper, position_in
from tileloupe.kernels.stages.stage import Stage
from tileloupe.tiles.image import ImageFile, OpenImage
from tileloupe.tiles.source import Source
from tileloupe.tiles.stack import Stack

_KEPT_FRAMES = 16
_KEPT_RESULTS = 4


def _frames_of(stack: Stack) -> Callable[[int], Source]:
    """The stack's sources, which take turns in the same GPU memory."""
    storage_key, revisions = object(), count(1)
    in_use, lock = WeakValueDictionary[int, Source](), Lock()

    # A frame keeps its pyramid only as long as it is the same one, even after a projection has
    # gone through all the others.
    @lru_cache(_KEPT_FRAMES)
    def source_at(position: int) -> Source:
        with lock:
            if not (source := in_use.get(position)):
                source = in_use[position] = stack.source_at(position)
                source.share_storage(storage_key, next(revisions))
        return source

    return source_at


@dataclass(frozen=True, eq=False)
class ImageCursor:
    """An open file or array, and which of its frames is shown."""

    image: OpenImage | Source
    series: int
    stack: Stack
    position: int
    source: Source
    """The frame at that position."""
    reshaper: Reshaper
    run_id: object = field(default_factory=object)
    """It stays while the user steps or pages on, and is new when they open something by name."""
    stage: Stage | None = None
    """Given if its stack is not the image's own, but what a chain's boundaries make of that."""
    _reshaped: dict[Stage, "ImageCursor"] = field(default_factory=dict, init=False)

    @classmethod
    def on(
        cls, image: OpenImage | Source, series: int = 0, indices: tuple[int, ...] = ()
    ) -> "ImageCursor":
        """At the frame nearest to `indices` if the series has as many axes, or else the first."""
        if not isinstance(image, OpenImage):
            stack = Stack.of_source(image)
            return cls(image, 0, stack, 0, image, Reshaper(stack, Purpose.WINDOW))
        stack = image.stack(series, tolerant=True)
        stack = replace(stack, source_at=_frames_of(stack))
        sizes = [axis.size for axis in stack.axes]
        fits = bool(sizes) and len(indices) == len(sizes)
        position = int(np.ravel_multi_index(indices, sizes, "clip")) if fits else 0
        reshaper = Reshaper(stack, Purpose.WINDOW)
        return cls(image, series, stack, position, stack.source_at(position), reshaper)

    def on_next_frame(self, frame: Source) -> "ImageCursor":
        """In the same live stream."""
        stack = Stack.of_source(frame)
        return ImageCursor(frame, 0, stack, 0, frame, self.reshaper.for_next_frame(stack))

    def reshaped(self, chain: Chain) -> "ImageCursor":
        """The same place in the chain's result. Raises FilterError if the chain does not suit."""
        stage = self.reshaper.stage_for(chain)
        if not (cursor := self._reshaped.pop(stage, None)):
            stack = self.reshaper.stack_of(stage, self.position)
            cursor = replace(self, stack=stack, stage=stage).at(position_in(stage, self.position))
        self._reshaped[stage] = cursor
        if len(self._reshaped) > _KEPT_RESULTS:
            del self._reshaped[next(iter(self._reshaped))]
        return cursor

    def at(self, position: int) -> "ImageCursor":
        return replace(self, position=position, source=self.stack.source_at(position))

    def in_next_image(self, image: OpenImage | Source) -> "ImageCursor":
        """The same place in another image, as far as that has it."""
        series = len(image.contents.series) if isinstance(image, OpenImage) else 1
        cursor = self.on(image, self.series if self.series < series else 0, self.indices)
        return replace(cursor, run_id=self.run_id)

    def stepped(self, axis: int, by: int) -> int:
        """The position that many steps along an axis. It wraps around."""
        indices = list(self.indices)
        indices[axis] += by
        return int(np.ravel_multi_index(indices, [each.size for each in self.stack.axes], "wrap"))

    @property
    def file(self) -> ImageFile | None:
        return self.image if isinstance(self.image, ImageFile) else None

    @property
    def opened(self) -> OpenImage | None:
        """The file, or the array that is read as a file is."""
        return self.image if isinstance(self.image, OpenImage) else None

    @cached_property
    def series_id(self) -> tuple[object, ...]:
        """Equal for all frames of a series or a live stream, with the same axes and channels."""
        ends = (self.stage.stages[0].shape, self.stage.shape) if self.stage else ()
        kinds = [(each.axes, each.stored_format, each.channel_names) for each in ends]
        kind = kinds[1] if kinds and kinds[0] != kinds[1] else None
        return self.opened or self.source.origin.stream_id, self.series, kind

    @property
    def series_names(self) -> list[str]:
        every = self.file.contents.series if self.file else []
        return [
            f"{number}: {each.metadata.name or 'x'.join(map(str, each.upright_size()))}"
            for number, each in enumerate(every)
        ]

    @property
    def indices(self) -> tuple[int, ...]:
        """The position, along each axis."""
        sizes = [axis.size for axis in self.stack.axes]
        return tuple(map(int, np.unravel_index(self.position, sizes)))

    @property
    def channel_names(self) -> list[str]:
        layout, notes = self.source.format, self.stack.metadata
        usual = ("red", "green", "blue") if notes.is_rgb else ()
        names = [str(channel) for channel in range(layout.colour_channels)]
        if layout.has_alpha:
            names.append("alpha")
        for channel, name in enumerate((notes.channel_names or usual)[: len(names)]):
            names[channel] = f"{channel}: {name}" if name else names[channel]
        return names

    @property
    def folder(self) -> Path:
        """The file's, or for an array the working folder."""
        return self.file.path.absolute().parent if self.file else Path()

    def beside(self, ending: str) -> Path:
        """A name for a new file that goes with the image."""
        stem = self.file.path.stem.removesuffix(".ome") if self.file else "image"
        return self.folder.absolute() / (stem + ending)
