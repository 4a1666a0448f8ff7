import ast
from collections import defaultdict
from functools import cache
from graphlib import CycleError, TopologicalSorter

import pytest

from tests.support import ROOT, run_python

LAYERS = ["tiles", "kernels", "interop", "gui"]
QT = ("PySide6", "pyqtgraph", "shiboken6")


@cache
def modules_in(folder):
    """The syntax tree of each module below a folder, by the name that it is imported as."""
    trees = {}
    for path in (ROOT / folder).rglob("*.py"):
        name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        name = name if folder == "tileloupe" else f"tileloupe.{name}"
        trees[name] = ast.parse(path.read_text(encoding="utf-8"))
    return trees


def all_modules():
    return {name: tree for f in [*LAYERS, "tileloupe"] for name, tree in modules_in(f).items()}


def imports_in(tree):
    """All of them, those for types and those inside functions too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imports_of(folder):
    return [name for tree in modules_in(folder).values() for name in imports_in(tree)]


@cache
def import_graph():
    """For each of our modules, those of ours that it imports."""
    modules, graph = all_modules(), {}
    for module, tree in modules.items():
        imported = {n if n in modules else n.rpartition(".")[0] for n in imports_in(tree)}
        graph[module] = imported & modules.keys()
    return graph


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_those_before_it(layer):
    used = {name.split(".")[1] for name in imports_of(layer) if name.startswith("tileloupe.")}
    assert layer in used
    assert used <= set(LAYERS[: LAYERS.index(layer) + 1])


def test_only_the_gui_imports_qt():
    users = [f for f in [*LAYERS, "tileloupe"] if any(n.startswith(QT) for n in imports_of(f))]
    assert users == ["gui"]


@pytest.mark.parametrize("folder", ["gui/session", "gui/pipeline"])
def test_the_session_and_the_pipeline_load_no_qt(folder):
    names = list(modules_in(folder))
    assert names
    assert not [name for name in imports_of(folder) if name.startswith(QT)]
    process = run_python("-c", f"import sys, {', '.join(names)}; print(*sys.modules)")
    assert process.returncode == 0, process.stderr
    assert not [name for name in process.stdout.split() if name.startswith(QT)]


@pytest.mark.parametrize("folder", [*LAYERS, "tileloupe"])
def test_no_modules_import_each_other_in_a_circle(folder):
    # No layer imports a later one, so any circle lies within one folder.
    try:
        TopologicalSorter({name: import_graph()[name] for name in modules_in(folder)}).prepare()
    except CycleError as error:
        pytest.fail(" is imported by ".join(error.args[1]))


def test_statistics_never_import_export():
    reached = set(modules_in("kernels/statistics"))
    while more := set().union(*(import_graph()[name] for name in reached)) - reached:
        reached |= more
    assert "tileloupe.kernels.evaluate.job" in reached
    assert not reached & modules_in("kernels/export").keys()


def test_no_public_class_name_is_defined_twice():
    homes = defaultdict(list)
    for module, tree in all_modules().items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(module)
    assert not {name: modules for name, modules in homes.items() if len(modules) > 1}


def test_importing_the_package_and_its_command_line_loads_no_qt_gl_or_cuda():
    code = "import sys, tileloupe, tileloupe.cli; print(*sys.modules)"
    loaded = run_python("-c", code).stdout.split()
    assert "tileloupe.cli" in loaded
    assert not [name for name in loaded if name.startswith(("PySide6", "OpenGL", "cuda.bindings"))]


@pytest.mark.parametrize("name", ["interop.Capture", "interop.mapped", "ImageWidget", "show"])
def test_a_public_name_loads_quietly_and_with_gl_error_checking_off(name):
    module, _, name = f"tileloupe.{name}".rpartition(".")
    code = f"from {module} import {name}; import OpenGL._configflags as f; print(f.ERROR_CHECKING)"
    process = run_python("-W", "error", "-c", code)
    assert (process.stdout, process.stderr) == ("False\n", "")
