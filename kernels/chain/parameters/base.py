"""What every kind of parameter can do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NoReturn

from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.errors import FilterError

_QUOTED_LENGTH = 60


@dataclass(frozen=True)
class Parameter(ABC):
    """A setting of a filter: its name, its default, and how its values are read and written."""

    name: str
    default: Any
    help: str

    @property
    @abstractmethod
    def expects(self) -> str:
        """The valid values, in words that follow "must be"."""

    @abstractmethod
    def check(self, given: object) -> Any:
        """Turn typed text or a recipe's value into a hashable value, or raise FilterError."""

    def resolve(self, value: Any, image: ImageInfo) -> Any:
        """The value in the image's units and at its level."""
        return value

    def plain(self, value: Any) -> Any:
        """The value as numbers, strings and lists, which `check` takes back."""
        return value

    def text(self, value: Any) -> str:
        return as_text(self.plain(value))

    def refuse(self, given: object) -> NoReturn:
        quoted = repr(given)
        if len(quoted) > _QUOTED_LENGTH:
            quoted = quoted[:_QUOTED_LENGTH] + "..."
        raise FilterError(f"{self.name} must be {self.expects}, not {quoted}")


def as_text(plain: Any) -> str:
    if isinstance(plain, list):
        return f"[{','.join(map(as_text, plain))}]"
    return str(plain).lower() if isinstance(plain, bool) else str(plain)
