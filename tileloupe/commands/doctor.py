"""tileloupe doctor"""

import os
from contextlib import AbstractContextManager, suppress
from typing import Annotated

import typer

from tileloupe.kernels.errors import GpuError


def doctor(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not text.")] = False,
) -> None:
    """Say which strategies run here, and what would make the others run."""
    from tileloupe.interop.lab.doctor import diagnose

    found = diagnose(_context)
    print(found.to_json() if as_json else found)


def _context() -> AbstractContextManager[object]:
    """The GL context that the window would get, even if EGL has a better one.

    It is never made by Qt, which ends the process when it cannot start.
    """
    from tileloupe.kernels.gl.glx import glx_context
    from tileloupe.kernels.gl.headless import headless_context
    from tileloupe.kernels.gl.native import native_context

    if native_context:
        return native_context()
    if os.environ.get("DISPLAY"):
        with suppress(GpuError):
            return glx_context()
    return headless_context()
