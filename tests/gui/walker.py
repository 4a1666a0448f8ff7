"""A user who does things at random. Nothing here makes a driver fail."""

import random
from importlib.util import find_spec

from PySide6.QtCore import QEvent, QMimeData, Qt, QUrl
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QDockWidget,
    QSlider,
    QSpinBox,
)

from tests.gui.driving import drag, hover, idle_for, turn_wheel, wait_until
from tileloupe.gui.files.figure_drawing import FigureDrawing
from tileloupe.gui.measure.region_editor import Tool
from tileloupe.gui.pipeline.pane import Phase
from tileloupe.gui.session.comparison import Layout
from tileloupe.gui.session.display import COLOUR_MAP_NAMES
from tileloupe.gui.task import LatestTask
from tileloupe.interop.scenes import SCENES
from tileloupe.kernels.filters import FILTERS

PLAIN_FILTERS = (
    *("gaussian", "invert", "levels", "unsharp", "median", "sobel", "auto-levels", "linear"),
    *("curves", "convolve", "threshold", "otsu", "li"),
)
SHAPE_STEPS = [name for name, declared in FILTERS.items() if declared.is_boundary]

_NEEDS = {"csv": "csv", "geojson": "shapely", "zip": "roifile", "roi": "roifile"}
REGION_ENDINGS = [ending for ending, library in _NEEDS.items() if find_spec(library)]


class Walker:
    """Each method that starts with `do_` is one thing that a user might do next."""

    def __init__(self, window, files, dialogs, seed):
        self.window, self.canvas, self.files, self.dialogs = window, window.canvas, files, dialogs
        self.random = random.Random(seed)
        self.pick, self._decks, self.trail = self.random.choice, {}, []
        self.moves = [name for name in dir(self) if name.startswith("do_")]

    def walk(self, steps):
        for _ in range(steps):
            self.trail.append(move := self.draw(self.moves))
            # Not always at once, since a dialog or a worker may answer behind either cover.
            if self.chance(0.7):
                self.window.lab.close()
            getattr(self, move)()
            if self.chance(0.1) and not self.canvas.status.value.is_continuous:
                self.rest()
            idle_for(self.random.random() * 0.01)
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def rest(self):
        self.window.playback.play.setChecked(False)
        try:
            wait_until(lambda: self.canvas.status.value.is_continuous or not self.unfinished())
        except AssertionError as error:
            raise AssertionError(f"{self.unfinished()} in {self.window.store.session}") from error

    def unfinished(self):
        """Either pane may have failed, as when its chain does not suit the image."""
        window, phases = self.window, [pane.phase for pane in self.canvas.panes]
        tasks = [t for t in window.findChildren(LatestTask) if not (t.is_done or t.is_long)]
        left = [type(task.parent()).__name__ for task in tasks]
        if window.objects_dock.counter.is_counting:
            left.append("the count")
        for drawing in (each for each in window.findChildren(FigureDrawing) if not each._is_over):
            left.append(f"a figure, {[pane.phase for pane in drawing._canvas.panes or ()]}")
        if not (self.canvas.is_settled or Phase.FAILED in phases):
            left.append(f"the picture, {phases}, outlines: {self.canvas.outlines.is_complete}")
        return left

    def draw(self, choices):
        """As from a deck of cards, so that a short walk repeats nothing while others wait."""
        deck = self._decks.setdefault(key := tuple(choices), [])
        deck[:] = deck or self.random.sample(key, len(key))
        return deck.pop()

    def chance(self, share):
        return self.random.random() < share

    def point(self, widget=None):
        widget = widget or self.canvas
        return self.random.randrange(widget.width()), self.random.randrange(widget.height())

    def trigger(self, *actions, picks=()):
        """One of those that are enabled. `picks` is the answer to its file dialog."""
        self.dialogs.picks = list(picks)
        if enabled := [action for action in actions if action.isEnabled()]:
            self.pick(enabled).trigger()

    def operate(self, *parents, picks=()):
        """Use one of their buttons, lists, sliders or counters, as far as any is on show."""
        self.dialogs.picks = list(picks)
        parts = [
            part
            for parent in parents
            for kind in (QAbstractButton, QComboBox, QSlider, QSpinBox)
            for part in parent.findChildren(kind)
            if part.isVisibleTo(parent) and part.isEnabled()
            # A menu would wait for a real user.
            if not (hasattr(part, "menu") and part.menu())
        ]
        match self.pick(parts or [None]):
            case QAbstractButton() as button:
                button.click()
            case QComboBox() as box:
                QTest.keyClick(box, self.pick((Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_End)))
            case QSlider() as slider:
                slider.setValue(self.random.randint(0, max(slider.maximum() // 4, 2)))
            case QSpinBox() as counter:
                counter.stepBy(self.pick((-1, 1)))

    def open(self, *paths):
        self.window.open(paths)
        if self.chance(0.7):
            wait_until(lambda: not self.window.browser.opener.is_busy)

    def add(self, declared):
        dock = self.window.chain_dock
        if len(dock.cards) > 2:
            self.pick(dock.cards).remove.click()
        self.dialogs.picks = [self.files.named(self.pick(("b", "x_t1", "h")))]
        dock.add(declared)

    def do_open(self):
        self.open(self.draw(self.files.images))

    def do_open_an_instruments_file(self):
        if self.files.instruments:
            self.open(self.draw(self.files.instruments))

    def do_page_or_stack(self):
        browser = self.window.browser
        self.trigger(*browser.steps, browser.stack_action)

    def do_use_the_file_list(self):
        dock = self.window.file_list
        if self.chance(0.5):
            self.open(*self.random.sample(self.files.images + self.files.instruments, 3))
        dock.come_forward()
        QTest.keyClick(dock.list, self.pick((Qt.Key.Key_Down, Qt.Key.Key_Up, Qt.Key.Key_End)))

    def do_read_the_metadata(self):
        self.window.metadata.come_forward()
        self.window.metadata.copy.click()

    def do_paste(self):
        clipboard, copied = QApplication.clipboard(), QMimeData()
        if (kind := self.draw(("file", "image", "whatever is there"))) == "file":
            copied.setUrls([QUrl.fromLocalFile(self.pick(self.files.images))])
            clipboard.setMimeData(copied)
        elif kind == "image":
            image = QImage(320, 260, self.pick((QImage.Format_RGBA64, QImage.Format_Grayscale8)))
            image.fill(Qt.GlobalColor.gray)
            clipboard.setImage(image)
        self.trigger(self.window.paster.action)

    def do_close_and_start_again(self):
        screen = self.window.start_screen
        self.trigger(self.window.closer.action)
        if self.chance(0.8):
            self.rest()
        if screen.page and self.chance(0.8):
            self.dialogs.picks = [self.pick(self.files.images)]
            # The guide is a window of its own.
            self.pick([b for b in screen.page.buttons if b.accessibleName() != "Guide"]).click()

    def do_save_or_restore(self):
        window, kind = self.window, self.draw(("workspace", "recipe"))
        path = self.files.output / f"{kind}.toml"
        if path.exists() and self.chance(0.5):
            window.open([path])
        elif kind == "workspace":
            window.workspaces.save(path)
        else:
            self.trigger(window.chain_files.actions[1], picks=[path])

    def do_export(self):
        exports = self.window.exports
        if exports.exporter.is_busy:
            exports.exporter.cancel()
        elif self.chance(0.3):
            self.trigger(self.window.copier.action)
        elif exports.export.isEnabled():
            name = self.draw(("figure.png", "result.tif", "result.npy"))
            exports.ask_to_export(as_shown=name == "figure.png")
            exports.dialog.path.setText(str(self.files.output / name))
            exports.dialog.overwrite.setChecked(True)
            exports.dialog.accept()

    def do_pan_or_click(self):
        self.trigger(self.window.regions.tools[Tool.PAN])
        drag(self.canvas, *(self.point() for _ in range(self.pick((1, 2)))))

    def do_draw(self):
        regions, tool = self.window.regions, self.draw(list(Tool)[1:])
        if len(regions.regions.items) > 4:
            self.trigger(regions.clear, regions.delete)
        self.trigger(regions.tools[tool])
        points = [self.point() for _ in range(3)]
        if tool is Tool.POLYGON:
            for point in points + points[: self.chance(0.8)]:
                drag(self.canvas, point)
        else:
            drag(self.canvas, *points)

    def do_use_the_regions(self):
        dock, ending = self.window.measure_dock, self.draw(REGION_ENDINGS)
        path, (load, save) = self.files.output / f"regions.{ending}", dock.exchange.actions
        self.trigger(dock.next_axis)
        if ending == "csv":
            self.trigger(*dock.of_table, *dock.of_profile, picks=[path])
        else:
            self.trigger(save, picks=[path])
            if path.exists() and len(self.window.regions.regions.items) < 8:
                self.trigger(load, picks=[path])

    def do_zoom(self):
        turn_wheel(self.canvas, *self.point(), self.pick((-9, -3, -1, 1, 3, 14)))
        hover(self.canvas, *self.point())

    def do_fit_or_resize(self):
        if self.chance(0.5):
            self.canvas.fit()
        else:
            self.window.resize(self.random.randint(700, 1000), self.random.randint(500, 750))

    def do_add_a_filter(self):
        self.add(FILTERS[self.draw(PLAIN_FILTERS)])

    def do_add_a_shape_step(self):
        self.add(FILTERS[self.draw(SHAPE_STEPS)])

    def do_project_a_stack(self):
        self.open(self.files.named(self.pick("dh")))
        self.add(FILTERS[self.pick(("project", "project", "smooth-frames"))])

    def do_add_or_save_a_kernel(self):
        path = self.draw(self.files.kernels)
        if self.chance(0.3):
            path.write_text(path.read_text() + "\n")
        else:
            self.add(self.window.store.session.catalog[path.stem])

    def do_remove_steps(self):
        dock = self.window.chain_dock
        for _ in range(min(len(dock.cards), self.pick((1, 3)))):
            self.pick(dock.cards).remove.click()

    def do_use_a_card(self):
        for _ in range(3):
            self.operate(*self.window.chain_dock.cards, picks=[self.files.named("x_t0")])

    def do_slide_or_bend(self):
        controls = [c for card in self.window.chain_dock.cards for c in card.controls.values()]
        if sliders := [control.slider for control in controls if hasattr(control, "slider")]:
            slider = self.pick(sliders)
            slider.setValue(self.random.randint(0, slider.maximum() // 4))
        if charts := [control.chart for control in controls if hasattr(control, "chart")]:
            drag(charts[0], self.point(charts[0]), self.point(charts[0]))

    def do_undo_or_redo(self):
        store = self.window.store
        self.pick((store.undo, store.undo, store.redo))()

    def do_count_objects(self):
        dock = self.window.objects_dock
        if self.chance(0.5):
            self.open(self.files.named(self.pick(("h", "x_t0"))))
            self.trigger(*dock.presets.actions())
        else:
            self.trigger(dock.counts)
        if self.chance(0.6):
            self.rest()

    def do_use_the_objects(self):
        dock = self.window.objects_dock
        if dock.counts.isChecked():
            self.rest()
        name = self.draw(names := ("objects.csv", "summary.csv", "labels.tif", "outlines.geojson"))
        self.trigger(dock.saver.actions[names.index(name)], picks=[self.files.output / name])
        if rows := dock.table.rows.rowCount():
            dock.table.selectRow(self.random.randrange(rows))
        self.trigger(dock.fills, dock.again)
        self.operate(dock.form, dock.histogram, picks=[self.files.named("labels")])

    def do_switch_strategy(self):
        self.trigger(*self.window.lab.strategies.menu.choices.values())

    def do_compare(self):
        window, choice = self.window, self.random.randrange(8)
        if choice < 3:
            window.comparer.starters[choice].trigger()
        elif choice == 3:
            window.comparer.open_file(self.pick(self.files.images))
        elif choice == 4:
            self.trigger(*window.lab.strategies.rival_menu.choices.values())
        else:
            window.comparer.stop()
        window.compare_controls.layouts[self.pick(list(Layout))].trigger()

    def do_display(self):
        editor = self.window.display
        self.trigger(
            editor.auto, editor.full, editor.clipping, editor.maps[self.pick(COLOUR_MAP_NAMES)]
        )
        if (count := len(editor.display.ranges)) > 1:
            editor.tick(self.random.randrange(count), self.chance(0.5))

    def do_colour(self):
        editor = self.window.display
        if not editor.profile.isEnabled() and self.chance(0.5):
            self.open(self.draw(self.files.coloured))
            self.rest()
        self.trigger(editor.profile, editor.brighter, editor.darker)

    def do_use_the_image_bar(self):
        self.operate(self.window.image_bar)

    def do_step_or_play(self):
        self.trigger(self.window.playback.play, *self.window.playback.steps)

    def do_dock(self):
        dock = self.pick(self.window.findChildren(QDockWidget))
        if self.chance(0.5):
            dock.setFloating(not dock.isFloating())
        else:
            dock.toggleViewAction().trigger()

    def do_use_the_lab(self):
        page = self.window.lab.open()
        self.draw((self.race, self.cancel_a_race, self.watch_a_scene, self.swap_reports))(page)
        tab = self.random.randrange(page.tabs.count())
        if page.tabs.isTabVisible(tab) and page.tabs.isTabEnabled(tab):
            page.tabs.setCurrentIndex(tab)
        idle_for(0.02)
        # Among these are "Use this" and "Watch as A/B".
        self.operate(page.headlines, page.views, page.picker)

    def race(self, page):
        page.set_scene("")
        for box in (page.race.chain, page.race.format):
            box.setCurrentIndex(self.random.randrange(box.count()))
        self.window.lab.race.trigger()
        wait_until(lambda: not page.race.runner.is_running)

    def cancel_a_race(self, page):
        page.set_scene(self.pick(("", *SCENES)))
        self.window.lab.race.trigger()
        idle_for(self.random.random() * 0.2)
        if self.chance(0.5):
            page.race.runner.cancel()

    def watch_a_scene(self, page):
        self.window.lab.show_scene(self.draw(SCENES.values()))
        idle_for(0.05)
        self.operate(page.scene)

    def swap_reports(self, page):
        path = self.files.output / f"report.{self.draw(('json', 'html', 'csv'))}"
        self.dialogs.picks = [path]
        page.ask_to_save()
        self.window.open([self.pick((self.files.report, *self.files.output.glob("*.json")))])
