"""Runs rimlight-epics, and reads its variables as EPICS clients do."""

import os
import queue
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import rimlight
from caproto import CaprotoTimeoutError
from caproto.sync import client as ca_client
from harness import TIMEOUT, wait_until
from loopback import confine_epics
from p4p.client.thread import Context

confine_epics()

PROGRAMS = Path(sys.executable).parent
MINOR, INVALID = 1, 3
COMM, STALE, UDF, DISABLE = 9, 10, 17, 18
TIME_NS = 1_772_438_404_118_000_123


class Bridge:
    """Leaving its `with` block sends SIGTERM, and requires exit status 0 and no traceback."""

    def __init__(self, daemon, *arguments):
        self._log = tempfile.NamedTemporaryFile("w+", prefix="rimlight-epics-")  # noqa: SIM115
        address = getattr(daemon, "serve", daemon)
        command = [PROGRAMS / "rimlight-epics", "--at", address]
        command += ["--stale", "inf", "--late", "inf", *arguments]
        self.process = subprocess.Popen(command, stderr=self._log)
        self._expected_exit = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            wait_until(lambda: self.log)  # by then it handles signals
            self.stop()
        finally:
            self.process.kill()
            self.process.wait()
            print(self.log, end="")
            self._log.close()

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        assert self.process.wait(TIMEOUT) == self._expected_exit and "Traceback" not in self.log

    def kill(self):
        self._expected_exit = -signal.SIGKILL
        self.stop(signal.SIGKILL)

    def resident_bytes(self):
        pages = Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")


class PvaClient:
    """Its names leave out the default prefix."""

    def __init__(self, prefix="rimlight:"):
        self.context, self._prefix, self._monitors = Context("pva", nt=False), prefix, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for monitor in self._monitors:
            monitor.close()
        self.context.close()

    def get(self, name):
        def attempt():
            try:
                return self.context.get(self._prefix + name, timeout=0.2)
            except TimeoutError:
                self.context.disconnect(self._prefix + name)  # or it searches ever more seldom

        return wait_until(attempt, lambda value: value is not None)

    def put(self, name, value):
        self.get(name)
        self.context.put(self._prefix + name, value, timeout=TIMEOUT)

    def wait(self, name, holds):
        return wait_until(lambda: self.get(name), holds)

    def wait_for_value(self, name, value):
        return self.wait(name, lambda seen: seen.value == value and not seen.alarm.severity)

    def wait_for_alarm(self, name, words):
        return self.wait(
            name, lambda seen: seen.alarm.severity == INVALID and words in seen.alarm.message
        )

    def wait_for_result(self, name):
        return self.wait(name, lambda seen: seen.alarm.severity != INVALID)

    def wait_for_subscription(self, topic):
        self.wait(f"{topic}:Status", lambda seen: "result" in seen.value)

    def monitor(self, name, queue_size=1000):
        """Returns a function that gives the next update after the present value."""
        self.get(name)
        updates = queue.Queue()
        request = f"record[queueSize={queue_size}]field()"
        self._monitors.append(self.context.monitor(self._prefix + name, updates.put, request))
        updates.get(timeout=TIMEOUT)
        return lambda: updates.get(timeout=TIMEOUT)


def ca_get(name, data_type="time"):
    def attempt():
        with suppress(CaprotoTimeoutError):
            return ca_client.read(f"rimlight:{name}", data_type=data_type, repeater=False)

    return wait_until(attempt, lambda response: response is not None)


def ca_wait(name, holds):
    return wait_until(lambda: ca_get(name), holds)


def ca_wait_for_alarm(name, status):
    return ca_wait(name, lambda r: (r.metadata.severity, r.metadata.status) == (INVALID, status))


def ca_put(name, value, **keys):
    ca_get(name)
    ca_client.write(f"rimlight:{name}", value, notify=True, timeout=TIMEOUT, repeater=False, **keys)


def send(daemon, image, stream="cam1", **keys):
    with rimlight.Producer(daemon.serve, stream) as producer:
        producer.send(image, **keys)


def dots(*places, value=100, shape=(16, 24)):
    """An image with one bright pixel at each (x, y)."""
    image = np.zeros(shape, "uint16")
    for x, y in places:
        image[y, x] = value
    return image


def gaussian_beam(x=60, y=50):
    rows, columns = np.indices((100, 128))
    beam = 2000 * np.exp(-((columns - x) ** 2) / 72 - (rows - y) ** 2 / 32)
    return (beam + np.random.default_rng(0).normal(100, 5, beam.shape)).astype("uint16")


def time_ns(stamp):
    return stamp.secondsPastEpoch * 10**9 + stamp.nanoseconds


def endpoints(folder):
    """Keys for `start`, with which a second daemon has the address of the first."""
    return {"serve": f"ipc://{folder}/serve"}
