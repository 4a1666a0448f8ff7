"""The two parameters that every filter has."""

from dataclasses import dataclass

from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.chain.parameters.base import Parameter, as_text
from tileloupe.kernels.errors import FilterError

Selection = tuple[int | str, ...] | None
_ALL, _ALPHA = "all", "alpha"
_NAMED: dict[str, int | str] = {"red": 0, "green": 1, "blue": 2, _ALPHA: _ALPHA}
_LETTERS = {name[0]: channel for name, channel in _NAMED.items()}


@dataclass(frozen=True)
class ChannelChoice(Parameter):
    """A parameter that chooses some of the image's channels."""

    @property
    def expects(self) -> str:
        return "all, numbers from 0 such as [0,2], or names such as red, alpha or rg"

    def check(self, given: object) -> Selection:
        text = as_text(given).strip().lower()
        if text in (_ALL, ""):
            return None
        chosen: list[int | str] = []
        for word in text.removeprefix("[").removesuffix("]").replace(",", " ").split():
            word = word.strip("'\"").removesuffix(".0")
            if word in _NAMED:
                chosen.append(_NAMED[word])
            elif word.isdecimal() and len(word) < 9:
                chosen.append(int(word))
            elif word and set(word) <= _LETTERS.keys():
                chosen += [_LETTERS[letter] for letter in word]
            else:
                self.refuse(given)
        return tuple(dict.fromkeys(chosen)) or self.refuse(given)

    def resolve(self, value: Selection, image: ImageInfo) -> tuple[int, ...] | None:
        if value is None:
            return None
        count = image.format.channels
        if _ALPHA in value and not image.format.has_alpha:
            raise FilterError("channels names alpha, and the image has none")
        indices = {count - 1 if channel == _ALPHA else int(channel) for channel in value}
        if max(indices) >= count:
            raise FilterError(
                f"there is no channel {max(indices)}; the image's last is {count - 1}"
            )
        return tuple(sorted(indices))

    def plain(self, value: Selection) -> object:
        return _ALL if value is None else list(value)


@dataclass(frozen=True)
class Switch(Parameter):
    """A parameter that is true or false."""

    @property
    def expects(self) -> str:
        return "true or false"

    def check(self, given: object) -> bool:
        text = str(given).strip().lower()
        if text not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
            self.refuse(given)
        return text in ("true", "yes", "on", "1")


CHANNELS = ChannelChoice("channels", None, "The channels to change; the others pass through")
ENABLED = Switch("enabled", True, "False bypasses the filter")
