"""Finds librimlight-engine, and declares its functions and types for ctypes."""

import ctypes
import importlib.util
import os
import re
import shutil
from collections.abc import Callable, Iterator
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from typing import Any

from rimlight._errors import Error

SONAME = "librimlight-engine.so.0"
PENDING_MAX = 4  # RIM_CHAIN_PENDING_MAX
RIM_INVALID = 2


class Invalid(Error, ValueError):
    """The chain's text, a file that it names, or the frame is wrong."""


class NotInstalled(Error, ImportError):
    """librimlight-engine could not be loaded."""


class Options(ctypes.Structure):
    _fields_ = (
        ("device", c_char_p),
        ("state", c_char_p),
        ("stages", c_char_p),
        ("reserved", c_uint64 * 4),
    )


class FrameLayout(ctypes.Structure):
    """rim_frame"""

    _fields_ = (
        ("width", c_uint32),
        ("height", c_uint32),
        ("channels", c_uint32),
        ("stride", c_uint32),
        ("dtype", c_char_p),
        ("format", c_char_p),
        ("meta", c_char_p),
        ("time_ns", c_uint64),
        ("number", c_uint64),
        ("has_number", c_bool),
        ("size", c_size_t),
        ("reserved", c_uint64 * 4),
    )


class Result(ctypes.Structure):
    """The start of rim_result."""

    _fields_ = (
        ("frame", FrameLayout),
        ("pixels", c_void_p),
        ("size", c_size_t),
        ("received_ns", c_uint64),
        ("seq", c_uint64),
        ("lost_before", c_uint64),
        ("revision", c_uint64),
        ("chain", c_char_p),
        ("restarted", c_bool),
        ("columns", POINTER(c_char_p)),
        ("unit", c_char_p),
    )


ErrorText = ctypes.c_char * 1024
FUNCTIONS: dict[str, tuple[Any, ...]] = {  # the result's type, then the arguments' types
    "open": (c_int, c_char_p, POINTER(Options), POINTER(c_void_p), c_char_p),
    "close": (None, c_void_p),
    "device": (c_char_p, c_void_p),
    "text": (c_char_p, c_void_p),
    "submit": (c_int, c_void_p, POINTER(FrameLayout), c_void_p, c_size_t, c_char_p),
    "collect": (c_int, c_void_p, POINTER(c_void_p), c_char_p),
    "pending": (c_size_t, c_void_p),
    "result_release": (None, c_void_p),
    "result_header": (c_char_p, c_void_p),
    "set": (c_int, c_void_p, c_char_p, c_char_p),
    "reset": (c_int, c_void_p, c_char_p),
}


class Owned:
    """A pointer for the library to fill in, which is released when this object is collected."""

    def __init__(self, release: Callable[[c_void_p], None]) -> None:
        self.pointer = self._as_parameter_ = c_void_p()  # ctypes passes the object as this
        self.release = partial(release, self.pointer)

    # Python discards a KeyboardInterrupt that is raised inside a __del__ method. This form runs no
    # Python code, so no Ctrl-C is lost in it.
    __del__ = property(attrgetter("release"))


def _places() -> Iterator[str]:
    """Where the library may be, in the order of preference."""
    if named := os.environ.get("RIMLIGHT_ENGINE"):
        yield named
        return
    if (wheel := importlib.util.find_spec("rimlight_engine")) and wheel.origin:
        yield str(Path(wheel.origin).with_name("librimlight-engine.so"))
    if daemon := shutil.which("rimlightd"):
        yield from map(str, Path(daemon).resolve().parents[1].glob(f"lib*/{SONAME}"))
    yield SONAME


@cache
def load() -> ctypes.CDLL:
    failures = []
    for place in _places():
        try:
            library = ctypes.CDLL(place)
        except OSError as failure:
            failures.append(str(failure))
            continue
        for name, (result, *arguments) in FUNCTIONS.items():
            function = getattr(library, f"rim_chain_{name}")
            function.restype, function.argtypes = result, arguments
        return library
    if "libOpenCL" in failures[0]:
        cure = "install OpenCL and a driver, such as ocl-icd-libopencl1 and pocl-opencl-icd"
    else:
        cure = (
            "install the distribution rimlight-engine with pip, from its wheel or from "
            "'git+URL#subdirectory=packaging/rimlight-engine', or the Debian package "
            "librimlight-engine0; for a source build, set RIMLIGHT_ENGINE to the library's file"
        )
    raise NotInstalled(f"cannot load the engine, which runs chains ({failures[0]}); {cure}")


def error_of(code: int, text: "ctypes.Array[ctypes.c_char]") -> Error:
    """The library names the daemon's flags, such as --state, where Python has arguments."""
    message = re.sub(r"--(device|state|stages)\b", r"\1=", text.value.decode(errors="replace"))
    return Invalid(message) if code == RIM_INVALID else Error(message)
