import pytest

from tests.gui.driving import open_window


@pytest.fixture
def show(qtbot):
    """Open the real window on an array, and wait until its picture is complete."""

    def show(*arguments, **options):
        window = open_window(*arguments, **options)
        qtbot.addWidget(window)
        return window

    return show
