"""Attributes and small fields, which each program stores in a type of its own."""

import math
from typing import Any

import numpy as np


def texts_of(item: Any, name: str) -> list[str]:
    """Empty if the item has no such attribute, or one that h5py cannot read."""
    try:
        values = np.ravel(item.attrs.get(name, ())).tolist()
    except (OSError, TypeError):
        return []
    return [
        each.decode(errors="replace") if isinstance(each, bytes) else str(each) for each in values
    ]


def text_of(item: Any, name: str) -> str:
    """Imaris stores a text as an array of letters."""
    return "".join(texts_of(item, name)).strip()


def number_in(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def field_of(group: Any, name: str) -> tuple[float, str]:
    """A NeXus field's one number and its unit. NaN if it has none, or several."""
    field = group.get(name)
    if getattr(field, "size", 0) != 1 or field.dtype.kind not in "uif":
        return math.nan, ""
    return float(np.ravel(field[()])[0]), text_of(field, "units")
