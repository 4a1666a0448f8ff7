"""Finding OpenCV, which is optional and is imported on first use."""

import os
import sys
from functools import cache
from threading import Lock
from typing import Any

import numpy as np

from tileloupe.tiles.pixels import Pixels

SAMPLE_TYPES = frozenset(map(np.dtype, ("uint8", "uint16", "int16", "float32")))
"""The types that every OpenCV function which we call takes as they are."""

_OLDEST_MAJOR_VERSION = 4
_QT_VARIABLES = "QT_QPA_PLATFORM_PLUGIN_PATH", "QT_QPA_FONTDIR"
_importing = Lock()
_has_lost_its_threads = False


def library() -> Any:
    """The module `cv2`, from whichever wheel is installed, or None if there is none that works."""
    found = _imported()
    return None if isinstance(found, str) else found


def description() -> str:
    """What the backend runs on, and how to make it faster if that is not OpenCV."""
    found = _imported()
    if isinstance(found, str):
        return f"SciPy, which is far slower than OpenCV ({found}); install the [opencv] extra"
    return f"OpenCV {found.__version__}"


def is_packed(pixels: Pixels) -> bool:
    """Whether OpenCV can work on this memory as it lies: in order, with no gap inside a row."""
    by_row, by_column, by_channel = pixels.strides
    _, width, channels = pixels.shape
    return (
        (channels == 1 or by_channel == pixels.itemsize)
        and by_column == channels * pixels.itemsize
        and by_row >= width * by_column
        and pixels.flags.aligned
    )


@cache
def _imported() -> Any:
    """The module, or why there is none."""
    with _importing:
        before = {name: os.environ.get(name) for name in _QT_VARIABLES}
        try:
            import cv2

            version = cv2.__version__
        except Exception as error:  # Wheels that have overwritten each other fail in many ways.
            return str(error).strip().partition("\n")[0] or type(error).__name__
        finally:
            # A wheel with windows points Qt at its own plug-ins. Unless ours is the Qt in use,
            # that has to stay, or the caller's cv2.imshow would abort.
            if "PySide6" in sys.modules:
                _restore(before)
    if int(version.partition(".")[0]) < _OLDEST_MAJOR_VERSION:
        return f"OpenCV {version} is too old"
    if _has_lost_its_threads:
        cv2.setNumThreads(0)  # Waking a thread that did not survive the fork can block for ever.
    return cv2


def _restore(variables: dict[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _after_fork() -> None:
    global _importing, _has_lost_its_threads
    _importing, _has_lost_its_threads = Lock(), "cv2" in sys.modules
    _imported.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
