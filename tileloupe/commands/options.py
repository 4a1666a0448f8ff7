"""Options and checks that commands share."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from tileloupe.kernels.errors import GpuError

Filters = Annotated[
    list[str] | None,
    typer.Option(
        "--filter",
        "-f",
        metavar="FILTER",
        help="A filter, such as gaussian:sigma=2. Repeat it for a chain.",
    ),
]


def checked_strategy(given: str) -> str:
    from tileloupe.interop.strategies import AUTO, STRATEGIES

    name, valid = given.strip().lower().replace("_", "-"), (AUTO, *STRATEGIES)
    if name not in valid:
        raise typer.BadParameter(
            f"there is no strategy {given!r}; the strategies are {', '.join(valid)}"
        )
    return name


def has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


@contextmanager
def system_libraries() -> Iterator[None]:
    """Turn the failed import of Qt or OpenGL on a bare system into one line."""
    try:
        yield
    except (ImportError, OSError, AttributeError) as error:
        raise GpuError(
            f"a system library for OpenGL or Qt is missing ({error}); scripts/run installs it"
        ) from error
