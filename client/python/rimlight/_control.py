"""Queries and changes. Each request uses its own connection."""

import json
from collections.abc import Iterable
from contextlib import closing
from typing import Literal

from rimlight._connection import Connection, deadline_after
from rimlight._errors import Disconnected, Error
from rimlight._wire import Json

_QUERIES = ("status", "stages", "config", "history")


def _ask(
    at: str | None, timeout: float | None, kind: str, /, *parts: bytes, **keys: object
) -> Json:
    connection = Connection(at, "serve" if kind in _QUERIES else "read")
    deadline = deadline_after(timeout)
    with closing(connection):
        while (message := connection.receive(deadline))["type"] != kind:
            if message["type"] == "error":
                raise Error(message["reason"])
            if message["type"] == "bye" and kind not in _QUERIES:
                raise Disconnected("the daemon disconnected before it answered; see its log")
            if message["type"] == "connected":
                connection.send(kind, *parts, **keys)
        return message


def _ask_for_text(at: str | None, timeout: float | None, kind: str, /, **keys: object) -> str:
    return bytes(_ask(at, timeout, kind, **keys)["parts"][0]).decode()


def _send_chain(at: str | None, timeout: float | None, kind: str, text: str, **keys: object) -> int:
    if len(text.encode()) > 64 << 10:
        raise ValueError("the chain exceeds the limit of 64 KiB")
    return int(_ask(at, timeout, kind, text.encode(), **keys)["revision"])


def status(at: str | None = None, *, timeout: float | None = 5) -> Json:
    """The daemon's state, and its counts of frames and losses."""
    return dict(json.loads(_ask_for_text(at, timeout, "status")))


def stages(at: str | None = None, *, timeout: float | None = 5) -> list[Json]:
    """The stages that the daemon has, with their options."""
    return list(json.loads(_ask_for_text(at, timeout, "stages")))


def config(at: str | None = None, *, timeout: float | None = 5) -> str:
    """The current settings, as a settings file."""
    return _ask_for_text(at, timeout, "config")


def history(at: str | None = None, output: str | None = None, *, timeout: float | None = 5) -> Json:
    """The revisions of an output, or of all outputs, since the daemon started.

    They are in the list "revisions", oldest first, each with its chain and the hashes of its files.
    """
    return dict(json.loads(_ask_for_text(at, timeout, "history", name=output)))


def set(at: str | None, output: str, text: str, *, timeout: float | None = 120) -> int:
    """Gives an output a new chain, or changes options with words such as "canny.high=99%".

    Returns the revision. Frames sent from now on have that one, or a later one.
    """
    return _send_chain(at, timeout, "set", text, name=output)


def add(
    at: str | None,
    output: str,
    chain: str,
    streams: str | Iterable[str] | None = None,
    *,
    timeout: float | None = 120,
) -> int:
    """Adds an output for one stream, for several, or by default for all. Returns its revision."""
    names = [streams] if isinstance(streams, str) else list(streams or ())
    return _send_chain(at, timeout, "add", chain, name=output, streams=names)


def remove(at: str | None, output: str, *, timeout: float | None = 120) -> None:
    """Removes an output. Its subscribers get its last results, and then an Error that says why."""
    _ask(at, timeout, "remove", name=output)


def reset(
    at: str | None, output: str, stream: str | None = None, *, timeout: float | None = 120
) -> str:
    """Makes the output's stages forget the earlier frames of a stream, or of all streams.

    Returns a one-line report.
    """
    return _ask_for_text(at, timeout, "reset", name=output, stream=stream)


def reload(at: str | None = None, *, timeout: float | None = 120) -> str:
    """Makes the daemon read its settings again.

    Returns a report, with a line for each live change that was undone.
    """
    return _ask_for_text(at, timeout, "reload")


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
    return _ask_for_text(
        at, timeout, "calibrate", stream=stream, name=name, frames=frames, kind=kind
    )
