"""Pulling one block through the stages, in pieces that fit in memory."""

from collections.abc import Callable, Hashable
from typing import Protocol, TypeVar

from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.stages.frames import InputFrames
from tileloupe.kernels.stages.operations import Block, Operations
from tileloupe.kernels.stages.stage import Portion, Stage
from tileloupe.tiles.cache import PixelCache
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import Pixels

T = TypeVar("T")
# What lies on the GPU already takes no memory, and is cut up only for the watchdog's sake.
_ROOM_IN_PLACE = 8
_MOST_HALVINGS = 8
# Whole rows are the quickest to read, so columns are cut only if that saves this much more.
_COLUMNS_MUST_SAVE = 0.9
_LEAST_AREA = 512 * 512


class SharedWork(Protocol):
    """What the pulls of all threads share; see evaluation.py."""

    frames: InputFrames
    follows_sliders: bool
    keeps_side_blocks: bool
    cache: PixelCache
    cautions: set[str]

    def is_cached(self, stage: Stage) -> bool: ...

    def read(self, stage: Stage, portion: Portion) -> Pixels: ...

    def read_repeatedly(self, stage: Stage, portion: Portion) -> Pixels | None: ...

    def once(self, key: Hashable, find: Callable[[], T]) -> T: ...

    def measured(self, pull: "BlockPull", stage: Stage, position: int, level: int) -> Chain: ...


class BlockPull:
    """The computation of one block of one stage, by one thread. It is the stages' `Pull`."""

    def __init__(
        self,
        shared: SharedWork,
        root: Stage | None,
        operations: Operations,
        token: Token,
        is_preview: bool = False,
    ) -> None:
        """`root` is the stage that is being made, and so is not to be looked for in the cache."""
        self._shared, self.root, self.token, self.is_preview = shared, root, token, is_preview
        self.operations, self.follows_sliders = operations, shared.follows_sliders
        self._halvings = 0

    def carry_out(self, portion: Portion, out: Block) -> None:
        """If the GPU's memory runs out, it starts over in smaller pieces."""
        assert self.root
        while True:
            try:
                self.fill(self.root, portion, out)
                return
            except GpuError as error:
                if not error.is_out_of_memory or self._halvings == _MOST_HALVINGS:
                    raise
                self._halvings += 1

    def block(self, stage: Stage, portion: Portion) -> Block:
        self.token.check()
        if stage is not self.root and self._shared.is_cached(stage):
            upload, read = self.operations.from_host, self._shared.read
            return self._kept_in_preview((stage, portion), lambda: upload(read(stage, portion)))
        return stage.block(portion, self)

    def fill(self, stage: Stage, portion: Portion, out: Block) -> None:
        self.token.check()
        if stage is not self.root and self._shared.is_cached(stage):
            self.operations.copy(self.block(stage, portion), out)
            return
        room = self.room_for(stage, stage.room or self.operations.most_samples)
        if stage.samples_for(portion) <= room or not (halves := _halves(stage, portion, out)):
            stage.fill(portion, out, self)
            return
        for half, target in halves:
            self.fill(stage, half, target)

    def room_for(self, stage: Stage, samples: int) -> int:
        is_in_place = self.operations.is_on_gpu and self._shared.frames.ordinal is not None
        if is_in_place and all(each.is_view for each in stage.earlier):
            samples *= _ROOM_IN_PLACE
        return samples >> self._halvings

    def input_block(self, portion: Portion) -> Block:
        frames = self._shared.frames
        return self._kept_in_preview(portion, lambda: frames.block(portion, self.operations))

    def _kept_in_preview(self, key: Hashable, bring: Callable[[], Block]) -> Block:
        """A slider's next step needs the same block again."""
        frames = self._shared.frames
        if self.is_preview and frames.ordinal is None:
            return self.operations.kept((frames.key, key), bring)
        return bring()

    def repeated_block(self, stage: Stage, portion: Portion) -> Block:
        kept = self._shared.read_repeatedly(stage, portion)
        return self.block(stage, portion) if kept is None else self.operations.from_host(kept)

    def side_block(self, key: Hashable, make: Callable[[], Block]) -> Block:
        return self.operations.kept(key, make) if self._shared.keeps_side_blocks else make()

    def once(self, key: Hashable, find: Callable[[], T]) -> T:
        return self._shared.once(key, find)

    def caution(self, text: str) -> None:
        self._shared.cautions.add(text)

    def cached(self, key: Hashable, make: Callable[[], Pixels]) -> Pixels:
        return self._shared.cache.get(key, make)

    def read(self, stage: Stage, portion: Portion) -> Pixels:
        return self.operations.to_host(self.block(stage, portion))

    def measured(self, stage: Stage, position: int, level: int) -> Chain:
        return self._shared.measured(self, stage, position, level)


def _halves(stage: Stage, portion: Portion, out: Block) -> list[tuple[Portion, Block]]:
    """Two portions that each need less, with their parts of `out`. One pixel has none."""
    positions, _, region = portion
    if half := len(positions) // 2:
        parts = slice(half), slice(half, None)
        return [(portion._replace(positions=positions[part]), out[part]) for part in parts]
    cuts = []
    if top := region.height // 2:
        lower = region._replace(y=region.y + top, height=region.height - top)
        cuts.append((_COLUMNS_MUST_SAVE, region._replace(height=top), lower))
    if left := region.width // 2:
        right = region._replace(x=region.x + left, width=region.width - left)
        cuts.append((1, region._replace(width=left), right))
    if not cuts:
        return []

    def need_of(cut: tuple[float, Rect, Rect]) -> int:
        return max(stage.samples_for(portion.over(half)) for half in cut[1:])

    best = min(cuts, key=lambda cut: cut[0] * need_of(cut))
    if region.area <= _LEAST_AREA and need_of(best) > _COLUMNS_MUST_SAVE * stage.samples_for(
        portion
    ):
        return []  # It is nearly all halo, so more pieces would only repeat the work.
    return [(portion.over(half), portion.within(out, half)) for half in best[1:]]
