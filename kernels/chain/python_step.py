"""A user's Python function as a step: its declaration, and loading one from a file."""

import inspect
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import wraps
from numbers import Integral, Real
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from tileloupe.kernels.chain.parameters import Number
from tileloupe.kernels.chain.python_module import run_as_module
from tileloupe.kernels.chain.steps import spelling_key
from tileloupe.kernels.compile.plan import MAX_HALO
from tileloupe.kernels.errors import KernelError
from tileloupe.tiles.sample_types import SAMPLE_TYPES

LIBRARIES = "numpy", "cupy", "torch"
RANGE_NAMES = "black", "white"
_RESERVED = {*RANGE_NAMES, "enabled", "name", "self"}
_MARK = "tileloupe_step"
_LONGEST_MESSAGE = 300


@dataclass(frozen=True, eq=False)
class StepFunction:
    """A function, with what its author has declared of it."""

    function: Callable[..., Any]
    reach: int | str | None = None
    sliders: tuple[Number, ...] = ()
    dtype: np.dtype[Any] | None = None
    channels: int | tuple[str, ...] | None = None
    arrays: str = "numpy"
    block: int = 1024
    multiple: int = 1
    files: tuple[Path, ...] = ()
    """What its result also depends on, such as weights and the modules beside it."""
    labels: bool = False
    turn: Lock = field(default_factory=Lock)
    """Held during each call, so that the function need not be safe for threads."""

    @classmethod
    def of(cls, function: Callable[..., Any]) -> "StepFunction":
        """One that is not declared gets whole frames in NumPy."""
        declared = getattr(function, _MARK, None)
        return declared if isinstance(declared, cls) else cls(function)

    @property
    def name(self) -> str:
        own = getattr(self.function, "__name__", type(self.function).__name__)
        return own.strip("<>_").replace("_", "-").lower()

    @property
    def summary(self) -> str:
        text = self.function.__doc__ if inspect.isroutine(self.function) else None
        return (text or "A Python function").strip().partition("\n")[0].rstrip(".")

    @property
    def file(self) -> str | None:
        """Where it is written, if it is a plain function or a method."""
        code = getattr(self.function, "__code__", None)
        return code.co_filename if code else None

    @property
    def range_names(self) -> list[str]:
        """Which of black and white it asks for."""
        try:
            names = inspect.signature(self.function).parameters
        except (TypeError, ValueError):  # One that is written in C.
            return []
        return [name for name in RANGE_NAMES if name in names]


def step(
    function: None = None,
    /,
    *,
    reach: int | str | None = None,
    sliders: Mapping[str, tuple[float, float, float]] | None = None,
    dtype: DTypeLike | None = None,
    channels: int | Sequence[str] | None = None,
    arrays: str = "numpy",
    block: int = 1024,
    multiple: int = 1,
    files: Sequence[str | Path] = (),
    labels: bool = False,
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Declare a function as a step of a chain. It takes and returns (height, width, channels).

    `reach` is how many pixels away it reads, or the name of a slider that says so. Without one, it
    gets whole frames. `sliders` gives each keyword's default, least and greatest value. `dtype` and
    `channels` describe its result, if that is unlike its input. `arrays` is "numpy", "cupy" or
    "torch". A block has at most `block` pixels a side without its halo, and starts at a multiple of
    `multiple`. `files` names those that it reads, for `--skip-done`. With `labels`, it returns a
    number for each object, and 0 for the background. Raises TileloupeError.
    """
    if function is not None:
        raise KernelError("it takes keywords in brackets, as in @tileloupe.step(reach=0)")
    numbers = tuple(_slider(name, limits) for name, limits in (sliders or {}).items())
    if len({spelling_key(each.name) for each in numbers}) < len(numbers):
        raise KernelError("two sliders differ only in their spelling; rename one")
    _check_reach(reach, numbers)
    if arrays not in LIBRARIES:
        raise KernelError(f"arrays must be one of {', '.join(LIBRARIES)}, not {arrays!r}")
    if not (_is_count(multiple, 1, 256) and _is_count(block, multiple, 8192)):
        raise KernelError("multiple must be a whole number to 256, and block one from that to 8192")
    if labels and not (dtype is None and channels in (None, 1)):
        raise KernelError("labels are one channel of uint32; leave dtype and channels out")
    dtype, channels = ("uint32", 1) if labels else (dtype, channels)
    settings = reach, numbers, _checked_type(dtype), _checked_channels(channels), arrays
    paths = tuple(map(Path, [files] if isinstance(files, str | Path) else files))

    def declare(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function, updated=())
        def declared(*arguments: Any, **keywords: Any) -> Any:
            return function(*arguments, **keywords)

        sizes = int(block), int(multiple)
        setattr(declared, _MARK, StepFunction(function, *settings, *sizes, paths, bool(labels)))
        return declared

    return declare


def _is_count(value: object, least: int, most: int) -> bool:
    return isinstance(value, Integral) and least <= int(value) <= most


def _slider(name: str, limits: object) -> Number:
    if not (isinstance(name, str) and name.isidentifier()) or spelling_key(name) in _RESERVED:
        raise KernelError(f"the name {name!r} cannot be a slider's; call it otherwise")
    values: list[Any] = list(limits) if isinstance(limits, tuple | list) else []
    if len(values) != 3 or not all(isinstance(v, Real) and np.isfinite(float(v)) for v in values):
        raise KernelError(f"write the slider {name} as (default, least, greatest), like (1, 0, 4)")
    is_whole = all(isinstance(each, Integral) for each in values)
    default, low, high = map(float, values)
    if not (low <= default <= high and low < high):
        raise KernelError(f"the default of {name} must lie within a range that runs upwards")
    return Number(name, default, "", low, high, is_whole=is_whole)


def _check_reach(reach: object, sliders: Sequence[Number]) -> None:
    named = next((each for each in sliders if each.name == reach), None)
    fits = (
        max(named.maximum, -named.minimum) <= MAX_HALO if named else _is_count(reach, 0, MAX_HALO)
    )
    if not (fits or reach is None):
        raise KernelError(f"reach must be a whole number or a slider's name, up to {MAX_HALO}")


def _checked_type(dtype: Any) -> np.dtype[Any] | None:
    name = getattr(dtype, "__name__", str(dtype)).removeprefix("torch.")
    if dtype is not None and name not in SAMPLE_TYPES:
        raise KernelError(f"dtype must be one of {', '.join(SAMPLE_TYPES)}, not {name}")
    return None if dtype is None else np.dtype(name)


def _checked_channels(channels: object) -> int | tuple[str, ...] | None:
    if isinstance(channels, Integral) and int(channels) > 0:
        return int(channels)
    names = tuple(channels) if isinstance(channels, list | tuple) else ()
    if channels is not None and not (names and all(isinstance(name, str) for name in names)):
        raise KernelError("channels must be their number, or a list of their names")
    return names or None


def function_in(path: Path, text: str) -> StepFunction:
    """Run a file as a module, and return the one step that it declares. Raises KernelError."""
    with explained_exceptions(str(path), path.name):
        module, neighbours = run_as_module(path, text)
    marks = (vars(each).get(_MARK) for each in vars(module).values() if inspect.isfunction(each))
    if len(found := set(filter(None, marks))) != 1:
        raise KernelError(
            f"{path.name} has {len(found)} steps, and needs one; put @tileloupe.step(reach=...) "
            f"above one function"
        )
    declared: StepFunction = found.pop()
    files = [path.parent / each for each in declared.files]
    if lacking := next((each for each in files if not each.is_file()), None):
        raise KernelError(f"it names {lacking} among its files, and there is no such file")
    return replace(declared, files=(*files, *neighbours))


@contextmanager
def explained_exceptions(file: str | None, name: str) -> Iterator[None]:
    """Turn an exception of the user's into one line, with the last place in their file.

    With no file, that is the file of the first function that is not ours.
    """
    try:
        yield
    except (Exception, SystemExit) as error:
        places = [
            (each.filename, each.lineno) for each in traceback.extract_tb(error.__traceback__)
        ]
        message = str(error)
        if isinstance(error, SyntaxError) and error.filename:
            places, message = [*places, (error.filename, error.lineno)], error.msg
        file = file or next((each for each, _ in places[2:]), "")
        lines = [line for each, line in places if each == file]
        where = f"{Path(file).name}, line {lines[-1]}" if lines else name
        if isinstance(error, KernelError):
            raise KernelError(f"{where}: {message}") from error
        kind = type(error).__name__
        raise KernelError(f"{where}: {kind}: {message[:_LONGEST_MESSAGE]}".rstrip(": ")) from error
