"""A parameter that is another image."""

from dataclasses import dataclass
from pathlib import Path

from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.parameters.base import Parameter
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.image import first_source
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.source import Source


@dataclass(frozen=True)
class SideFile:
    path: Path
    source: Source


@dataclass(frozen=True)
class File(Parameter):
    """It is opened when it is set, so that a bad one is reported then. Empty text means none."""

    @property
    def expects(self) -> str:
        return "the name of an image file"

    def check(self, given: object) -> SideFile | None:
        if not isinstance(given, str | Path):
            self.refuse(given)
        if given == "":
            return None
        try:
            path = Path(given).expanduser().absolute()
            return SideFile(path, _opened(path))
        except (ImageError, RuntimeError) as error:
            raise FilterError(f"{self.name}: {error}") from error

    def plain(self, value: SideFile | None) -> str:
        return str(value.path) if value else ""


def _opened(path: Path) -> Source:
    # It is read beside the image, and only once for each of its tiles.
    return first_source(path, Limits.from_environment().shared_among(4))
