"""A chain as a TOML file. Loading one reads the images that it names, and never any code."""

import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w

from tileloupe.kernels.chain import Chain, Step, spelling_key
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.filters import FILTERS
from tileloupe.kernels.parameters import File
from tileloupe.kernels.parameters.base import as_text
from tileloupe.kernels.parameters.numbers import read_number
from tileloupe.kernels.plan import check_halo
from tileloupe.kernels.syntax import Catalog, find_filter, settings_to_write
from tileloupe.tiles.atomic import write_atomically
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.text_file import read_typed_text

VERSION = 1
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


def load(path: Path, catalog: Catalog = FILTERS) -> Chain:
    try:
        tables = _filter_tables(_parse(read_typed_text(path)))
        folder = path.resolve().parent
        chain = tuple(_step(n, table, folder, catalog) for n, table in enumerate(tables, 1))
        check_halo(chain)
    except (TileloupeError, RecursionError, ValueError) as error:
        raise RecipeError(f"cannot load {path}: {error}") from error
    return chain


def save(path: Path, chain: Chain) -> None:
    folder = path.resolve().parent
    parts = [f"version = {VERSION}\n"]
    for step in chain:
        lines = ["[[filter]]\n", tomli_w.dumps({"name": step.filter.name})]
        for parameter, value in settings_to_write(step).items():
            plain = (
                _relative(value.path, folder)
                if isinstance(parameter, File)
                else parameter.plain(value)
            )
            lines.append(f"{parameter.name} = {_toml(plain)}\n")
        parts.append("".join(lines))
    try:
        write_atomically(path, "\n".join(parts).encode())
    except (OSError, UnicodeEncodeError) as error:
        cause = getattr(error, "strerror", None) or "a file's name is not valid UTF-8"
        raise RecipeError(f"cannot write {path}: {cause}") from error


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
    """A matrix gets a line for each row, where the library would give one to each number."""
    if not isinstance(plain, list):
        return tomli_w.dumps({"v": plain}).removeprefix("v = ").rstrip("\n")
    if isinstance(plain[0], list):
        return "[\n" + "".join(f"    {_toml(row)},\n" for row in plain) + "]"
    return f"[{', '.join(map(_toml, plain))}]"


def _relative(path: Path, folder: Path) -> str:
    with suppress(ValueError):  # On Windows, another drive.
        path = Path(os.path.relpath(path.parent.resolve() / path.name, folder))
    return path.as_posix()


def _by_key(table: Mapping[str, Any]) -> dict[str, Any]:
    keyed = {spelling_key(key): value for key, value in table.items()}
    if len(keyed) < len(table):
        raise FilterError("a key is given twice in different spellings; keep to one")
    return keyed


def _filter_tables(document: Mapping[str, Any]) -> list[Any]:
    keyed = _by_key(document)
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
    lists = [key for key in document if spelling_key(key) in ("filter", "filters")]
    for key in document:
        if spelling_key(key) != "version" and key not in lists[:1]:
            raise FilterError(f"it has an unknown key {key!r}; the keys are version and [[filter]]")
    tables = document[lists[0]] if lists else []
    return tables if isinstance(tables, list) else [tables]


def _step(number: int, table: object, folder: Path, catalog: Catalog) -> Step:
    try:
        if not isinstance(table, dict) or "name" not in _by_key(table):
            raise FilterError('it has no name; write [[filter]] and then name = "gaussian"')
        declared = find_filter(str(_by_key(table)["name"]), catalog)
        files = {spelling_key(p.name) for p in declared.parameters if isinstance(p, File)}
        values = {
            key: _located(value, folder) if spelling_key(key) in files else value
            for key, value in table.items()
            if spelling_key(key) != "name"
        }
        return Step.with_defaults(declared).updated(values)
    except FilterError as error:
        raise FilterError(f"filter {number}: {error}") from None


def _located(name: object, folder: Path) -> object:
    if not isinstance(name, str) or not name or name.startswith("~/"):
        return name
    # A recipe typed on Windows separates folders by backslashes.
    return folder / name if (folder / name).exists() else folder / name.replace("\\", "/")
