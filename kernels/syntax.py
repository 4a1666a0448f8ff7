"""The written form of a filter: `name` or `name:key=value,key=value`."""

from collections.abc import Iterable, Iterator

from tileloupe.kernels.chain import Chain, Step
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.filters import FILTERS
from tileloupe.kernels.parameters import Value
from tileloupe.kernels.plan import check_halo


def parse_chain(texts: Iterable[str]) -> Chain:
    chain = tuple(parse_step(text) for text in texts)
    check_halo(chain)
    return chain


def parse_step(text: str) -> Step:
    name, _, settings = text.partition(":")
    declared = FILTERS.get(name.strip().lower())
    if declared is None:
        raise FilterError(f"there is no filter {name!r}; the filters are {', '.join(FILTERS)}")
    given: dict[str, str] = {}
    for setting in filter(str.strip, _split_at_commas(settings)):
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:
            example = format_step(Step.with_defaults(declared))
            raise FilterError(f"{setting!r} is not key=value; write it like {example}")
        if key.lower() in given:
            raise FilterError(f"{declared.name}: {key} is given twice")
        given[key.lower()] = _unquoted(value)
    return Step.with_defaults(declared).updated(given)


def format_step(step: Step) -> str:
    settings = ",".join(
        f"{parameter.name}={format_value(value)}"
        for parameter, value in zip(step.filter.parameters, step.values, strict=True)
    )
    return f"{step.filter.name}:{settings}" if settings else step.filter.name


def format_value(value: Value) -> str:
    return str(value).removesuffix(".0")


def _split_at_commas(text: str) -> Iterator[str]:
    """Split, except inside brackets or a quoted value."""
    start, depth, quote = 0, 0, ""
    for index, character in enumerate(text):
        if quote:
            quote = "" if character == quote else quote
        elif character in "'\"" and text[start:index].rstrip().endswith("="):
            quote = character
        elif character in "[]":
            depth += 1 if character == "[" else -1
        elif character == "," and not depth:
            yield text[start:index]
            start = index + 1
    if depth or quote:
        raise FilterError(f"a bracket or quote in {text!r} is not closed")
    yield text[start:]


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value
