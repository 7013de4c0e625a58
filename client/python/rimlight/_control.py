"""Questions to a daemon, each on a connection of its own."""

import json
from contextlib import closing

from rimlight._connection import Connection, deadline_after
from rimlight._errors import Error
from rimlight._wire import Json


def _ask(
    connection: Connection, timeout: float | None, kind: str, *parts: bytes, **keys: str
) -> Json:
    deadline = deadline_after(timeout)
    with closing(connection):
        while (message := connection.receive(deadline))["type"] != kind:
            if message["type"] == "error":
                raise Error(message["reason"])
            if message["type"] == "opening":
                connection.send(kind, *parts, **keys)
        return message


def status(at: str | None = None, *, timeout: float | None = 5) -> Json:
    """What the daemon is doing, and what became of every frame."""
    answer: Json = json.loads(bytes(_ask(Connection(at, "serve"), timeout, "status")["parts"][0]))
    return answer
