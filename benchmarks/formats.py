"""Open each format and read all its frames, beside the format's own library doing the same.

python -m benchmarks.formats [--raw CAMERA_FILE] [FORMAT...]
"""

import argparse
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import av
import h5py
import imagecodecs
import liffile
import mrcfile
import nd2
import nibabel
import numpy as np
import pydicom
import rawpy
import zarr
from astropy.io import fits
from pylibCZIrw import czi
from scipy import ndimage

import tileloupe
from tests.tiles.microscope_files import lif_image, time_loop, write_lif, write_nd2

_RUNS, _TARGET = 7, 1.3
_FRAMES, _SIDE, _SLICES = 16, 2048, 1000
Frames = Iterable[np.ndarray]


def micrographs(frames: int = _FRAMES, side: int = _SIDE) -> np.ndarray:
    """12-bit blobs with grain."""
    random = np.random.default_rng(0)
    blobs = ndimage.gaussian_filter(random.normal(size=(side, side)), 8)
    grain = random.normal(0, 10, (frames, side, side))
    return (2000 + 400 * blobs / blobs.std() + grain).clip(0, 4095).astype(np.uint16)


def write_zarr(path: Path, stack: np.ndarray) -> None:
    zarr.create_array(path, data=stack, chunks=(1, 512, 512))


def read_zarr(path: Path) -> Frames:
    array = zarr.open_array(path, mode="r")
    return (array[frame] for frame in range(array.shape[0]))


def write_dicom(folder: Path, stack: np.ndarray) -> None:
    folder.mkdir()
    series = pydicom.uid.generate_uid()
    for number, frame in enumerate(stack):
        dataset = pydicom.Dataset()
        dataset.SOPClassUID, dataset.Modality = pydicom.uid.CTImageStorage, "CT"
        dataset.SeriesInstanceUID, dataset.InstanceNumber = series, number + 1
        dataset.ImagePositionPatient = [0, 0, number]
        dataset.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
        dataset.RescaleSlope, dataset.RescaleIntercept = 1, -1024
        dataset.set_pixel_data(frame, "MONOCHROME2", 12)
        scanners_own = dataset.private_block(0x0019, "Scanner", create=True)
        for element in range(200):
            scanners_own.add_new(element, "DS", element)
        dataset.save_as(folder / f"{number}.dcm", enforce_file_format=True)


def read_dicom(folder: Path) -> Frames:
    slices = sorted(map(pydicom.dcmread, folder.iterdir()), key=lambda s: s.ImagePositionPatient[2])
    return (each.pixel_array.view(np.int16) + int(each.RescaleIntercept) for each in slices)


def write_nifti(path: Path, stack: np.ndarray) -> None:
    nibabel.save(nibabel.Nifti1Image(stack.T, np.eye(4)), path)


def read_nifti(path: Path) -> Frames:
    voxels = nibabel.load(path, mmap=False, keep_file_open=True).dataobj
    return (voxels[..., frame].T for frame in range(voxels.shape[2]))


def write_czi(path: Path, stack: np.ndarray) -> None:
    with czi.create_czi(str(path), compression_options="zstd0:") as file:
        for number, frame in enumerate(stack):
            file.write(frame[..., None], plane={"Z": number})


def read_czi(path: Path) -> Frames:
    with czi.open_czi(str(path)) as file:
        yield from (file.read(plane={"Z": z}) for z in range(*file.total_bounding_box["Z"]))


def write_timed_nd2(path: Path, stack: np.ndarray) -> None:
    write_nd2(path, stack[..., None], [time_loop(len(stack), 10.0)])


def read_nd2(path: Path) -> Frames:
    with nd2.ND2File(path) as file:
        yield from (file.read_frame(n).copy() for n in range(file.attributes.sequenceCount))


def write_stack_as_lif(path: Path, stack: np.ndarray) -> None:
    sides = zip((3, 2, 1), stack.shape, stack.strides, strict=True)
    dimensions = [(number, size, 1e-4, "m", step) for number, size, step in sides]
    write_lif(path, lif_image("a", stack.tobytes(), dimensions[::-1], [(16, 0, 0, "Gray")]))


def read_lif(path: Path) -> Frames:
    with liffile.LifFile(path) as file:
        yield from file.images[0].asarray()


def write_hdf5(path: Path, stack: np.ndarray) -> None:
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=stack, chunks=(1, 512, 512), compression="gzip")


def read_hdf5(path: Path) -> Frames:
    with h5py.File(path) as file:
        yield from file["data"]


def read_fits(path: Path) -> Frames:
    with fits.open(path, memmap=False) as file:
        yield from (file[0].section[frame][::-1] for frame in range(file[0].shape[0]))


def read_mrc(path: Path) -> Frames:
    with mrcfile.mmap(path) as file:
        yield from (np.array(frame) for frame in file.data)


def write_video(path: Path, stack: np.ndarray) -> None:
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", 30, {"preset": "veryfast"})
        stream.width, stream.height = 1920, 1080
        for number in range(120):
            grey = (stack[number % len(stack), number : number + 1080, :1920] >> 4).astype("u1")
            file.mux(stream.encode(av.VideoFrame.from_ndarray(grey, "gray")))
        file.mux(stream.encode(None))


def read_video(path: Path) -> Frames:
    with av.open(path) as file:
        file.streams.video[0].thread_type = "AUTO"
        yield from (frame.to_ndarray(format="rgb24") for frame in file.decode(video=0))


def read_raw(path: Path) -> Frames:
    with rawpy.imread(str(path)) as raw:
        yield raw.postprocess(gamma=(1, 1), no_auto_bright=True, output_bps=16, use_camera_wb=True)


def picture(codec: str, **options: object) -> tuple[Callable, Callable]:
    encode, decode = (getattr(imagecodecs, f"{codec}_{way}") for way in ("encode", "decode"))
    return (
        lambda path, stack: path.write_bytes(encode(stack[0], **options)),
        lambda path: [decode(path.read_bytes(), numthreads=0)],
    )


FORMATS: dict[str, tuple[Callable, Callable]] = {
    "zarr": (write_zarr, read_zarr),
    "dicom": (lambda path, _: write_dicom(path, micrographs(200, 512)), read_dicom),
    "nii": (write_nifti, read_nifti),
    "nii.gz": (write_nifti, read_nifti),
    "czi": (write_czi, read_czi),
    "nd2": (write_timed_nd2, read_nd2),
    "lif": (write_stack_as_lif, read_lif),
    "h5": (write_hdf5, read_hdf5),
    "fits": (fits.writeto, read_fits),
    "mrc": (mrcfile.write, read_mrc),
    "jp2": picture("jpeg2k"),
    "jxl": picture("jpegxl", lossless=True, effort=3),
    "avif": picture("avif", bitspersample=12, level=80, speed=10),
    "mp4": (write_video, read_video),
}


def read_ours(path: Path) -> Iterator[np.ndarray]:
    with tileloupe.open(path) as image:
        for frame in range(image.frames):
            yield image.read(0, 0, image.width, image.height, frame=frame)


def compare(name: str, path: Path, read_theirs: Callable[[Path], Frames]) -> None:
    for ours, theirs in zip(read_ours(path), read_theirs(path), strict=True):
        np.testing.assert_array_equal(ours.squeeze(), theirs.squeeze())
    times_ms: dict[Callable, list[float]] = {read_ours: [], read_theirs: []}
    for _ in range(_RUNS):
        for read, own in times_ms.items():
            start = perf_counter()
            for _ in read(path):
                pass
            own.append(1000 * (perf_counter() - start))
    ours_ms, theirs_ms = map(median, times_ms.values())
    verdict = "met" if ours_ms <= _TARGET * theirs_ms else "missed"
    print(f"{name:8}{ours_ms:7.0f} ms{theirs_ms:7.0f} ms{ours_ms / theirs_ms:6.2f}x  {verdict}")


def time_large_series(folder: Path) -> None:
    """In a new process, so with loading Python and the library."""
    write_dicom(folder, np.broadcast_to(micrographs(1, 512), (_SLICES, 512, 512)))
    script = "import sys, tileloupe; tileloupe.open(sys.argv[1]).read(0, 0, 512, 512, frame=999)"
    times = []
    for _ in range(3):
        start = perf_counter()
        subprocess.run([sys.executable, "-c", script, folder], check=True)
        times.append(perf_counter() - start)
    print(f"a DICOM folder of {_SLICES} slices opens in {median(times):.2f} s (target 3)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", help=f"of {', '.join(FORMATS)}")
    parser.add_argument("--raw", type=Path, help="a camera's file, since none can be made here")
    arguments, stack = parser.parse_args(), micrographs()
    print(f"{'':8}{'tileloupe':>10}{'library':>10}  (target {_TARGET}x)")
    for name in arguments.formats or FORMATS:
        with TemporaryDirectory() as folder:
            write, read = FORMATS[name]
            write(path := Path(folder, f"a.{name}"), stack)
            compare(name, path, read)
            if name == "dicom":
                time_large_series(Path(folder, "series"))
    if arguments.raw:
        compare("raw", arguments.raw, read_raw)


if __name__ == "__main__":
    main()
