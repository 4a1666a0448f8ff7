"""Decoding the frames of a video in any order."""

from collections.abc import Generator, Iterator
from itertools import chain, islice
from threading import Lock

import av
from av.video.frame import VideoFrame

from tileloupe.tiles.background import core_count
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.limits import MIB
from tileloupe.tiles.readers.raw import FileBytes
from tileloupe.tiles.readers.video.containers import opened
from tileloupe.tiles.readers.video.index import FrameIndex, Mark, Packet, packets_of

_KEPT_BYTES, _FEWEST_KEPT, _MOST_KEPT = 128 * MIB, 4, 64
_LEAST_REACH = 8
_KEYS_TRIED = 2


class Decoder:
    """One stream's decoder, which goes on from its last frame wherever that saves work.

    It keeps the latest frames that it has passed, for the threads that come for them a little late.
    """

    def __init__(self, file: FileBytes, container: str, stream: int, index: FrameIndex) -> None:
        self._file, self._kind, self._index = file, container, index
        self._container = opened(file, container)
        self._stream = self._container.streams.video[stream]
        self._stream_number, self._is_at_start = stream, True
        # It outlives its container, with what only the first packet tells it, such as a palette.
        self._codec = self._stream.codec_context
        self._codec.thread_type = "AUTO"
        self._frame_of = {packet: frame for frame, packet in enumerate(index.packets)}
        self._run: Generator[tuple[int, VideoFrame | None]] | None = None
        self._latest = -1
        self._kept: dict[int, VideoFrame | None] = {}
        self._lock = Lock()

    def frame(self, number: int) -> VideoFrame:
        """Any thread may call it, and then has the frame to itself."""
        with self._lock:
            frame = self.peek(number)
            del self._kept[number]
            return frame

    def peek(self, number: int) -> VideoFrame:
        """The same, but it stays kept, so only one thread may use the decoder meanwhile."""
        try:
            if number not in self._kept:
                self._find(number)
        except BaseException:
            self._stop()
            raise
        if (frame := self._kept.get(number)) is None:
            raise ImageError("it is damaged or cut off: this frame cannot be decoded")
        return frame

    def close(self) -> None:
        with self._lock:
            self._stop()
            self._kept.clear()

    def _stop(self) -> None:
        if self._run:
            self._run.close()
        self._run = None

    def _find(self, number: int) -> None:
        # After some key frames, a decoder needs a while before it gives anything.
        keys = list(islice(self._index.keys_for(number), _KEYS_TRIED))
        if self._run and self._latest < number:
            is_near = number - self._latest <= max(core_count(), _LEAST_REACH)
            is_past_key = keys[0] <= self._index.packets[self._latest]
            if (is_near or is_past_key) and self._advance(number):
                return
        for key in keys:
            self._stop()
            self._run = self._frames_from(key)
            if self._advance(number):
                return
        self._stop()

    def _advance(self, number: int) -> bool:
        """Whether the run had that frame."""
        try:
            for reached, frame in self._run or ():
                self._latest = reached
                self._keep(reached, frame)
                if reached >= number:
                    break
        except av.FFmpegError:  # The damage may lie before this frame's key frame.
            return False
        return number in self._kept

    def _keep(self, number: int, frame: VideoFrame | None) -> None:
        self._kept.pop(number, None)
        self._kept[number] = frame
        size = sum(plane.buffer_size for plane in frame.planes) if frame else 1
        while len(self._kept) > min(max(_KEPT_BYTES // size, _FEWEST_KEPT), _MOST_KEPT):
            del self._kept[next(iter(self._kept))]

    def _frames_from(self, key: int) -> Generator[tuple[int, VideoFrame | None]]:
        """Each with its number. None stands for one that is damaged, or built on a damaged one."""
        first, is_damaged = self._frame_of.get(key, 0) if key else 0, False
        for packet in chain(self._numbered(key), [None]):
            for frame in self._codec.decode(packet):
                is_damaged = frame.is_corrupt or (is_damaged and not frame.key_frame)
                number = self._frame_of.get(-1 if frame.pts is None else frame.pts, -1)
                if number >= first:
                    yield number, None if is_damaged else frame

    def _numbered(self, key: int) -> Iterator[Packet]:
        """The decoder passes a packet's time on to its frame, so that is where the number goes."""
        first, packets = self._packets_before(key)
        self._codec.flush_buffers()
        for number, packet in enumerate(packets, first):
            if number >= key:
                packet.pts = number
                yield packet

    def _packets_before(self, key: int) -> tuple[int, Iterator[Packet]]:
        """Packets from no later than a key frame, and the number of the first."""
        was_at_start, self._is_at_start = self._is_at_start, False
        if was_at_start and not key:
            return 0, packets_of(self._stream)
        # In a container with no index, a seek may land late.
        seconds = round(1 / (self._stream.time_base or 1))
        for early in (0, seconds, 20 * seconds):
            try:
                self._container.seek(self._index.stamp_of(key) - early, stream=self._stream)
            except av.FFmpegError:
                continue
            packets = packets_of(self._stream)
            for packet in packets:
                number = self._index.key_numbers.get(Mark.of(packet, self._kind))
                if number is not None and number <= key:
                    return number, chain([packet], packets)
                if number is not None:
                    break
        self._container = opened(self._file, self._kind)
        self._stream = self._container.streams.video[self._stream_number]
        return 0, packets_of(self._stream)
