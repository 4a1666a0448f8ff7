"""The code points of ITU-T H.273, by which AVIF and video say what their colours mean."""

ORDINARY_PRIMARIES = 0, 1, 2, 5, 6, 7  # Unstated, sRGB's, and standard television's.
HDR_TRANSFERS = 16, 18  # PQ and HLG.
LINEAR_TRANSFER = 8


def colour_chunks(primaries: int, transfer: int) -> tuple[tuple[bytes, bytes], ...]:
    """`Metadata.png_chunks` for full-range RGB. Colours that are close to sRGB's need none."""
    if primaries in ORDINARY_PRIMARIES and transfer not in HDR_TRANSFERS:
        return ()
    return ((b"cICP", bytes([primaries, transfer, 0, 1])),)
