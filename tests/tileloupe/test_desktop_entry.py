import configparser
import shlex
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.support import ROOT
from tileloupe.cli import main

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="desktop entries are Linux's")


def installed_entry(data):
    assert main(["desktop-entry"]) == 0
    parser = configparser.ConfigParser(interpolation=None)
    parser.read(data / "applications/tileloupe.desktop")
    return parser["Desktop Entry"]


def test_the_entry_starts_the_program_has_its_icon_and_can_be_removed(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    entry = installed_entry(tmp_path)
    assert (entry["Type"], "image/tiff" in entry["MimeType"].split(";")) == ("Application", True)
    icon = tmp_path / f"icons/hicolor/scalable/apps/{entry['Icon']}.svg"
    assert ElementTree.parse(icon).getroot().tag == "{http://www.w3.org/2000/svg}svg"
    command = shlex.split(entry["Exec"].replace("%F", "--help"))
    assert "Show images in the window" in subprocess.check_output(command, cwd=tmp_path, text=True)

    # The escapes are those of the Desktop Entry Specification, under "The Exec key".
    monkeypatch.setattr(sys, "executable", r"/my apps/100%/$a\b/python")
    assert installed_entry(tmp_path)["Exec"].startswith(r'"/my apps/100%%/\\$a\\\\b/python" ')
    for _ in range(2):
        assert main(["desktop-entry", "--remove"]) == 0
    assert not [*tmp_path.rglob("tileloupe.*")]
