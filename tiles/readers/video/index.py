"""Which packet holds each frame of a video, and from where it can be decoded."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import av
from av.video.stream import VideoStream

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.readers.video.containers import AVI, MATROSKA, MP4, TRANSPORT_STREAM

Packet = Any
_VP8_IS_SHOWN = 0x10
_LONGEST_EMPTY_MPEG4_PACKET = 19
_INTERLACED_ORDERS = 2, 3, 4, 5


class Mark(NamedTuple):
    """What a packet is recognised by after a seek."""

    stamp: int | None
    size: int

    @classmethod
    def of(cls, packet: Packet, container: str) -> "Mark":
        return cls(packet.dts if container in (MP4, AVI) else packet.pts, packet.size)


class _Entry(NamedTuple):
    mark: Mark
    time: int | None
    is_key: bool
    is_hidden: bool


def packets_of(stream: VideoStream) -> Iterator[Packet]:
    """From wherever its container stands. A packet's number is its place among these."""
    container: Any = stream.container
    return (packet for packet in container.demux(stream) if packet.size)


class FrameIndex:
    """Made from the packets, since a stated frame count or rate may be missing or wrong."""

    def __init__(self, stream: VideoStream, container: str) -> None:
        """It moves the stream's container."""
        entries = _listed(stream, container) or [
            _entry(packet, stream, container) for packet in packets_of(stream)
        ]
        self._marks = [each.mark for each in entries]
        self._times = {n: each.time for n, each in enumerate(entries) if each.time is not None}
        self.are_times_known = _can_trust_times(entries, stream, container)
        shown = [n for n, each in enumerate(entries) if not each.is_hidden]
        self.packets = sorted(shown, key=self._times.__getitem__) if self.are_times_known else []
        """The number of each frame's packet."""
        counts = Counter(self._marks)
        self._keys = [
            n
            for n, (mark, _, is_key, _) in enumerate(entries)
            if is_key and mark.stamp is not None and counts[mark] == 1
        ]
        self.key_numbers = {self._marks[key]: key for key in self._keys}

    def learn_order(self, stream: VideoStream) -> None:
        """Decode a stream from its start, where only that tells its frames and their order."""
        codec, found = stream.codec_context, list[Any]()
        codec.thread_type = "AUTO"
        for number, packet in enumerate(packets_of(stream)):
            packet.pts = number
            try:
                found += (frame.pts for frame in codec.decode(packet))
            except av.FFmpegError as error:
                if found:  # Those before the first key frame are no frames.
                    raise ImageError(f"it is damaged near frame {len(found)}") from error
        found += (frame.pts for frame in codec.decode(None))
        self.packets = list(dict.fromkeys(found))
        self._times = {packet: frame for frame, packet in enumerate(self.packets)}

    def keys_for(self, frame: int) -> Iterator[int]:
        """The packets from which a frame can be decoded, nearest first, and 0 last."""
        packet = self.packets[frame]
        for at in reversed(range(bisect_right(self._keys, packet))):
            key = self._keys[at]
            # A frame that is stored after a key frame but shown before it needs earlier ones too.
            if key and key in self._times and self._times[key] <= self._times[packet]:
                yield key
        yield 0

    def stamp_of(self, packet: int) -> int:
        return self._marks[packet].stamp or 0

    def gaps(self) -> list[int]:
        """From each frame to the next, in the stream's time base."""
        times = [self._times[packet] for packet in self.packets] if self.are_times_known else []
        return [later - earlier for earlier, later in pairwise(times)]


def _listed(stream: VideoStream, container: str) -> list[_Entry]:
    """The container's own list, where each packet is a picture. Such files are the largest."""
    listed = stream.index_entries
    is_complete = container in (MP4, AVI) and len(listed) == stream.frames
    if not (is_complete and stream.codec_context.codec.intra_only):
        return []
    return [
        _Entry(Mark(each.timestamp, each.size), each.timestamp, True, each.is_discard)
        for each in listed
        if each.size
    ]


def _entry(packet: Packet, stream: VideoStream, container: str) -> _Entry:
    is_hidden = packet.is_discard  # It lies outside the edit list.
    if stream.codec_context.name == "vp8":
        is_hidden |= not memoryview(packet)[0] & _VP8_IS_SHOWN
    time = packet.dts if container == AVI else packet.pts
    return _Entry(Mark.of(packet, container), time, packet.is_keyframe, is_hidden)


def _can_trust_times(entries: list[_Entry], stream: VideoStream, container: str) -> bool:
    """Whether each packet gives one frame, and their times give the order."""
    codec = stream.codec_context
    times = [each.time for each in entries if each.time is not None and not each.is_hidden]
    if not times or any(each.time is None for each in entries) or len(set(times)) < len(times):
        return False
    # It may have been cut from a longer one, and begin with frames that cannot be decoded.
    if not entries[0].is_key or min(times) < (entries[0].time or 0):
        return False
    if codec.name == "mpeg4" and any(e.mark.size <= _LONGEST_EMPTY_MPEG4_PACKET for e in entries):
        return False
    if container == TRANSPORT_STREAM:  # Each field may have a packet, and its clock may restart.
        key_times = [each.time or 0 for each in entries if each.is_key]
        return codec.field_order not in _INTERLACED_ORDERS and key_times == sorted(key_times)
    return container in (MP4, MATROSKA) or not codec.has_b_frames
