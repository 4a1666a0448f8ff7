"""Video, through FFmpeg's libraries in av. Each video stream is a series."""

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.readers.candidate import Candidate
from tileloupe.tiles.readers.raw import FileBytes
from tileloupe.tiles.readers.size_limits import refuse_decoding
from tileloupe.tiles.readers.video.containers import container_of, opened, refuse_cut_off
from tileloupe.tiles.series import Contents


def read(candidate: Candidate) -> Contents | None:
    """None for a file that has only a video's ending."""
    if not (container := container_of(candidate.start)):
        return None
    from tileloupe.tiles.readers.video.decoder import Decoder
    from tileloupe.tiles.readers.video.index import FrameIndex
    from tileloupe.tiles.readers.video.series import series_of

    file, series, decoders = FileBytes(candidate.path), [], []
    refuse_cut_off(file, container, candidate.start)
    for number in _streams_to_read(file, container, candidate.decode_limit):
        with opened(file, container) as source:
            stream = source.streams.video[number]
            index = FrameIndex(stream, container)
            if not index.are_times_known:
                with opened(file, container) as again:
                    index.learn_order(again.streams.video[number])
            if index.packets:
                decoders.append(Decoder(file, container, number, index))
                series.append(series_of(stream, container, index, decoders[-1]))
    if not series:
        raise ImageError("it has no frame that can be decoded")

    def close() -> None:
        for decoder in decoders:
            decoder.close()

    return Contents("video", series, close)


def _streams_to_read(file: FileBytes, container: str, decode_limit: int) -> list[int]:
    with opened(file, container) as source:
        codecs = {
            number: stream.codec_context
            for number, stream in enumerate(source.streams.video)
            if not stream.disposition & stream.disposition.attached_pic
        }
        if not codecs:
            raise ImageError("it holds no video, but only sound or other data")
        if not any(codecs.values()):
            raise ImageError("it is video in a coding that FFmpeg does not read; convert it")
        for codec in filter(None, codecs.values()):
            refuse_decoding(codec.width * codec.height, decode_limit)
        return [number for number, codec in codecs.items() if codec]
