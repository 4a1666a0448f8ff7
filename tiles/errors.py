"""The errors that are shown to users."""


class TileloupeError(Exception):
    """A failure whose message is one line that names the cause and, where one exists, the cure."""

    def __str__(self) -> str:
        return " ".join(super().__str__().split())


class ImageError(TileloupeError):
    """A file or array cannot be used as an image."""


def cause_of(error: BaseException) -> str:
    """Why a file could not be read, in words for its owner."""
    if isinstance(error, TileloupeError):
        return str(error)
    if isinstance(error, OSError):
        return error.strerror or str(error)
    if isinstance(error, MemoryError):
        return "there is not enough memory to decode it"
    if isinstance(error, ImportError):
        return f"a package that reads it is missing or broken ({error})"
    return f"it is damaged or cut off ({error or type(error).__name__})"
