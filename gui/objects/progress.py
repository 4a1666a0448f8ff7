"""Counting and saving objects, as the status bar shows them."""

from operator import attrgetter

from tileloupe.gui.objects.dock import ObjectsDock
from tileloupe.gui.status_bar import StatusBar


def show_work_in(bar: StatusBar, dock: ObjectsDock) -> None:
    state, saver = dock.counter.state, dock.saver
    counting, saving = (bar.new_activity(each.cancel) for each in (dock.counter, saver.task))

    def show_progress() -> None:
        if state.value.is_searching:
            counting.show_progress("Counting objects", state.value.share_done or 0)
        else:
            counting.hide()

    state.watch(attrgetter("share_done", "is_searching"), show_progress)
    saver.advanced.connect(saving.show_progress)
    saver.task.finished.connect(saving.hide)
    saver.saved.connect(lambda path: bar.showMessage(f"Saved {path}", 3000))
