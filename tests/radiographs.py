"""Made-up X-ray frames of a part with known defects, from a detector with a fixed pattern."""

import numpy as np
import tifffile
from scipy import ndimage

SHIFT = 3, -5
DEFECTS = (150, 60, 0.12), (200, 150, -0.15), (110, 170, 0.2)
"""The x and y in the frames of the part, and how much thinner it is there."""
_ROWS, _COLUMNS = np.mgrid[:224, :320]
_COUNTS = 30000


def _passed(down=0, across=0, defects=()):
    y, x = _ROWS - down, _COLUMNS - across
    thickness = 0.7 * ((abs(x - 160) < 120) & (abs(y - 112) < 84) & (np.hypot(x - 80, y - 80) > 18))
    for defect_x, defect_y, depth in defects:
        thickness = thickness - depth * (np.hypot(_COLUMNS - defect_x, _ROWS - defect_y) <= 4)
    return ndimage.gaussian_filter(np.exp(-thickness), 1.2)


def write_radiographs(folder):
    """part/part_01.tif and so on, flat.tif of one exposure, dark.tif, and good.tif."""
    random = np.random.default_rng(1)
    gain = (1 - 0.3 * np.hypot(_ROWS - 112, _COLUMNS - 160) / 200) * random.normal(
        1, 0.03, (224, 320)
    )
    dark = random.normal(1000, 30, gain.shape)

    def expose(name, passed, exposures=1):
        counts = random.poisson(passed * gain * _COUNTS * exposures) / exposures
        tifffile.imwrite(folder / name, np.rint(counts + dark).astype(np.uint16))

    (folder / "part").mkdir()
    for number in range(1, 9):
        expose(f"part/part_{number:02}.tif", _passed(*SHIFT, DEFECTS))
    expose("dark.tif", 0)
    expose("flat.tif", 1)
    expose("good.tif", _passed(), 8)
    return sorted((folder / "part").iterdir())
