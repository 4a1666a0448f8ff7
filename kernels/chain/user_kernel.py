"""A user's own filter in a file: a GLSL function with its sliders in comments, or a Python step."""

import math
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tileloupe.kernels.chain.declaration import Filter
from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.chain.parameters import Number
from tileloupe.kernels.chain.parameters.numbers import read_number
from tileloupe.kernels.chain.python_step import StepFunction, function_in
from tileloupe.kernels.chain.steps import Chain, spelling_key
from tileloupe.kernels.chain.syntax import Catalog
from tileloupe.kernels.compile.neighbourhoods import Neighbourhood, Sweep
from tileloupe.kernels.compile.shaders import read_source
from tileloupe.kernels.errors import CompileError, FilterError, KernelError
from tileloupe.kernels.filters import FILTERS
from tileloupe.kernels.stages.function import PythonStep
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.text_file import read_typed_text

MAX_REACH = 64
MAX_SLIDERS = 16
# The user's lines are numbered from here. Compilers differ on file names, but all report the line.
_LINE_OFFSET = 100_000
_LOGGED_LINE = re.compile(r"[:(](1\d{5})\)?(?:\(\d+\))? ?: *(?:\w+ )?error(?: C\d+)?: *([^\n]*)")
_OUR_LINE = re.compile(r"^(?:pass\.cu\(|0[:(])\d{1,4}\b")
_DIRECTIVE = re.compile(r"\s*//\s*@(\w+)(.*)")
_SLIDER = re.compile(
    r"([a-z]\w*)\s*=\s*(\S+)\s+from\s+(\S+)\s+to\s+([^\s:]+)\s*(?::(.*))?", re.I | re.A
)
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.S)
_FUNCTION = re.compile(r"\b(?:float|int|bool|void|vec[234])\s+(\w+)\s*\(")
_RESERVED = {*"xyzwrgbav", "xy", "rg", "xyz", "rgb", "at", "apply", "black", "white", "name"}
_RESERVED |= {"channels", "enabled", "position", "size", "image", "self"}


@dataclass(frozen=True, eq=False, kw_only=True)
class UserFilter(Filter):
    """A filter that was loaded from a user's file."""

    path: Path
    text: str


@dataclass(frozen=True, eq=False, kw_only=True)
class _PythonFile(PythonStep, UserFilter):
    pass


@dataclass(frozen=True)
class _UserWindow(Neighbourhood):
    code: str
    reach: int
    values: tuple[float, ...]

    @property
    def halo(self) -> int:
        return self.reach

    def sweeps(self, image: ImageInfo) -> tuple[Sweep, ...]:
        table = (image.width, image.height, 1 << image.level, *self.values)
        red, green, *_ = image.format.lane_channels
        reach, defines = (self.reach, self.reach), (("HAS_ONE_COLOUR", red == green),)
        return (Sweep("", reach, (0,), table, len(table), defines, code=self.code),)


def load_kernel(path: Path) -> UserFilter:
    """Read a user's filter, or raise KernelError. GLSL is not compiled until the filter is used."""
    try:
        text = read_typed_text(path)
        name = _filter_name(path)
        if is_python(path):
            declared = function_in(path.absolute(), text)
            return _PythonFile.of(declared, name, path=path.absolute(), text=text)
        sliders, reach = _read_directives(text)
        code = _wrapped(text, sliders)
    except TileloupeError as error:
        raise KernelError(f"cannot load {path}: {error}") from error
    first_line = text.lstrip().partition("\n")[0]
    has_summary = first_line.startswith("//") and not _DIRECTIVE.match(first_line)
    return UserFilter(
        name=name,
        summary=first_line.lstrip("/ ") if has_summary else f"From {path.name}",
        parameters=tuple(sliders),
        window=partial(_window, code, reach),
        reference=None,
        path=path.absolute(),
        text=text,
    )


def is_python(path: Path) -> bool:
    return path.suffix.lower() == ".py"


def filter_of(function: Callable[..., Any]) -> Filter:
    return PythonStep.of(StepFunction.of(function))


def catalog_with(kernels: Iterable[Path | Callable[..., Any]]) -> Catalog:
    catalog = dict(FILTERS)
    for each in dict.fromkeys(k.absolute() if isinstance(k, Path) else k for k in kernels):
        catalog = added_to(
            catalog, load_kernel(each) if isinstance(each, Path) else filter_of(each)
        )
    return catalog


def added_to(catalog: Catalog, kernel: Filter) -> dict[str, Filter]:
    """A new catalog, in which the kernel takes the place of an earlier version of its file.

    It also takes that of a built-in boundary, whose names were free in the first release.
    """
    path, kept = getattr(kernel, "path", None), dict(catalog)
    for other in catalog.values():
        if spelling_key(other.name) != spelling_key(kernel.name):
            continue
        if other.is_boundary and other is FILTERS.get(other.name):
            del kept[other.name]
        elif not (isinstance(other, UserFilter) and other.path == path):
            raise KernelError(f"there is a filter {other.name} already; rename {path or 'yours'}")
    return {**kept, kernel.name: kernel}


@contextmanager
def explained_compile_errors(chain: Chain) -> Iterator[None]:
    """Turn a compiler's log into the user's file and line."""
    try:
        yield
    except CompileError as error:
        if _OUR_LINE.search(error.first_error):
            raise
        for kernel in (step.filter for step in chain):
            if isinstance(kernel, UserFilter) and _marker(kernel.text) in error.code:
                raise KernelError(_explain(kernel, error)) from error
        raise


def _explain(kernel: UserFilter, error: CompileError) -> str:
    if found := _LOGGED_LINE.search(error.log):
        line = min(int(found[1]) - _LINE_OFFSET, len(kernel.text.splitlines()))
        return f"{kernel.path.name}, line {line}: {found[2]} ({error.language})"
    return f"{kernel.path.name}: {error}"


def _marker(text: str) -> str:
    return f"// kernel {zlib.crc32(text.encode())};"


def _filter_name(path: Path) -> str:
    if not re.fullmatch(r"\w[\w .-]*", path.stem):
        raise FilterError("its name becomes the filter's; use letters, digits and hyphens in it")
    return path.stem.lower()


def _read_directives(text: str) -> tuple[list[Number], int | str]:
    sliders: dict[str, Number] = {}
    reach, reach_line = "0", 0
    for line, content in enumerate(text.split("\n"), 1):
        if not (directive := _DIRECTIVE.match(content)):
            continue
        kind, rest = directive[1].lower(), directive[2].strip()
        if kind == "reach":
            reach, reach_line = rest, line
        elif kind == "slider":
            slider = _slider(rest, line)
            if sliders.setdefault(spelling_key(slider.name), slider) is not slider:
                raise FilterError(f"line {line}: there is a slider {slider.name} already")
        else:
            raise FilterError(f"line {line}: @{kind} is unknown; there are @slider and @reach")
    if len(sliders) > MAX_SLIDERS:
        raise FilterError(f"it has more than {MAX_SLIDERS} sliders")
    named = sliders.get(spelling_key(reach))
    furthest = max(named.maximum, -named.minimum) if named else read_number(reach)
    if furthest is None or not 0 <= furthest <= MAX_REACH:
        raise FilterError(
            f"line {reach_line}: @reach takes a number or a slider, up to {MAX_REACH}"
        )
    if not reach_line and re.search(r"\bat\s*\(", _COMMENT.sub("", text)):
        raise FilterError("it calls at(), so say how far that reads, as in // @reach 1")
    return list(sliders.values()), named.name if named else math.ceil(furthest)


def _slider(text: str, line: int) -> Number:
    parts = _SLIDER.fullmatch(text)
    default, low, high = map(read_number, parts.group(2, 3, 4)) if parts else (None,) * 3
    if not parts or default is None or low is None or high is None:
        raise FilterError(
            f"line {line}: write a slider as // @slider gain = 1 from 0 to 4: its help"
        )
    if not (low <= default <= high and low < high):
        raise FilterError(f"line {line}: the default must lie within a range that runs upwards")
    if spelling_key(parts[1]) in _RESERVED:
        raise FilterError(f"line {line}: the name {parts[1]} is taken; call the slider otherwise")
    return Number(parts[1], default, (parts[5] or "").strip(), low, high)


def _wrapped(text: str, sliders: list[Number]) -> str:
    # Without comments, which may hold characters that a GLSL compiler refuses.
    bare = _COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), text)
    if not re.search(r"\bvec4\s+apply\s*\(", bare):
        raise FilterError("it must define vec4 apply(vec4 v)")
    if directive := re.search(r"^[ \t]*#\s*(include|version|line|pragma|extension)", bare, re.M):
        line = bare.count("\n", 0, directive.start()) + 1
        raise FilterError(f"line {line}: a kernel cannot use #{directive[1]}; remove it")
    # The user's functions get names of their own, which nothing around them can have.
    renamed = {name: f"user_{name}" for name in _FUNCTION.findall(bare) if name != "apply"}
    renamed |= {slider.name: f"slider_value({index})" for index, slider in enumerate(sliders)}
    user_code = (
        _marker(text),
        *(f"#define {name} {meaning}" for name, meaning in renamed.items()),
        f"#line {_LINE_OFFSET + 1}",
        re.sub(r"\bin\b", "", bare),  # It is the default, and no word of C++.
        *(f"#undef {name}" for name in renamed),
    )
    frame = read_source("tileloupe.kernels.compile.shaders", "user.glsl")
    return frame.replace("USER_CODE", "\n".join(user_code))


def _window(code: str, reach: int | str, /, **values: float) -> Neighbourhood:
    pixels = math.ceil(abs(values[reach])) if isinstance(reach, str) else reach
    return _UserWindow(code, pixels, tuple(values.values()))
