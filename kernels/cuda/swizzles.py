"""`.xy`, `.rg`, `.xyz` and `.rgb` for an NVRTC before 12.8, which has no anonymous structs.

Without those, no member can overlay several others. So glsl.cu offers a function that returns a
reference in place of each swizzle, and the source is rewritten to call it.
"""

import re

FIRST_WITH_ANONYMOUS_STRUCTS = (12, 8)

_NAME = r"(xy|rg|xyz|rgb)\b"
_ACCESS = re.compile(rf"((?:\.|->)\s*){_NAME}")
_PLAIN_STRUCT = re.compile(r"(\bstruct\b[\w\s]*\{[^{}]*)\}")


def with_swizzle_calls(code: str) -> str:
    """Every line keeps its number, so that an error still names the user's."""
    code = _PLAIN_STRUCT.sub(_with_accessors, _ACCESS.sub(r"\1swizzle_\2()", code))
    return f"#define SWIZZLES_ARE_CALLS\n#line 1\n{code}"


def _with_accessors(struct: re.Match[str]) -> str:
    """A user's own struct may have a field with a swizzle's name."""
    names = dict.fromkeys(re.findall(rf"\b{_NAME}(?=\s*[,;\[])", struct[1]))
    return struct[1] + "".join(f"FIELD_AS_CALL({name}) " for name in names) + "}"
