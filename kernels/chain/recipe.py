"""A chain as a TOML file. Loading one reads the images that it names, and never any code."""

import os
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import tomli_w

from tileloupe.kernels.chain.parameters import File
from tileloupe.kernels.chain.parameters.base import as_text
from tileloupe.kernels.chain.parameters.numbers import read_number
from tileloupe.kernels.chain.preparation import split_after_preparation
from tileloupe.kernels.chain.steps import Chain, Step, spelling_key
from tileloupe.kernels.chain.syntax import Catalog, find_filter, parse_step, settings_to_write
from tileloupe.kernels.chain.user_kernel import catalog_with, filter_of
from tileloupe.kernels.compile.plan import check_halo
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.filters import FILTERS, own_filters
from tileloupe.kernels.presets import PRESETS, is_preset, recipe_named
from tileloupe.tiles.atomic import write_atomically
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.paths import exists
from tileloupe.tiles.text_file import read_typed_text

VERSION = 1
WORKSPACE_TABLES = "kernel", "image", "view", "display", "region", "compare", "session"
"""A workspace is a recipe with these as well."""
_TRUTH = re.compile(r"^[ \t]*enabled[ \t]*=[ \t]*(true|false)\b", re.I | re.M)
# What a line that TOML refuses most likely needs.
_HINTS = (
    (r'"[^"]*\\', "; write / for each backslash"),
    (r"^[^\"'#]*[^\x00-\x7f]", "; use plain quotes and spaces"),
    (r"^[^\"'#]*=\s*-?(\.\d|\d+,\d)", "; write numbers like 0.5"),
    (r"^[^\"'#]*=[^\"'#]*[%A-Za-z]", '; text and percentages need quotes, as in low = "5%"'),
)


class RecipeError(TileloupeError):
    """A recipe cannot be read or written."""


def assemble(
    recipe: Path | None,
    filters: Sequence[str | Callable[..., Any]],
    kernels: Iterable[Path | Callable[..., Any]],
) -> tuple[Chain, Catalog]:
    """Make a chain of a recipe followed by filters. With neither, the chain is the kernels.

    A preset follows those of the filters that prepare the image.
    """
    catalog = catalog_with(kernels)
    if not (recipe or filters):
        filters = [declared.name for declared in own_filters(catalog)]
    loaded = load(recipe, catalog) if recipe else ()
    added = tuple(
        parse_step(each, catalog) if isinstance(each, str) else Step.with_defaults(filter_of(each))
        for each in filters
    )
    before, after = split_after_preparation(added) if recipe and is_preset(recipe) else ((), added)
    chain = (*before, *loaded, *after)
    check_halo(chain)
    return chain, catalog


def load(path: Path, catalog: Catalog = FILTERS) -> Chain:
    """From a file, or from a preset by its name."""
    with explained_loading(path := located_recipe(path)):
        return chain_of(read(path).get("filter", []), path.resolve().parent, catalog)


def located_recipe(name: Path) -> Path:
    if not (exists(path := recipe_named(name)) or path.suffix):
        raise RecipeError(f"there is no recipe {name}; the presets are {', '.join(PRESETS)}")
    return path


@contextmanager
def explained_loading(path: Path) -> Iterator[None]:
    try:
        yield
    except (TileloupeError, RecursionError, ValueError) as error:
        raise RecipeError(f"cannot load {path}: {error}") from error


def read(path: Path) -> dict[str, Any]:
    """The file's tables by their proper names, once its version is known to be ours."""
    document = _parse(read_typed_text(path))
    _check_version(_by_key(document))
    tables: dict[str, Any] = {}
    for key, value in document.items():
        name = spelling_key(key).removesuffix("s")
        if name in tables or name not in ("version", "filter", "object", *WORKSPACE_TABLES):
            keys = "version, [[filter]] and [objects]"
            raise FilterError(f"it has an unknown key {key!r}; the keys are {keys}")
        tables[name] = value
    return {name: value for name, value in tables.items() if name != "version"}


def chain_of(tables: object, folder: Path, catalog: Catalog) -> Chain:
    listed = tables if isinstance(tables, list) else [tables]
    chain = tuple(_step(n, table, folder, catalog) for n, table in enumerate(listed, 1))
    check_halo(chain)
    return chain


def tables_of(chain: Chain, folder: Path) -> list[dict[str, object]]:
    return [
        {"name": step.filter.name}
        | {
            p.name: relative(value.path, folder) if isinstance(p, File) else p.plain(value)
            for p, value in settings_to_write(step).items()
        }
        for step in chain
    ]


def save(path: Path, chain: Chain, more: Mapping[str, Any] | None = None) -> None:
    """Write a recipe. `more` has its [objects], and the further tables of a workspace."""
    parts = [f"version = {VERSION}\n"]
    for name, tables in {"filter": tables_of(chain, path.resolve().parent), **(more or {})}.items():
        parts += _sections(name, tables)
    try:
        write_atomically(path, "\n".join(parts).encode())
    except (OSError, UnicodeEncodeError) as error:
        cause = getattr(error, "strerror", None) or "a file's name is not valid UTF-8"
        raise RecipeError(f"cannot write {path}: {cause}") from error


def _sections(name: str, tables: Any) -> Iterator[str]:
    heading = f"[[{name}]]" if isinstance(tables, list) else f"[{name}]"
    for table in tables if isinstance(tables, list) else [tables]:
        inner = {
            k: v for k, v in table.items() if isinstance(v, list) and v and isinstance(v[0], dict)
        }
        lines = (f"{key} = {_toml(value)}\n" for key, value in table.items() if key not in inner)
        yield f"{heading}\n{''.join(lines)}"
        for key, value in inner.items():
            yield from _sections(f"{name}.{key}", value)


def _parse(text: str) -> dict[str, Any]:
    text = _TRUTH.sub(lambda truth: truth[0].lower(), text)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.rstrip().split("\n")[int(place[1]) - 1 if place else -1 :][:1] or [""]
        hint = next((hint for sign, hint in _HINTS if re.search(sign, line[0])), "")
        raise FilterError(f"it is not TOML: {error}: {line[0][:80]!r}{hint}") from error


def _toml(plain: object) -> str:
    """A value as TOML.

    A matrix gets a line for each row, and not the library's one for each number.
    """
    if not isinstance(plain, list):
        return tomli_w.dumps({"v": plain}).removeprefix("v = ").rstrip("\n")
    if plain and isinstance(plain[0], list):
        return "[\n" + "".join(f"    {_toml(row)},\n" for row in plain) + "]"
    return f"[{', '.join(map(_toml, plain))}]"


def relative(path: Path, folder: Path) -> str:
    with suppress(ValueError):  # On Windows, another drive.
        path = Path(os.path.relpath(path.parent.resolve() / path.name, folder))
    return path.as_posix()


def _by_key(table: Mapping[str, Any]) -> dict[str, Any]:
    keyed = {spelling_key(key): value for key, value in table.items()}
    if len(keyed) < len(table):
        raise FilterError("a key is given twice in different spellings; keep to one")
    return keyed


def _check_version(keyed: Mapping[str, Any]) -> None:
    if "version" not in keyed:
        raise FilterError(f"it has no version; make `version = {VERSION}` its first line")
    version = read_number(keyed["version"])
    if version != VERSION:
        cure = (
            "update tileloupe" if version and version > VERSION else f"write `version = {VERSION}`"
        )
        raise FilterError(
            f"it is version {as_text(keyed['version'])}, and this reads {VERSION}; {cure}"
        )


def _step(number: int, table: object, folder: Path, catalog: Catalog) -> Step:
    try:
        if not isinstance(table, dict) or "name" not in _by_key(table):
            raise FilterError('it has no name; write [[filter]] and then name = "gaussian"')
        declared = find_filter(str(_by_key(table)["name"]), catalog)
        files = {spelling_key(p.name) for p in declared.parameters if isinstance(p, File)}
        values = {
            key: located(value, folder) if spelling_key(key) in files else value
            for key, value in table.items()
            if spelling_key(key) != "name"
        }
        return Step.with_defaults(declared).updated(values)
    except FilterError as error:
        raise FilterError(f"filter {number}: {error}") from None


def located(name: object, folder: Path) -> object:
    if not isinstance(name, str) or not name or name.startswith("~/"):
        return name
    # A recipe typed on Windows separates folders by backslashes.
    return folder / name if exists(folder / name) else folder / name.replace("\\", "/")
