"""The numbers of the TIFF tags that are both read and written."""

MAX_SAMPLE_VALUE = 281
GDAL_NOTES = 42112
GDAL_NODATA = 42113
