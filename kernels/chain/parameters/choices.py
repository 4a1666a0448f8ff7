"""Parameters that name something: a method, an axis or some channels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tileloupe.kernels.chain.parameters.base import Parameter, as_text
from tileloupe.kernels.chain.parameters.numbers import AUTO
from tileloupe.kernels.errors import FilterError
from tileloupe.tiles.metadata import Axis

_PLAIN_PAGES = "I"
_LETTERS = {"r": "red", "g": "green", "b": "blue", "a": "alpha"}


@dataclass(frozen=True)
class Choice(Parameter):
    """A parameter that is one of a few words."""

    choices: tuple[str, ...]

    @property
    def expects(self) -> str:
        return f"{', '.join(self.choices[:-1])} or {self.choices[-1]}"

    def check(self, given: object) -> str:
        word = str(given).strip().lower()
        return word if word in self.choices else self.refuse(given)


@dataclass(frozen=True)
class AxisName(Parameter):
    """A parameter that names one of a stack's axes, or leaves it to be chosen."""

    @property
    def expects(self) -> str:
        return f"{AUTO}, or the letter of an axis, such as Z or T"

    def check(self, given: object) -> str | None:
        letter = str(given).strip().upper()
        if letter in (AUTO.upper(), ""):
            return None
        return letter if len(letter) == 1 and letter.isalpha() else self.refuse(given)

    def plain(self, value: str | None) -> str:
        return value or AUTO


def find_axis(axes: Sequence[Axis], letter: str | None, preferred: str) -> int:
    """The place of the named axis, or with None that of the first that is `preferred`."""
    names = [axis.name for axis in axes]
    if not names:
        raise FilterError(
            "the image is one frame, with no axis to go along; remove the step, or open a stack, "
            "as Ctrl+Alt+K and --stack do with numbered files. "
            'In Python, give an array its axes, as in axes="ZYX"'
        )
    if names == [_PLAIN_PAGES] and letter in ("Z", "T"):  # Plain pages do not say which they are.
        return 0
    for wanted in letter or (*preferred, names[-1]):
        if wanted in names:
            return names.index(wanted)
    raise FilterError(f"the image has no axis {letter}; choose {' or '.join(names)}")


@dataclass(frozen=True)
class ChannelOrder(Parameter):
    """A parameter that lists channels by number or by name, in an order and with repeats."""

    @property
    def expects(self) -> str:
        return "channels by number from 0 or by name, such as [2,0], red or DAB"

    def check(self, given: object) -> tuple[int | str, ...]:
        text = as_text(given).strip().removeprefix("[").removesuffix("]")
        words = text.split() if re.fullmatch(r"[\d\s]+", text) else text.rstrip(", ").split(",")
        words = [word.strip().strip("'\"").removesuffix(".0") for word in words]
        if not all(re.fullmatch(r"[^\[\]'\"]{1,64}", word) for word in words):
            self.refuse(given)
        return tuple(int(word) if word.isdecimal() else word for word in words)

    def plain(self, value: tuple[int | str, ...]) -> list[int | str]:
        return list(value)


def find_channels(wanted: Sequence[int | str], names: Sequence[str]) -> list[int]:
    """`names` has one for each of the image's channels, which may be empty."""
    known, found = [name.lower() for name in names], []
    for each in wanted:
        if isinstance(each, int) and each < len(names):
            found.append(each)
        elif (name := str(each).lower()) in known:  # A name can be a number, as a laser's is.
            found.append(known.index(name))
        elif isinstance(each, str) and all(_LETTERS.get(c) in known for c in each.lower()):
            found += [known.index(_LETTERS[letter]) for letter in each.lower()]
        else:
            named = "".join(f", {name}" for name in names[:16] if name)
            raise FilterError(
                f"there is no channel {each}; choose from 0 to {len(names) - 1}{named}"
            )
    return found
