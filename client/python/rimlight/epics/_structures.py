"""A result as an NTNDArray or as an NTTable."""

import time
from functools import cache
from typing import Any

import numpy as np
from p4p.nt import NTNDArray, NTTable

from rimlight._frame import Frame
from rimlight._wire import Json
from rimlight.epics._ntndarray import BAYER, BAYER_FORMATS, MONO, PIXEL_TYPES, RGB1
from rimlight.epics._pv_access import PvAccessVariable, alarm_fields, low_32_bits, time_fields
from rimlight.epics._reading import MINOR, NO_ALARM, Alarm, Cause

# The same as in column_unit of proto/value/table.c, which gives the units in HDF5 files.
LENGTH_COLUMNS = {
    *("x", "y", "max_x", "max_y", "sigma_x", "sigma_y", "d_major", "d_minor", "d_x", "d_y"),
    *("position", "left", "top", "width", "height", "distance", "gap"),
}
HAS_NAN = Alarm(Cause.UDF, "some values of the table do not exist", MINOR)
IMAGE_TYPE = NTNDArray.buildType()
NO_PIXELS = {
    "value": ("ubyteValue", np.empty(0, "uint8")),
    "dimension": [{"size": 0}, {"size": 0}],
    "compressedSize": 0,
    "uncompressedSize": 0,
    "attribute": [{"name": "ColorMode", "value": ("i", MONO)}],
}
UNION_MEMBERS = {dtype: f"{name}Value" for name, dtype in PIXEL_TYPES.values()}


def unit_of(column: str, header: Json) -> str:
    if column in LENGTH_COLUMNS:
        return str(header.get("unit", "px"))
    return "deg" if column == "angle" else ""


@cache
def _table_type(*columns: str) -> Any:
    extra = [("units", "as"), ("frame", "L"), ("truncated", "L")]
    return NTTable.buildType([(column, "ad") for column in columns], extra)


def _heading_fields(header: Json) -> Json:
    columns = header["columns"]
    return {"labels": columns, "units": [unit_of(column, header) for column in columns]}


def _table_fields(frame: Frame) -> Json:
    columns = frame.header["columns"]
    return {
        **_heading_fields(frame.header),
        "value": dict(zip(columns, np.ascontiguousarray(frame.array.T, float), strict=True)),
        "frame": frame.frame,
        "truncated": frame.header.get("truncated", 0),
    }


def _valid_text(text: str) -> str:
    """JSON can hold half of a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def _meta_attributes(meta: object) -> Json:
    attributes: Json = {}
    for name, value in meta.items() if isinstance(meta, dict) else ():
        if isinstance(value, int) and -(2**63) <= value < 2**64:
            attributes[_valid_text(name)] = "l" if value < 2**63 else "L", int(value)
        elif isinstance(value, float | str):
            attributes[_valid_text(name)] = _valid_text(value) if isinstance(value, str) else value
    return attributes


def _image_fields(frame: Frame) -> Json:
    image, mosaic = frame.array, frame.header.get("format", "")[: len("BayerRG")]
    attributes = _meta_attributes(frame.meta)
    attributes["FrameNumber"] = "L", frame.frame
    attributes["ColorMode"] = "i", RGB1 if image.ndim == 3 else MONO
    if mosaic in BAYER_FORMATS:
        attributes["ColorMode"] = "i", BAYER
        attributes["BayerPattern"] = "i", BAYER_FORMATS.index(mosaic)
    return {
        "value": (UNION_MEMBERS[image.dtype.name], image.reshape(-1)),
        "compressedSize": image.nbytes,
        "uncompressedSize": image.nbytes,
        "uniqueId": low_32_bits(frame.frame),
        "dataTimeStamp": time_fields(frame.time_ns, frame.frame),
        "dimension": [{"size": n, "fullSize": n, "binning": 1} for n in reversed(image.shape)],
        "attribute": [{"name": name, "value": value} for name, value in attributes.items()],
    }


class Structure:
    """The variable that has a topic's whole image, or its whole table."""

    def __init__(self, variable: PvAccessVariable) -> None:
        self._variable, self._alarm = variable, NO_ALARM
        self._type, self._frame = IMAGE_TYPE, 0

    def post_empty(self, header: Json, alarm: Alarm) -> None:
        """Shows a table without rows if `header` has columns, or else an image without pixels."""
        self._alarm, fields = alarm, dict(NO_PIXELS)
        if "columns" in header:
            self._type, fields = _table_type(*header["columns"]), _heading_fields(header)
        self._post(fields, time.time_ns())

    def post(self, frame: Frame, alarm: Alarm) -> None:
        """p4p copies the array."""
        self._frame, self._alarm = frame.frame, alarm
        if "columns" in frame.header:
            self._type, fields = _table_type(*frame.header["columns"]), _table_fields(frame)
            if alarm == NO_ALARM and np.isnan(frame.array).any():
                self._alarm = HAS_NAN
        else:
            fields = _image_fields(frame)
        self._post(fields, frame.time_ns)

    def set_alarm(self, alarm: Alarm) -> None:
        if alarm != self._alarm:
            self._alarm = alarm
            self._post({}, time.time_ns())

    def _post(self, fields: Json, time_ns: int) -> None:
        fields["alarm"] = alarm_fields(self._alarm)
        fields["timeStamp"] = time_fields(time_ns, self._frame)
        self._variable.post(self._type, fields)
