"""Streams frames from a producer through the daemon to a subscriber, and checks the results."""

import json
import os
import sys
from pathlib import Path

import numpy as np
from harness import BIN, finish, running
from workloads import MAIN

ROUNDS = 3
ENGINE = BIN.parent / "lib" / "librimlight-engine.so.0"
os.environ.setdefault("RIMLIGHT_ENGINE", str(ENGINE))
C, PYTHON = ["traffic"], [sys.executable, Path(__file__).with_name("traffic.py")]


def traffic(
    daemon, image, count, kind, program=C, fps=0, how="stamp", others=0, mode="all", env=None
):
    """Returns the subscriber's report, and leaves its last result in the daemon's folder."""
    source, last = daemon.folder / "source", daemon.folder / "last"
    image.tofile(source)
    env = daemon.at | (env or {})
    daemon.wait_for_subscribers(others)
    with running(*program, "read", mode, count, 0, kind, last, env=env) as reader:
        daemon.wait_for_subscribers(others + 1)
        size = *image.shape[::-1], image.dtype
        with running(*program, "send", *size, count, fps, how, source, env=env) as sender:
            finish(sender)
        report = json.loads(finish(reader)[0])
    assert (report["read"], report["wrong"], report["lost"]) == (count, 0, 0), report
    return report


def times_of(daemon):
    """After `traffic`: the Unix nanoseconds of each frame's commit, arrival and reading."""
    return np.fromfile(daemon.folder / "last.times", np.int64).reshape(-1, 3).T


def stream(daemon, image, count, program=C, table=None, **options):
    """Returns the subscriber's report. Checks every frame's stamp and the whole last result.

    For a chain that gives a table, `table` is a function that gives the expected one.
    """
    report = traffic(daemon, image, count, "table" if table else "edges", program, **options)
    stamped = image.copy()
    stamped[:4, :2], stamped[:4, 2:4] = (count - 1) % 61, 0
    expected = (table or MAIN.expected)(stamped)
    np.testing.assert_array_equal(
        np.fromfile(daemon.folder / "last", expected.dtype), expected.ravel()
    )
    return report
