"""HDF5 files through h5py, with the conventions of NeXus, Imaris and others for their images."""

from dataclasses import replace

from tileloupe.tiles.readers.arrays import PACKING_KEYS, array_series, unpacked
from tileloupe.tiles.readers.candidate import Candidate
from tileloupe.tiles.readers.hdf5 import conventions, imaris
from tileloupe.tiles.readers.hdf5.attributes import number_in, text_of
from tileloupe.tiles.readers.hdf5.datasets import StoredDataset, opened
from tileloupe.tiles.readers.hdf5.search import DatasetSearch
from tileloupe.tiles.readers.raw import FileBytes
from tileloupe.tiles.series import Contents

_SIGNATURE = b"\x89HDF\r\n\x1a\n"


def read(candidate: Candidate) -> Contents | None:
    file = FileBytes(candidate.path)
    # A block of the user's own may come first, and its size is a power of two.
    offsets = 0, *(2**power for power in range(9, file.size.bit_length()))
    if not any(at + 8 <= file.size and file.read(at, 8) == _SIGNATURE for at in offsets):
        return None
    with opened(file.path) as root:
        if imaris.is_imaris(root):
            return Contents("Imaris", [imaris.series(file, root)])
        search = DatasetSearch(root)
        found = search.images()
        datasets = [StoredDataset(file, each.path, each.dataset) for each in found]
        datasets[0].require_filters()
        series = []
        for each, stored in zip(found, datasets, strict=True):
            axes, metadata = conventions.described(each, search.detector_of(each))
            cautions = *stored.cautions, *search.broken_links()
            texts = {key: text_of(each.dataset, key) for key in PACKING_KEYS}
            packing = {key: number_in(text) for key, text in texts.items() if text}
            array, nodata = unpacked(stored.as_array(axes), packing)
            metadata = replace(metadata, cautions=cautions, nodata=nodata)
            series.append(array_series([array], axes, metadata))
    others = {source for stored in datasets for source in stored.other_files}
    return Contents("NeXus" if search.is_nexus else "HDF5", series, other_files=(*sorted(others),))
