"""The canvas in a Qt program of your own: python examples/embed_canvas.py [IMAGE]"""

import sys

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QSurfaceFormat
from PySide6.QtWidgets import QApplication, QLabel, QSlider, QVBoxLayout, QWidget

import tileloupe

# macOS gives OpenGL 4.1 only to a program that asks for it before its application exists.
gl = QSurfaceFormat()
gl.setVersion(4, 1)
gl.setProfile(QSurfaceFormat.OpenGLContextProfile.CoreProfile)
QSurfaceFormat.setDefaultFormat(gl)
application = QApplication(sys.argv)
view, blur, status = tileloupe.ImageWidget(), QSlider(Qt.Orientation.Horizontal), QLabel()
rows, columns = np.indices((600, 800))
view.set_image(sys.argv[1] if sys.argv[1:] else ((rows ^ columns) & 255).astype(np.uint8))
blur.valueChanged.connect(lambda value: view.set_filters([f"gaussian:sigma={value / 10}"]))
view.pointed_at.connect(lambda pixel: status.setText(f"pixel {pixel}" if pixel else ""))
view.failed.connect(status.setText)

window = QWidget()
column = QVBoxLayout(window)
column.addWidget(view, stretch=1)
column.addWidget(blur)
column.addWidget(status)
window.resize(820, 680)
window.show()
application.exec()
