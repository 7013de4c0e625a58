"""What a variable shows, apart from the protocol that carries it."""

from collections.abc import Callable
from enum import IntEnum
from typing import Literal, NamedTuple

Kind = Literal["d", "L", "s"]  # p4p's codes for a double, a 64-bit unsigned integer and a string
Write = Callable[[float | str], None]  # raises rimlight.Error with the reason for a refusal

MINOR, INVALID = 1, 3
EPICS_EPOCH_NS = 631_152_000 * 10**9  # the start of 1990, as a Unix time


class Cause(IntEnum):
    """The alarm status of EPICS."""

    NONE = 0
    READ = 1
    COMM = 9
    TIMEOUT = 10
    UDF = 17
    DISABLE = 18


class Alarm(NamedTuple):
    cause: Cause
    message: str
    severity: int = INVALID


NO_ALARM = Alarm(Cause.NONE, "", 0)


class Reading(NamedTuple):
    value: float | str
    time_ns: int
    alarm: Alarm = NO_ALARM
    frame: int = 0
    unit: str = ""
