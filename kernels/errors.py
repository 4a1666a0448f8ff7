"""What can go wrong between a typed filter and its pixels."""

import logging

from tileloupe.tiles.errors import TileloupeError, cause_of


class FilterError(TileloupeError):
    """A filter's name or values are wrong, or a chain is past a limit."""


class KernelError(TileloupeError):
    """A user's kernel or Python step cannot be read, compiled or run."""


class GpuError(TileloupeError):
    """CUDA or OpenGL is absent, or refused some work."""

    is_out_of_memory = False


class OutOfMemoryError(GpuError):
    """OpenGL has run out of memory."""

    is_out_of_memory = True


class NoDriverError(GpuError):
    """The machine has no CUDA at all, so there is nothing for its user to mend."""


class CompileError(GpuError):
    """A kernel or shader did not compile. It carries the code and the compiler's log."""

    def __init__(self, language: str, log: str, code: str) -> None:
        super().__init__(f"a {language} kernel did not compile: {log}")
        self.language, self.log, self.code = language, log, code

    @property
    def first_error(self) -> str:
        lines = self.log.splitlines() or [""]
        return next((line for line in lines if "error" in line), lines[0]).strip()

    @property
    def summary(self) -> str:
        return f"a {self.language} kernel did not compile: {self.first_error}"


def reason_for(error: BaseException) -> str:
    """Put an error into words for the user. An unexpected one is also logged with its traceback."""
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    if isinstance(error, CompileError):
        return error.summary
    if isinstance(error, TileloupeError | OSError):
        return cause_of(error)
    logging.getLogger("tileloupe").error("An unexpected error", exc_info=error)
    return f"an unexpected {type(error).__name__}: {error}"
