"""The package, installed outside the checkout."""

import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support import ROOT, run_python, wine_lacks

uv = pytest.importorskip("uv", reason="building needs uv, from the dev extra")
pytestmark = wine_lacks("bcryptprimitives.dll, which uv needs")

FOLDERS = ["tiles", "kernels", "interop", "gui", "docs", "tileloupe"]


def run_uv(*arguments):
    subprocess.run([uv.find_uv_bin(), "--quiet", *map(str, arguments)], check=True)


def assert_runs_from(site, tmp_path):
    code = (
        "import sys, tileloupe.cli, tileloupe.gui; print(tileloupe.gui.__file__);"
        "from tileloupe.gui.help.guide import DOCS; (DOCS / 'guide.md').stat();"
        "sys.exit(tileloupe.cli.main(['-f', 'gaussian:sigma=0.5', '--screenshot', 'out.png']))"
    )
    process = run_python("-c", code, cwd=tmp_path, PYTHONPATH=str(site))
    assert process.returncode == 0, process.stderr
    assert process.stdout.startswith(str(site))
    assert (tmp_path / "out.png").stat().st_size > 100_000
    assert shutil.which("tileloupe", path=site / "bin")


@pytest.fixture
def copy(tmp_path):
    """The sources alone, so that nothing left by an earlier build can stand in for one."""
    copy = tmp_path / "copy"
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, copy)
    return copy


def install(requirement, site):
    run_uv("pip", "install", "--python", sys.executable, "--no-deps", "--target", site, requirement)


def test_the_wheel_holds_every_source_file_and_runs(copy, tmp_path):
    files = [p.relative_to(copy) for f in FOLDERS for p in (copy / f).rglob("*") if p.is_file()]
    run_uv("build", "--python", sys.executable, "--out-dir", tmp_path, copy)
    (wheel,) = tmp_path.glob("*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name}
    assert packed == {f"tileloupe/{path.as_posix().removeprefix('tileloupe/')}" for path in files}
    install(wheel, tmp_path / "site")
    assert_runs_from(tmp_path / "site", tmp_path)


def test_an_install_from_a_git_url_runs(copy, tmp_path):
    git = ["git", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        subprocess.run([*git, *command], cwd=copy, check=True, capture_output=True)
    install(f"git+{copy.as_uri()}", tmp_path / "site")
    assert_runs_from(tmp_path / "site", tmp_path)
