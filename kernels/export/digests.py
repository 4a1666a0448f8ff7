"""Digests of what an output is made from.

Users' done lists hold them. Whatever changes the digest of an existing recipe makes all of their
batches start over, so the tests hold these against lists that the first release wrote.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tileloupe.kernels.chain.parameters import SideFile
from tileloupe.kernels.chain.steps import Chain, enabled_steps
from tileloupe.kernels.chain.user_kernel import UserFilter
from tileloupe.kernels.export.options import Options
from tileloupe.kernels.stages.function import PythonStep
from tileloupe.tiles.paths import files_in, is_folder


@dataclass(frozen=True)
class Origin:
    """The digests of the input and the recipe that an output was made from.

    They are of content, so that neither a copy nor a changed date counts as a change.
    """

    input: str
    recipe: str


def digest_of_files(paths: Iterable[Path]) -> str:
    total = hashlib.sha256()
    for path in paths:
        total.update(digest_of(path))
    return total.hexdigest()


def digest_of(path: Path) -> bytes:
    """Of a file's content, or of the names and contents below a folder. Raises OSError."""
    if not is_folder(path):
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    total = hashlib.sha256()
    for each in files_in(path):
        total.update(os.fsencode(each.relative_to(path).as_posix()) + b"\0" + digest_of(each))
    return total.digest()


def digest_of_recipe(chain: Chain, options: Options) -> str:
    parts: list[object] = [_stated_options(options)]
    for step in enabled_steps(chain):
        parts += [step.filter.name, isinstance(step.filter, UserFilter) and step.filter.text]
        if isinstance(step.filter, PythonStep):
            parts.append(digest_of_files(step.filter.declared.files))
        for parameter, value in step.settings.items():
            is_file = isinstance(value, SideFile)
            text = value is not None and parameter.text(value)
            parts.append((parameter.name, digest_of_files([value.path]) if is_file else text))
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _stated_options(options: Options) -> dict[str, object]:
    """The options that shape an output. These keys and their order are part of the list's format.

    A new option that shapes outputs goes at the end, and only when it is not at its default.
    """
    return {
        "backend": "",  # Every backend gives the same result, within the pixel rules.
        "dtype": options.dtype,
        "compression": options.compression,
        "region": options.region,
        "series": options.series,
        "position": options.position,
        "as_shown": options.as_shown,
        # Neither `run` nor the window gives a batch one, so no stored list depends on this form.
        "display": repr(options.display) if options.display else None,
        "overwrite": False,
    }
