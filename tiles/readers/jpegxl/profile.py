"""A JPEG XL's ICC profile, from the libjxl that imagecodecs has loaded but does not ask for it."""

import ctypes
from ctypes import byref, c_size_t, c_void_p
from importlib import import_module

_COLOUR_ENCODING, _OF_DECODED_SAMPLES = 0x100, 1


def profile_of(content: bytes) -> bytes | None:
    """None if it is damaged, or if libjxl is linked in such a way that it cannot be called."""
    library = ctypes.CDLL(import_module("imagecodecs._jpegxl").__file__)
    if not hasattr(library, "JxlDecoderGetColorAsICCProfile"):
        return None
    library.JxlDecoderCreate.restype = c_void_p
    decoder, size = c_void_p(library.JxlDecoderCreate(None)), c_size_t()
    try:
        library.JxlDecoderSubscribeEvents(decoder, _COLOUR_ENCODING)
        library.JxlDecoderSetInput(decoder, content, c_size_t(len(content)))
        if library.JxlDecoderProcessInput(decoder) != _COLOUR_ENCODING:
            return None
        if library.JxlDecoderGetICCProfileSize(decoder, _OF_DECODED_SAMPLES, byref(size)):
            return None
        profile = ctypes.create_string_buffer(size.value)
        failed = library.JxlDecoderGetColorAsICCProfile(decoder, _OF_DECODED_SAMPLES, profile, size)
        return None if failed else profile.raw
    finally:
        library.JxlDecoderDestroy(decoder)
