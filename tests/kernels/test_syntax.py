import numpy as np
import pytest
import tifffile

from tests.support import allowed_name
from tileloupe.kernels.chain.steps import Step
from tileloupe.kernels.chain.syntax import format_step, parse_chain, parse_step
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.filters import FILTERS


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
        ("median:radius=8", "whole number from 0 to 7"),
        ("median:radius=1.5", "whole number"),
        ("invert:channels=0,1", "in brackets"),
        ("invert:channels=purple", "such as red"),
        ("convolve:matrix=[[1,2],[3]]", "equal length"),
        ("convolve:matrix=[[1,,2]]", "equal length"),
        (f"convolve:matrix=[{'1,' * 32}]", "up to 31x31"),
        ("curves:points=[[0,0],[0,9]]", "no input twice"),
        ("bilateral:sigma_range=-1", "0 or more"),
        ("flat-field:flat=absent.tif", "absent.tif: No such file"),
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


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("Top_Hat:Radius=3px", "top-hat:radius=3"),
        ("bilateral:sigma-space=1", "bilateral:sigma_space=1,sigma_range=10%"),
        ("convolve:matrix='[ [1 2], [3, 4.0], ]'", "convolve:matrix=[[1,2],[3,4]]"),
        ("convolve:matrix=[1,2,1]", "convolve:matrix=[[1,2,1]]"),
        ("invert:channels=rb", "invert:channels=[0,2]"),
        ("invert:channels=[green,alpha],enabled=no", "invert:channels=[1,alpha],enabled=false"),
        ("otsu:level=AUTO", "otsu"),
    ],
)
def test_other_spellings(text, written):
    assert format_step(parse_step(text)) == written
    assert parse_step(written) == parse_step(text)


def test_any_file_name_survives_writing(tmp_path):
    path = tmp_path / allowed_name("""a, "b" [it's]=1.tif""")
    tifffile.imwrite(path, np.ones((2, 2), np.uint8))
    step = Step.with_defaults(FILTERS["flat-field"]).updated({"flat": path})
    assert parse_step(format_step(step)).values[0].path == path
