"""The errors that are shown to users."""


class TileloupeError(Exception):
    """A failure whose message is one line that names the cause and, where one exists, the cure."""

    def __str__(self) -> str:
        return " ".join(super().__str__().split())


class ImageError(TileloupeError):
    """A file or array cannot be used as an image."""
