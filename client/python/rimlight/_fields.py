"""The fields of a result's record. The test program python_fields prints this file from the
list in proto/wire/fields.c, so do not edit it.

Each row has the key, the layout, the offset from Record.fields, the flag that must be set, and the
bytes that must not all be zero.
"""

from struct import Struct

FIELDS: list[tuple[str, Struct, int, int, slice | None]] = [
    ("received_ns", Struct("<1Q"), 0, 0, None),
    ("origin", Struct("<2i"), 36, 0, slice(32, 36)),
    ("binning", Struct("<1i"), 32, 0, slice(32, 36)),
    ("packed_width", Struct("<1i"), 44, 0, slice(44, 48)),
    ("thresholds", Struct("<2d"), 48, 4, None),
    ("level", Struct("<1d"), 64, 8, None),
    ("truncated", Struct("<1Q"), 72, 0, slice(72, 80)),
    ("frames", Struct("<1Q"), 80, 0, slice(80, 88)),
    ("first_frame", Struct("<1Q"), 88, 0, slice(80, 88)),
    ("mapping", Struct("<6d"), 96, 16, None),
    ("seq", Struct("<1Q"), 8, 0, None),
    ("missing", Struct("<1Q"), 16, 0, None),
    ("revision", Struct("<1Q"), 24, 0, None),
]
