"""The dark and the light theme, and icons that follow them."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication, QWidget

_Role = QPalette.ColorRole
_ROLES = (
    (_Role.Window, _Role.AlternateBase),
    (_Role.Button,),
    (_Role.Base, _Role.ToolTipBase),
    (_Role.WindowText, _Role.Text, _Role.ButtonText, _Role.ToolTipText),
    (_Role.Highlight, _Role.Accent),
    (_Role.Link,),
    (_Role.PlaceholderText,),
)
THEMES = {
    "dark": ("#33363c", "#43474e", "#1e1f22", "#e3e5e8", "#2f7bd0", "#6cb4ff", "#868b94"),
    "light": ("#f0f1f3", "#f8f9fa", "#ffffff", "#1f2226", "#2f7bd0", "#0b62c4", "#8a8f98"),
    "system": (),
}
DEFAULT_THEME = "dark"
WARNING_STYLE = "background: #ffe9a8; color: #3a2f00; padding: 3px 8px"
# Fusion draws an empty box in a list in nearly the dark theme's own background.
TICK_BOX_STYLE = "::indicator:unchecked { border: 1px solid #868b94; margin: 1px }"
_ICON_NAME = "icon name"


def apply_theme(name: str) -> None:
    colours = THEMES[name]
    scheme = {"dark": Qt.ColorScheme.Dark, "light": Qt.ColorScheme.Light}
    QApplication.styleHints().setColorScheme(scheme.get(name, Qt.ColorScheme.Unknown))
    palette = QPalette(QColor(colours[1]), QColor(colours[0])) if colours else QPalette()
    for roles, colour in zip(_ROLES, colours, strict=False):
        for role in roles:
            palette.setColor(role, QColor(colour))
    if colours:
        palette.setColor(_Role.HighlightedText, QColor("white"))
        for role in (*_ROLES[3], _Role.Highlight):
            palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(colours[-1]))
    QApplication.setPalette(palette)


def set_icon(action: QAction, name: str) -> None:
    import qtawesome  # Only now, since it takes whichever Qt is loaded.

    palette = QApplication.palette()
    action.setProperty(_ICON_NAME, name)
    action.setIconVisibleInMenu(not action.isCheckable())
    action.setIcon(
        qtawesome.icon(
            f"mdi6.{name}",
            color=palette.color(_Role.ButtonText),
            color_on=palette.color(_Role.Link),
            color_on_active=palette.color(_Role.Link),
            color_disabled=palette.color(QPalette.ColorGroup.Disabled, _Role.ButtonText),
        )
    )


def accent_icon(name: str) -> QIcon:
    """In the present theme's colour for links. It does not follow a change of theme."""
    import qtawesome

    icon: QIcon = qtawesome.icon(f"mdi6.{name}", color=QApplication.palette().color(_Role.Link))
    return icon


def muted_text(palette: QPalette) -> QColor:
    """For words of the second rank. A placeholder's colour is too faint to read at length."""
    ink, ground = palette.color(_Role.Text), palette.color(_Role.Base)
    parts = QColor.red, QColor.green, QColor.blue
    return QColor(*((7 * part(ink) + 3 * part(ground)) // 10 for part in parts))


def recolour(window: QWidget) -> None:
    """Icons and style sheets keep the colours that they were made with."""
    for action in window.findChildren(QAction):
        if name := action.property(_ICON_NAME):
            set_icon(action, name)
    for widget in window.findChildren(QWidget):
        if widget.styleSheet():
            widget.setStyleSheet(widget.styleSheet())
