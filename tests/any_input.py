"""Odd values and spoilt documents, for the tests that give a parser anything."""

import copy
import math
from contextlib import contextmanager

from hypothesis import settings
from hypothesis import strategies as st

import tileloupe

TEXTS = (
    *("", "0", "-1", "1", "3", "1e999", "nan", "inf", "2.5", "50%", "%", "1e30%", "9" * 5000),
    *("auto", "all", "true", "[]", "[[]]", "[1]", "[[1,2],[3]]", "[" * 2000, '"', "''", "{a=1}"),
    *("[{}]", "1979-05-27", '"\\u0000"', "[0.5, 0.5]", '["x"]', '"../.."', '"~nobody/x"'),
    *("1e-320", "99999999999999999999", "\N{SUPERSCRIPT TWO}", "1e300", "~no one/x"),
)
texts = st.sampled_from(TEXTS) | st.text(max_size=6)
_VALUES = (
    *(0, -1, 1, 2, 0.5, 1e-320, 1e300, -1e300, 2**31, 2**63, 10**400, math.nan, math.inf, True),
    *(
        "",
        "x",
        "\0",
        "1",
        "nan",
        "9" * 5000,
        "~no one/x",
        [],
        [[]],
        [1],
        [0, 0],
        [1e300, 1],
        ["x"],
        {},
        [{}],
    ),
    *({"a": 1}, [[0, 0]] * 4, [0] * 6, [[1, 2], [3]]),
)


def examples(times):
    """That many times as many as usual, so that `--hypothesis-profile long` still has its way."""
    return settings(max_examples=round(times * settings.default.max_examples))


@contextmanager
def result_or_one_line():
    try:
        yield
    except tileloupe.TileloupeError as error:
        message = str(error)
    else:
        return
    assert message
    assert "\n" not in message


@st.composite
def spoilt_text(draw, text):
    """With a few lines dropped, doubled or given another value."""
    lines = text.splitlines()
    for _ in range(draw(st.integers(1, 2))):
        place = draw(st.integers(0, len(lines) - 1))
        changed = f"{lines[place].partition('=')[0]}= {draw(texts)}"
        lines[place : place + 1] = draw(st.sampled_from([[], [lines[place]] * 2, *[[changed]] * 4]))
    return "\n".join(lines)


def _places_in(value):
    keys = list(value) if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _places_in(value[key])


@st.composite
def spoilt_document(draw, document, more_values=()):
    """Well formed, but with a few parts at any depth dropped, replaced, or taken from elsewhere."""
    document, chance = copy.deepcopy(document), draw(st.randoms(use_true_random=True))
    for _ in range(chance.choice((1, 1, 2))):
        (parent, key), (other, other_key) = chance.choices(list(_places_in(document)), k=2)
        if chance.random() < 0.15:
            del parent[key]
        else:
            odd = chance.choice((*_VALUES, *more_values))
            parent[key] = copy.deepcopy(other[other_key] if chance.random() < 0.15 else odd)
    return document
