"""Large host arrays whose memory is used again once their holder has dropped them.

Touching fresh memory takes longer than a GPU takes to fill it.
"""

import ctypes
import math
import weakref
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileloupe.tiles.limits import MIB

_LEAST_BYTES, _MOST_BYTES = 4 * MIB, 256 * MIB
# Two, since a loop often holds its last result while it makes the next.
_spare: deque[NDArray[np.uint8]] = deque(maxlen=2)


def recycled_empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Like `np.empty`. The memory is the caller's for as long as any view of it exists."""
    size, memory = math.prod(shape) * dtype.itemsize, None
    if not _LEAST_BYTES <= size <= _MOST_BYTES:
        return np.empty(shape, dtype)
    with suppress(IndexError):
        while (memory := _spare.pop()).size != size:
            memory = None
    if memory is None:
        memory = np.empty(size, np.uint8)
    # Not `memory` itself, which views would refer to past the array that we return.
    owner: Any = (ctypes.c_char * size).from_buffer(memory.data)
    weakref.finalize(owner, _spare.append, memory).atexit = False
    return np.ndarray(shape, dtype, owner)
