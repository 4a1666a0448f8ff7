"""One stack in each instrument's format. A format whose library is absent is left out."""

from importlib import import_module
from importlib.util import find_spec

import numpy as np
import tifffile

_WRITERS = {}


def _writes(name, *libraries):
    def note(write):
        if all(map(find_spec, libraries)):
            _WRITERS[name] = write
        return write

    return note


def write_format(folder, name, stack):
    """`stack` is uint16, shaped (frames, height, width). A picture's format takes the first."""
    _WRITERS[name](folder / name, stack)
    return folder / name


@_writes("a.h5", "h5py")
def _hdf5(path, stack):
    with import_module("h5py").File(path, "w") as file:
        file.create_dataset("scan/data", data=stack, chunks=(1, 32, 32), compression="gzip")
        file["scan/data"].attrs["element_size_um"] = 2, 0.5, 0.5
        file["scan/dark"] = stack[0]


@_writes("plain.h5", "h5py")
def _plain_hdf5(path, stack):
    with import_module("h5py").File(path, "w") as file:
        file["data"] = stack


@_writes("a.zarr", "zarr")
def _zarr(path, stack):
    axes = [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [2, 1, 1]}]}
    notes = {"ome": {"version": "0.5", "multiscales": [{"axes": axes, "datasets": [level]}]}}
    group = import_module("zarr").create_group(path, attributes=notes, overwrite=True)
    group.create_array("0", data=stack, chunks=(1, *stack.shape[1:]), dimension_names="zyx")


@_writes("a.fits", "astropy")
def _fits(path, stack):
    import_module("astropy.io.fits").writeto(path, stack, overwrite=True)


@_writes("a.fz", "astropy")
def _packed_fits(path, stack):
    import_module("astropy.io.fits").CompImageHDU(stack).writeto(path, overwrite=True)


@_writes("a.mrc", "mrcfile")
def _mrc(path, stack):
    import_module("mrcfile").write(path, stack, overwrite=True, voxel_size=1.5)


@_writes("a.nii", "nibabel")
@_writes("a.nii.gz", "nibabel")
def _nifti(path, stack):
    import_module("nibabel").Nifti1Image(stack.T, np.eye(4)).to_filename(path)


def _scan(frames):
    pydicom = import_module("pydicom")
    scan = pydicom.Dataset()
    scan.SOPClassUID, scan.Modality = pydicom.uid.CTImageStorage, "CT"
    scan.set_pixel_data(frames, "MONOCHROME2", 16, generate_instance_uid=False)
    scan.SeriesInstanceUID, scan.SOPInstanceUID = "1.2.3", "1.2.4"
    scan.PixelSpacing, scan.WindowCenter, scan.WindowWidth = [0.25, 0.5], 2000, 4000
    return scan


@_writes("a.dcm", "pydicom")
def _dicom(path, stack):
    _scan(stack).save_as(path, enforce_file_format=True)


@_writes("slices", "pydicom")
def _dicom_folder(path, stack):
    path.mkdir(exist_ok=True)
    for number, frame in enumerate(stack):
        scan = _scan(frame)
        scan.SOPInstanceUID, scan.ImagePositionPatient = f"1.2.4.{number}", [0, 0, number]
        scan.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
        scan.compress(import_module("pydicom.uid").RLELossless, generate_instance_uid=False)
        scan.save_as(path / f"{number}.dcm", enforce_file_format=True)


@_writes("a.czi", "pylibCZIrw")
def _czi(path, stack):
    with import_module("pylibCZIrw.czi").create_czi(str(path), exist_ok=True) as file:
        for depth, frame in enumerate(stack):
            file.write(frame[..., None], plane={"Z": depth})


@_writes("a.nd2", "nd2", "imagecodecs")
def _nd2(path, stack):
    files = import_module("tests.tiles.microscope_files")
    files.write_nd2(path, stack[..., None], [files.time_loop(len(stack), 40.0)])


@_writes("a.lif", "liffile", "imagecodecs")
def _lif(path, stack):
    files, (depth, height, width) = import_module("tests.tiles.microscope_files"), stack.shape
    sides = (1, width, 2), (2, height, 2 * width), (3, depth, 2 * width * height)
    axes = [(number, size, size * 1e-6, "m", step) for number, size, step in sides]
    files.write_lif(path, files.lif_image("Scan", stack.tobytes(), axes, [(16, 0, 0, "DAPI")]))


@_writes("a.dng", "rawpy")
def _dng(path, stack):
    camera = (50706, "B", 4, (1, 4, 0, 0)), (50708, "s", 0, "A camera")
    mosaic = (33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))
    tifffile.imwrite(path, stack[0], photometric="cfa", extratags=camera + mosaic, metadata=None)


@_writes("a.jp2", "imagecodecs")
@_writes("a.jxl", "imagecodecs")
@_writes("a.avif", "imagecodecs")
def _picture(path, stack):
    codec = {".jp2": "jpeg2k", ".jxl": "jpegxl", ".avif": "avif"}[path.suffix]
    encode = getattr(import_module("imagecodecs"), f"{codec}_encode")
    path.write_bytes(encode((stack[0] >> 4).astype(np.uint8)))


@_writes("a.mkv", "av")
@_writes("a.mp4", "av")
def _video(path, stack):
    av = import_module("av")
    with av.open(str(path), "w", container_options={"fflags": "bitexact"}) as file:
        stream = file.add_stream("ffv1" if path.suffix == ".mkv" else "mpeg4", 25)
        stream.height, stream.width = stack.shape[1:]
        stream.pix_fmt = "gray16le" if path.suffix == ".mkv" else "yuv420p"
        for frame in stack:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray16le")))
        file.mux(stream.encode())


FORMAT_NAMES = sorted(_WRITERS)
