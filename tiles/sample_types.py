"""The names of the sample types, apart from NumPy, which would double the time of `--help`."""

SAMPLE_TYPES = (
    *("uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64"),
    *("float16", "float32", "float64"),
)
