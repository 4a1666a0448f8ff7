import re

import numpy as np
import pytest

import tileloupe
from tests.support import ROOT, noise, run_frame
from tileloupe.kernels.chain.steps import Step
from tileloupe.kernels.chain.syntax import format_step
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.filters import FILTERS
from tileloupe.tiles.source import ArraySource


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


@pytest.mark.parametrize(("name", "of_boundaries"), [("filters.md", False), ("shape.md", True)])
def test_the_table_of_filters_is_what_the_declarations_say(name, of_boundaries):
    rows = [
        f"| `{format_step(Step.with_defaults(declared))}` | {declared.summary} |"
        for declared in FILTERS.values()
        if declared.is_boundary == of_boundaries
    ]
    assert "\n".join(rows) in page(name)


def test_every_public_name_is_documented():
    assert set(re.findall(r"`tileloupe\.(\w+)", page("python.md"))) == set(tileloupe.__all__)


def test_the_example_recipe_loads(tmp_path):
    (tmp_path / "r.toml").write_text(re.search(r"```toml\n(.*?)```", page("recipes.md"), re.S)[1])
    assert len(tileloupe.load_recipe(tmp_path / "r.toml")) == 3


def test_the_example_filter_and_strategy_work_together(engine):
    names = {}
    for example in re.findall(r"```python\n(.*?)```", page("architecture.md"), re.S):
        exec(example, names)
    source = ArraySource(noise(300, 300))
    job = Job.whole(source, (Step.with_defaults(names["CAP"]).updated({"level": 99}),))
    run_frame(engine, strategy := names["GlTiledAtlas"](engine.devices), job)
    found = strategy.results.read(job.view)[..., :3]
    strategy.release()
    np.testing.assert_array_equal(found, noise(300, 300).clip(0, 99))
