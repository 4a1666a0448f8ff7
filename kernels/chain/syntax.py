"""The written form of a filter: `name` or `name:key=value,key=value`."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from tileloupe.kernels.chain.declaration import Filter
from tileloupe.kernels.chain.parameters import File, Parameter
from tileloupe.kernels.chain.steps import Chain, Step, spelling_key
from tileloupe.kernels.compile.plan import check_halo
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.filters import FILTERS
from tileloupe.kernels.presets import PRESETS

Catalog = Mapping[str, Filter]


def find_filter(name: str, catalog: Catalog) -> Filter:
    for declared in catalog.values():
        if spelling_key(declared.name) == spelling_key(name):
            return declared
    if name in PRESETS:
        raise FilterError(f"{name} is a preset, and no filter; give it as the recipe")
    raise FilterError(
        f"there is no filter {name!r}; the filters are {', '.join(catalog)}, and a kernel of your "
        f"own once you name its file"
    )


def parse_chain(texts: Iterable[str], catalog: Catalog = FILTERS) -> Chain:
    chain = tuple(parse_step(text, catalog) for text in texts)
    check_halo(chain)
    return chain


def parse_step(text: str, catalog: Catalog = FILTERS) -> Step:
    name, _, settings = text.partition(":")
    step = Step.with_defaults(find_filter(name, catalog))
    given: dict[str, str] = {}
    unnamed = list(step.filter.parameters) if step.filter.is_boundary else []
    for setting in filter(str.strip, _split_at_commas(settings)):
        key, equals, value = (part.strip() for part in setting.partition("="))
        if equals:
            unnamed = []
        elif unnamed:
            key, value = unnamed.pop(0).name, key
        else:
            raise FilterError(
                f"{setting!r} is not key=value; write it like {format_step(step)}, with any list "
                f"in brackets"
            )
        if key in given:
            raise FilterError(f"{step.filter.name}: {key} is given twice")
        given[key] = _unquoted(value)
    return step.updated(given)


def settings_to_write(step: Step) -> dict[Parameter, Any]:
    """The values to store.

    Defaults are among them, so that a new default cannot change a stored chain.
    """
    return {
        parameter: value
        for parameter, value in step.settings.items()
        if value is not None and (parameter in step.filter.parameters or value != parameter.default)
    }


def format_step(step: Step) -> str:
    settings = ",".join(
        f"{parameter.name}={_quoted(text) if isinstance(parameter, File) else text}"
        for parameter, value in settings_to_write(step).items()
        for text in [parameter.text(value)]
    )
    return f"{step.filter.name}:{settings}" if settings else step.filter.name


def _split_at_commas(text: str) -> Iterator[str]:
    """Split, except inside brackets or a quoted value."""
    start, depth, quote, may_open = 0, 0, "", False
    for index, character in enumerate(text):
        if quote:
            quote, may_open = ("", True) if character == quote else (quote, False)
        elif character in "'\"" and may_open:
            quote = character
        elif character == "," and not depth:
            yield text[start:index]
            start, may_open = index + 1, False
        else:
            depth += (character == "[") - (character == "]")
            may_open = character == "=" or (may_open and character.isspace())
    if depth or quote:
        raise FilterError(f"a bracket or quote in {text!r} is not closed")
    yield text[start:]


# Inside quotes, a doubled quote stands for itself. Backslashes stay, for the sake of Windows paths.
def _quoted(value: str) -> str:
    return '"' + value.replace('"', '""') + '"'


def _unquoted(value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return value[1:-1].replace(2 * value[0], value[0])
    return value
