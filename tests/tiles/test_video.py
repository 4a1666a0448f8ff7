import os
import random
import struct
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from tests.support import noise, posix_only, whole
from tests.tiles import instruments
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.image import ImageFile, open_image
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.readers.video import decoder

av = pytest.importorskip("av")

FRAMES, BITS = 60, 8
B_FRAMES = {"g": "12", "bf": "3", "sc_threshold": "0", "b_strategy": "0"}
MPEG = {"g": "12", "bf": "2", "b": "2M"}
X265 = {"x265-params": "log-level=none:keyint=12:min-keyint=12:bframes=3:b-adapt=0:scenecut=0"}


def numbered(number):
    """Its number is written in bars, which survive any coding."""
    pixels = np.roll(noise(48, 16 * BITS), 2 * number, 1) // 4
    pixels[:32] = np.repeat([number >> bit & 1 for bit in range(BITS)], 16)[:, None] * 255
    return pixels


def number_in(pixels):
    return sum(int(bar > 128) << bit for bit, bar in enumerate(pixels[16, 8::16, 1]))


def write(path, codec, frames=None, *, stored="yuv420p", options=None, times=None, **more):
    frames = frames or [av.VideoFrame.from_ndarray(numbered(n), "rgb24") for n in range(FRAMES)]
    prepare, rate = more.pop("prepare", lambda _: None), more.pop("rate", 25)
    with av.open(str(path), "w", container_options=more) as file:
        stream = file.add_stream(codec, rate, options or {})
        stream.width, stream.height, stream.pix_fmt = frames[0].width, frames[0].height, stored
        prepare(stream)
        for frame, time in zip(frames, times or range(len(frames)), strict=True):
            frame.pts, frame.time_base = time, 1 / Fraction(rate)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def uncached(path):
    series = ImageFile(path).series(0)
    return series, lambda n: series.raster(n, 0).decode(Rect(0, 0, *series.level_sizes[0]))


def assert_seeks_exactly(path, numbers, monkeypatch):
    monkeypatch.setattr(decoder, "_MOST_KEPT", 1)
    with av.open(str(path)) as file:
        in_order = [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]
    series, read = uncached(path)
    assert series.axes == (("T", len(numbers)),)
    frames = range(len(numbers))
    for frame in [*reversed(frames), *random.Random(0).sample(frames, 20)]:
        pixels = read(frame)
        assert number_in(pixels) == numbers[frame]
        assert np.array_equal(pixels, in_order[frame])
    return series.metadata


@instruments.needs_public_files
@pytest.mark.parametrize(
    ("name", "white"), [("video/h264_10bit.mp4", 65535), ("video/av1.mkv", 255)]
)
def test_public_files(tmp_path, name, white):
    instruments.assert_as_published(name, tmp_path, tolerance=white / 100)
    stated, (series, read) = instruments.EXPECTED[name], uncached(instruments.FOLDER / name)
    assert series.metadata.time_step == (1 / stated["fps"], "s")
    for frame, mean in reversed(stated["mean_of_frame"].items()):
        assert read(int(frame)).mean() == pytest.approx(mean, abs=white / 2000)


@pytest.mark.parametrize(
    ("name", "codec", "how"),
    [
        *((f"a.{e}", "libx264", {"options": B_FRAMES}) for e in ("mp4", "mkv", "avi", "mts")),
        ("open.mp4", "libx264", {"options": B_FRAMES | {"x264-params": "open-gop=1"}}),
        ("refresh.mkv", "libx264", {"options": {"g": "12", "intra-refresh": "1", "bf": "0"}}),
        ("fields.m2ts", "libx264", {"options": B_FRAMES | {"flags": "+ildct+ilme"}}),
        ("fragments.mp4", "libx264", {"options": B_FRAMES, "movflags": "frag_keyframe+empty_moov"}),
        ("live.mkv", "libx264", {"options": B_FRAMES, "live": "1"}),
        ("a.mov", "libx265", {"options": X265}),
        ("a.webm", "libvpx-vp9", {"options": {"g": "12", "cpu-used": "8"}}),
        ("a.webm", "libvpx", {"options": {"g": "12"}}),
        ("a.avi", "mpeg4", {"options": MPEG}),
        ("a.mpg", "mpeg2video", {"options": MPEG}),
        ("a.wmv", "wmv2", {}),
        ("a.avi", "mjpeg", {"stored": "yuvj422p"}),
        ("a.avi", "rawvideo", {"stored": "bgr24"}),
        ("a.mov", "png", {"stored": "rgb24"}),
    ],
)
def test_any_frame_in_any_order(tmp_path, monkeypatch, capfd, name, codec, how):
    path = write(tmp_path / name, codec, **how)
    capfd.readouterr()
    found = assert_seeks_exactly(path, range(FRAMES), monkeypatch)
    assert (found.time_step, found.cautions) == ((1 / 25, "s"), ())
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "h264"), ("a.mkv", "h264"), ("a.avi", "png")]
)
def test_a_variable_frame_rate_is_said(tmp_path, monkeypatch, name, codec):
    times = [n + 2 * (n // 7) for n in range(FRAMES)]
    how = {"options": B_FRAMES} if codec == "h264" else {"stored": "rgb24"}
    path = write(tmp_path / name, codec, times=times, **how)
    found = assert_seeks_exactly(path, range(FRAMES), monkeypatch)
    assert found.time_step.size == pytest.approx(times[-1] / 25 / (FRAMES - 1))
    assert "unevenly, 0.04 to 0.12 s apart" in found.cautions[0]


def test_times_rounded_to_milliseconds_are_even(tmp_path):
    found = uncached(write(tmp_path / "a.mkv", "h264", rate=Fraction(30000, 1001)))[0].metadata
    assert (found.time_step.size, found.cautions) == (pytest.approx(1001 / 30000), ())


def test_an_edit_list_hides_frames_at_both_ends(tmp_path, monkeypatch):
    path = write(tmp_path / "a.mp4", "libx264", options=B_FRAMES, movie_timescale="1000")
    content = bytearray(path.read_bytes())
    entry = content.rindex(b"elst") + 12
    _, start = struct.unpack_from(">2I", content, entry)
    struct.pack_into(">2I", content, entry, 30 * 40, start + 17 * 512)
    path.write_bytes(content)
    assert_seeks_exactly(path, range(17, 47), monkeypatch)


def test_a_broadcast_that_begins_between_key_frames(tmp_path, monkeypatch):
    path = write(tmp_path / "a.mts", "libx264", options=B_FRAMES)
    with av.open(str(path)) as file:
        cut = [packet.pos for packet in file.demux()][5]
    content = path.read_bytes()
    path.write_bytes(content[cut - cut % (192 if content[4] == 0x47 else 188) :])
    assert_seeks_exactly(path, range(12, FRAMES), monkeypatch)


def test_threads_a_little_out_of_order_cause_no_seek(tmp_path, monkeypatch):
    _, read = uncached(write(tmp_path / "a.mp4", "libx264", options=B_FRAMES))
    monkeypatch.setattr(decoder.Decoder, "_packets_before", None)
    order = [n ^ 3 for n in range(FRAMES)]
    with ThreadPoolExecutor(4) as pool:
        assert [number_in(each) for each in pool.map(read, order)] == order


@pytest.mark.parametrize(
    ("name", "codec", "stored", "channels", "white"),
    [
        ("a.avi", "rawvideo", "gray", 1, 255),
        ("a.avi", "ffv1", "gray16le", 1, 65535),
        ("a.mkv", "ffv1", "gray12le", 1, 4095),
        ("a.mov", "png", "gray16be", 1, 65535),
        ("a.mkv", "ffv1", "gbrp10le", 3, 1023),
        ("a.mov", "png", "rgb48be", 3, 65535),
        ("a.mov", "png", "rgba", 4, 255),
    ],
)
def test_grey_and_rgb_keep_their_values(tmp_path, name, codec, stored, channels, white):
    pixels = noise(18, 22, channels, "u2" if white > 255 else "u1") & white
    frame = av.VideoFrame.from_ndarray(pixels.squeeze(), stored)
    path = write(tmp_path / name, codec, [frame], stored=stored)
    np.testing.assert_array_equal(whole(open_image(path)), pixels, strict=True)
    layout = uncached(path)[0].format
    assert (layout.white, layout.has_alpha) == (white, channels == 4)


def test_a_grey_palette_gives_grey(tmp_path):
    palette = np.uint8([[255, n, n, n] for n in range(256)])
    pixels = [noise(16, 24, 1, seed=n) for n in range(30)]
    frames = [av.VideoFrame.from_ndarray((each[..., 0], palette), "pal8") for each in pixels]
    _, read = uncached(write(tmp_path / "a.avi", "rawvideo", frames, stored="pal8"))
    for frame in (29, 0):
        np.testing.assert_array_equal(read(frame), pixels[frame])


@pytest.mark.parametrize("bits", [8, 10])
@pytest.mark.parametrize("is_full", [False, True])
@pytest.mark.parametrize(
    ("matrix", "red", "blue"), [(1, 0.2126, 0.0722), (6, 0.299, 0.114), (9, 0.2627, 0.0593)]
)
def test_the_stated_matrix_and_range_apply(tmp_path, matrix, red, blue, is_full, bits):
    colour = np.array([0.8, 0.3, 0.1])
    luma = colour @ [red, 1 - red - blue, blue]
    chroma = (colour[[2, 0]] - luma) / (2 - 2 * np.array([blue, red]))
    levels = (
        [luma * 255, *chroma * 255 + 128] if is_full else [luma * 219 + 16, *chroma * 224 + 128]
    )
    stored, dtype = ("yuv420p", "u1") if bits == 8 else ("yuv420p10le", "<u2")
    frame = av.VideoFrame(64, 64, stored)
    for plane, level in zip(frame.planes, levels, strict=True):
        np.frombuffer(plane, dtype)[:] = round(level * 2 ** (bits - 8))

    def prepare(stream):
        for each in (frame, stream.codec_context):
            each.colorspace, each.color_range = matrix, 1 + is_full

    path = write(tmp_path / "a.mp4", "h264", [frame], stored=stored, prepare=prepare)
    found = whole(open_image(path))[32, 32] / (255 if bits == 8 else 65535)
    np.testing.assert_allclose(found, colour, atol=0.012)


@pytest.mark.parametrize(
    ("matrix", "upright"),
    [
        ((0, 1, -1, 0), lambda pixels: np.rot90(pixels, -1)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, -1), lambda pixels: np.rot90(pixels, 2)),
        ((-1, 0, 0, 1), np.fliplr),
    ],
)
def test_the_track_matrix_turns_it(tmp_path, matrix, upright):
    pixels = noise(16, 24)
    path = write(tmp_path / "a.mov", "png", [av.VideoFrame.from_ndarray(pixels)], stored="rgb24")
    content, (a, b, c, d) = bytearray(path.read_bytes()), (each << 16 for each in matrix)
    struct.pack_into(">5i", content, content.rindex(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(content)
    np.testing.assert_array_equal(whole(open_image(path)), upright(pixels))


@pytest.mark.parametrize("name", ["a.mp4", "fast.mp4", "a.mkv", "a.avi", "a.mts", "a.wmv"])
def test_a_cut_off_video_is_refused(tmp_path, capfd, name):
    flags = {"movflags": "faststart"} if name == "fast.mp4" else {}
    path = write(tmp_path / name, "mpeg4", **flags)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3 | 1])
    with pytest.raises(ImageError, match="cut off"):
        open_image(path)
    assert capfd.readouterr() == ("", "")


def test_damage_spoils_only_the_frames_that_depend_on_it(tmp_path):
    path = write(tmp_path / "a.mp4", "libx264", options=B_FRAMES | {"bf": "0"})
    with av.open(str(path)) as file:
        start, size = [(packet.pos, packet.size) for packet in file.demux()][24]
    content = bytearray(path.read_bytes())
    content[start + size // 2 : start + size] = bytes(size - size // 2)
    path.write_bytes(content)
    _, read = uncached(path)
    for frame in (24, 30):
        with pytest.raises(ImageError, match="damaged"):
            read(frame)
    assert [number_in(read(frame)) for frame in (36, 23, 59)] == [36, 23, 59]


def test_a_playlist_is_not_followed(tmp_path):
    write(tmp_path / "real.mpg", "mpeg2video")
    (tmp_path / "list.mpg").write_text("ffconcat version 1.0\nfile real.mpg\n")
    with pytest.raises(ImageError, match="not an image"):
        open_image(tmp_path / "list.mpg")


def test_sound_alone_is_not_called_damaged(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as file:
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 800), "i2"), "s16", "mono")
        sound.rate = 8000
        file.mux(file.add_stream("pcm_s16le", 8000).encode(sound))
    with pytest.raises(ImageError, match="no video, but only sound"):
        open_image(tmp_path / "a.mkv")


def test_the_decode_limit_holds(tmp_path):
    with pytest.raises(ImageError, match="raise --decode-limit"):
        ImageFile(write(tmp_path / "a.avi", "mpeg4"), Limits(decode_limit=1000))


@posix_only("the name has bytes and signs that Windows forbids")
@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="it lists open files as Linux does")
def test_the_file_is_not_kept_open(tmp_path):
    path = write(tmp_path / "a.mp4", "mpeg4").rename(tmp_path / "caf\udce9: 100%d.mp4")
    _, read = uncached(path)
    assert number_in(read(30)) == 30
    assert str(path) not in [os.path.realpath(each) for each in os.scandir("/proc/self/fd")]
