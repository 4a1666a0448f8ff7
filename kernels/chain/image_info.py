"""What a filter knows of the image that it runs on."""

from dataclasses import dataclass, field
from functools import cached_property

from tileloupe.tiles.grid import Rect, divide_up
from tileloupe.tiles.pixels import PixelFormat, Pixels


@dataclass(frozen=True)
class ImageInfo:
    """The format and size of the image that a filter runs on, and the pyramid level."""

    format: PixelFormat
    width: int
    height: int
    """At full resolution, whatever the level."""
    level: int = 0

    @cached_property
    def black(self) -> float:
        return self.format.black

    @cached_property
    def white(self) -> float:
        return self.format.white

    @cached_property
    def span(self) -> float:
        return self.white - self.black

    @cached_property
    def bounds(self) -> Rect:
        scale = 1 << self.level
        return Rect(0, 0, divide_up(self.width, scale), divide_up(self.height, scale))


@dataclass(frozen=True, kw_only=True)
class Excerpt(ImageInfo):
    """The image, and the part of it that a reference has been given."""

    region: Rect
    channels: tuple[int, ...]
    """The image's number for each channel of that part. Alpha is always among them, and last."""
    cover: Pixels | None = field(default=None, compare=False)
    """What the samples have been divided by, where alpha is associated."""
