"""How much memory and disk images may take."""

import os
import re
from dataclasses import dataclass, field, fields, replace
from typing import Any

import psutil

from tileloupe.tiles.errors import TileloupeError

MIB, GIB = 2**20, 2**30
_SIZE = re.compile(r"(\d+(?:\.\d*)?|\.\d+)\s*([kmgt])(?:i?b)?", re.IGNORECASE)


def share_of_memory(divisor: int, at_most: int) -> int:
    return min(int(psutil.virtual_memory().total) // divisor, at_most)


@dataclass(frozen=True)
class Limits:
    """The memory and disk that images may take, in bytes.

    Each has an environment variable, such as TILELOUPE_HOST_CACHE.
    """

    host_cache: int = field(default_factory=lambda: share_of_memory(16, 256 * MIB))
    gpu_cache: int | None = None
    """None leaves it to the GPU's own size."""
    disk_cache: int = 8 * GIB
    decode_limit: int = field(default_factory=lambda: share_of_memory(2, 4 * GIB))
    """The most that may be decoded in one piece."""

    @classmethod
    def from_environment(cls, **given: int | None) -> "Limits":
        """The defaults, overridden by variables and then by whatever is `given`."""
        values: dict[str, Any] = {}
        for name in (each.name for each in fields(cls)):
            variable = f"TILELOUPE_{name.upper()}"
            if given.get(name):
                values[name] = given[name]
            elif text := os.environ.get(variable):
                values[name] = parse_size(text, variable)
        return cls(**values)

    def shared_among(self, users: int) -> "Limits":
        return replace(self, host_cache=self.host_cache // users)


def parse_size(text: str, name: str) -> int:
    if found := _SIZE.fullmatch(text.strip()):
        size = float(found[1]) * 1024 ** ("kmgt".index(found[2].lower()) + 1)
        if 1 <= size < 2**62:
            return int(size)
    raise TileloupeError(f"{name} is {text!r}; write a size with its unit, such as 512M or 2G")


def format_size(size: float) -> str:
    unit, name = (GIB, "GiB") if size >= GIB else (MIB, "MiB") if size >= MIB else (1024, "KiB")
    return f"{size / unit:.4g} {name}"
