import re

import tileloupe
from tests.support import ROOT
from tileloupe.kernels.chain import Step
from tileloupe.kernels.filters import FILTERS
from tileloupe.kernels.syntax import format_step


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def test_the_table_of_filters_is_what_the_declarations_say():
    rows = [
        f"| `{format_step(Step.with_defaults(declared))}` | {declared.summary} |"
        for declared in FILTERS.values()
    ]
    assert "\n".join(rows) in page("filters.md")


def test_every_public_name_is_documented():
    assert set(re.findall(r"`tileloupe\.(\w+)", page("python.md"))) == set(tileloupe.__all__)


def test_the_example_recipe_loads(tmp_path):
    (tmp_path / "r.toml").write_text(re.search(r"```toml\n(.*?)```", page("recipes.md"), re.S)[1])
    assert len(tileloupe.load_recipe(tmp_path / "r.toml")) == 3
