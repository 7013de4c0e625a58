"""Sends frames to rimlightd and receives its results, or runs a chain without a daemon."""

from rimlight._chain import Chain, run
from rimlight._control import (
    add,
    calibrate,
    config,
    history,
    reload,
    remove,
    reset,
    set,
    stages,
    status,
)
from rimlight._errors import CutOff, Disconnected, Error, Rejected, Timeout
from rimlight._frame import Frame
from rimlight._producer import Ack, Producer
from rimlight._recorder import Point, Recorder
from rimlight._subscriber import Subscriber

__version__ = "0.2.0"
__all__ = [
    "Ack",
    "Chain",
    "CutOff",
    "Disconnected",
    "Error",
    "Frame",
    "Point",
    "Producer",
    "Recorder",
    "Rejected",
    "Subscriber",
    "Timeout",
    "add",
    "calibrate",
    "config",
    "history",
    "reload",
    "remove",
    "reset",
    "run",
    "set",
    "stages",
    "status",
]
