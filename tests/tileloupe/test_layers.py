import ast

import pytest

from tests.support import ROOT, run_python

LAYERS = ["tiles", "kernels", "interop", "gui"]


def imports_of(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_those_before_it(layer):
    used = {name.split(".")[1] for name in imports_of(layer) if name.startswith("tileloupe.")}
    assert layer in used
    assert used <= set(LAYERS[: LAYERS.index(layer) + 1])


def test_only_the_gui_imports_qt():
    qt = ("PySide6", "pyqtgraph", "shiboken6")
    users = [f for f in [*LAYERS, "tileloupe"] if any(n.startswith(qt) for n in imports_of(f))]
    assert users == ["gui"]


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
