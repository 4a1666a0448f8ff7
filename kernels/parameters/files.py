"""A parameter that is another image."""

from dataclasses import dataclass
from pathlib import Path

from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.parameters.base import Parameter
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.readers import open_image
from tileloupe.tiles.source import Source


@dataclass(frozen=True)
class ImageFile:
    path: Path
    source: Source


@dataclass(frozen=True)
class File(Parameter):
    """It is read when it is set, so that a bad one is reported then. Empty text means none."""

    @property
    def expects(self) -> str:
        return "the name of an image file"

    def check(self, given: object) -> ImageFile | None:
        if not isinstance(given, str | Path):
            self.refuse(given)
        if given == "":
            return None
        try:
            path = Path(given).expanduser().absolute()
            return ImageFile(path, open_image(path))
        except (ImageError, RuntimeError) as error:
            raise FilterError(f"{self.name}: {error}") from error

    def plain(self, value: ImageFile | None) -> str:
        return str(value.path) if value else ""
