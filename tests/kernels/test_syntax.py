import pytest

from tileloupe.kernels.chain import Step
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.filters import FILTERS
from tileloupe.kernels.syntax import format_step, parse_chain, parse_step


@pytest.mark.parametrize("name", FILTERS)
def test_every_filter_has_valid_defaults_that_survive_writing(name):
    assert parse_step(format_step(parse_step(name))) == Step.with_defaults(FILTERS[name])


@pytest.mark.parametrize(
    "text",
    [
        "unsharp:amount=2,sigma=3",
        " Unsharp: Sigma = 3.0, amount='2', ",
        'unsharp:sigma="3",amount=2e0',
    ],
)
def test_spelling_does_not_matter(text):
    assert format_step(parse_step(text)) == "unsharp:sigma=3,amount=2"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("blur", "no filter 'blur'.*gaussian"),
        ("gaussian:radius=2", "no parameter 'radius'.*sigma"),
        ("gaussian:2", "key=value.*gaussian:sigma=2"),
        ("gaussian:sigma=65", "from 0 to 64"),
        ("gaussian:sigma=nan", "from 0 to 64"),
        ("gaussian:sigma=5%", "from 0 to 64"),
        ("gaussian:sigma=1,sigma=2", "twice"),
        ("gaussian:sigma=[1", "not closed"),
        ("levels:low=dark", "low must be a sample value or a percentage"),
    ],
)
def test_a_wrong_filter_is_told_what_is_valid(text, message):
    with pytest.raises(FilterError, match=message):
        parse_step(text)


def test_a_halo_past_the_limit_is_refused():
    assert len(parse_chain(["gaussian:sigma=64"] * 4)) == 4
    with pytest.raises(FilterError, match=r"1032 pixels.*1024"):
        parse_chain(["gaussian:sigma=64"] * 4 + ["gaussian:sigma=2"])
