"""Queries and changes. Each request uses its own connection."""

import json
from contextlib import closing
from typing import Literal

from rimlight._connection import Connection, deadline_after
from rimlight._errors import Disconnected, Error
from rimlight._wire import Json


def _ask(
    connection: Connection, timeout: float | None, kind: str, /, *parts: bytes, **keys: str | int
) -> Json:
    deadline = deadline_after(timeout)
    with closing(connection):
        while (message := connection.receive(deadline))["type"] != kind:
            if message["type"] == "error":
                raise Error(message["reason"])
            if message["type"] == "bye" and kind in ("set", "calibrate"):
                raise Disconnected("the daemon disconnected before it answered; see its log")
            if message["type"] == "connected":
                connection.send(kind, *parts, **keys)
        return message


def _query(at: str | None, timeout: float | None, kind: str) -> str:
    return bytes(_ask(Connection(at, "serve"), timeout, kind)["parts"][0]).decode()


def status(at: str | None = None, *, timeout: float | None = 5) -> Json:
    """The daemon's state, and its counts of frames and losses."""
    return dict(json.loads(_query(at, timeout, "status")))


def stages(at: str | None = None, *, timeout: float | None = 5) -> list[Json]:
    """The stages that the daemon has, with their options."""
    return list(json.loads(_query(at, timeout, "stages")))


def config(at: str | None = None, *, timeout: float | None = 5) -> str:
    """The current settings, as a settings file."""
    return _query(at, timeout, "config")


def set(at: str | None, output: str, text: str, *, timeout: float | None = 120) -> int:
    """Gives an output a new chain, or changes options with words such as "canny.high=99%".

    Returns the revision. Frames sent from now on have that one, or a later one.
    """
    if len(text.encode()) > 64 << 10:
        raise ValueError("the chain exceeds the limit of 64 KiB")
    return int(_ask(Connection(at, "read"), timeout, "set", text.encode(), name=output)["revision"])


def calibrate(
    at: str | None,
    stream: str,
    name: str,
    frames: int = 32,
    *,
    kind: Literal["dark", "flat", "any"] = "any",
    timeout: float | None = None,
) -> str:
    """Averages the stream's next frames into the calibration `name`. Returns a one-line report.

    With kind="flat", the daemon refuses an image that is saturated or has no light.
    """
    answer = _ask(
        Connection(at, "read"),
        timeout,
        "calibrate",
        stream=stream,
        name=name,
        frames=frames,
        kind=kind,
    )
    return bytes(answer["parts"][0]).decode()
