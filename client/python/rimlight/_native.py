"""Copying and the local socket in C. They come with librimlight-engine, which is optional."""

import ctypes
import logging
import os
import socket
from ctypes import c_bool, c_char_p, c_double, c_int, c_size_t, c_void_p
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rimlight import _engine
from rimlight._wire import PACKET_BYTES

FUNCTIONS: dict[str, tuple[Any, ...]] = {  # the result's type, then the arguments' types
    "open": (c_void_p, c_int),
    "close": (None, c_void_p),
    "send": (None, c_void_p, c_char_p),
    "receive": (c_int, c_void_p, c_void_p, c_bool),
    "passed": (c_int, c_void_p),
    "socket_is_full": (c_bool, c_void_p),
    "wait": (None, c_void_p, c_double, c_bool),
    "prepare_copies": (c_bool, c_char_p),
    "copy": (None, c_void_p, c_void_p, c_size_t),
}
SMALL_COPY_BYTES = 1 << 20
SPIN_S = 0.05  # Python handles signals only between two calls


@cache
def calls() -> SimpleNamespace | None:
    """The library's functions, or None if it is missing or from another release."""
    try:
        found = {name: getattr(_engine.load(), f"rim_python1_{name}") for name in FUNCTIONS}
    except (_engine.NotInstalled, AttributeError) as error:
        if os.environ.get("RIMLIGHT_ENGINE"):
            logging.getLogger("rimlight").warning("using the slower, pure client: %s", error)
        return None
    for name, (result, *arguments) in FUNCTIONS.items():
        found[name].restype, found[name].argtypes = result, arguments
    if not found["prepare_copies"](text := _engine.ErrorText()):
        raise ValueError(text.value.decode())
    return SimpleNamespace(**found)


def copy(target: NDArray[Any], source: NDArray[Any]) -> None:
    """Fills a contiguous array from one of the same shape and type."""
    if source.nbytes > SMALL_COPY_BYTES and source.flags.c_contiguous and (native := calls()):
        native.copy(target.ctypes.data, source.ctypes.data, source.nbytes)
    else:
        np.copyto(target, source)


def copy_of(source: NDArray[Any]) -> NDArray[Any]:
    if source.nbytes <= SMALL_COPY_BYTES:
        return source.copy()
    copy(target := np.empty_like(source), source)
    return target


class NativeLink:
    """The counterpart of SocketLink that can move to a queue in shared memory."""

    has_queue = True

    def __init__(self, native: SimpleNamespace, connected: socket.socket) -> None:
        self.packet = memoryview(bytearray(PACKET_BYTES))
        self._address = ctypes.addressof(ctypes.c_char.from_buffer(self.packet))
        self._native, self._descriptor = native, connected.detach()
        self._channel = _engine.Owned(native.close)
        self._channel.pointer.value = native.open(self._descriptor)

    def close(self) -> None:
        """The channel is freed now, or else when a call on another thread has returned."""
        vars(self).pop("_channel", None)

    def fileno(self) -> int:
        return self._descriptor

    def is_full(self) -> bool:
        return bool(self._native.socket_is_full(self._channel))

    def send(self, packet: bytes) -> None:
        self._native.send(self._channel, packet)

    def receive(self, before_wait: bool) -> int:
        size: int = self._native.receive(self._channel, self._address, before_wait)
        return size

    def take_descriptor(self) -> int:
        passed = self._native.passed(self._channel)
        return os.dup(passed) if passed >= 0 else -1

    def wait(self, seconds: float, spin: bool) -> None:
        self._native.wait(self._channel, min(seconds, SPIN_S) if spin else seconds, spin)
