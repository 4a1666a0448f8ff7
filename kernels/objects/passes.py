"""Going through an image's blocks in several threads, with progress, in bounded memory."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import TypeVar

from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.objects.store import BlockGrid
from tileloupe.tiles.background import in_parallel
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.grid import Rect

T = TypeVar("T")
MOST_OBJECTS = 5_000_000


class TooManyObjects(FilterError):
    """There are more objects than a table may have."""


def check_count(count: int, most: float) -> None:
    if count > most:
        raise TooManyObjects(
            f"there are more than {most:,.0f} objects, which is the limit; set a least area, as in "
            f"--min-area 10, or smooth the image before its threshold"
        )


class Passes:
    """The passes of one search over a grid's blocks."""

    def __init__(self, grid: BlockGrid, expected: int, workers: int, token: Token) -> None:
        """`expected` is how many passes there will be."""
        self.grid, self._workers, self._token = grid, workers, token
        self._done, self._total = 0, expected * grid.bounds.area

    def over_blocks(self, work: Callable[[Rect], T]) -> Iterator[tuple[Rect, T]]:
        """Each block with what a worker has made of it, row by row."""

        def done(block: Rect) -> tuple[Rect, T]:
            self._token.check()
            return block, work(block)

        blocks = self.grid.blocks()
        in_turn = (done(block) for block in blocks)
        is_parallel = self._workers > 1
        with closing(
            in_parallel(done, blocks, self._workers) if is_parallel else in_turn
        ) as results:
            for block, result in results:
                yield block, result
                self._done += block.area
                self._token.report(self._done / self._total)
