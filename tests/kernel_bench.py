"""Runs chains on the device without a daemon, through the program in tests/driver."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from harness import BIN, DEVICE, SANITIZER_REPORT, TESTS, TIMEOUT, environment

STAGES = TESTS.parent / "config" / "stages"


class Refused(Exception):
    pass


@dataclass
class Run:
    image: np.ndarray
    header: dict
    facts: dict

    @property
    def table(self) -> dict:
        """A table's columns, by name."""
        return dict(zip(self.header["columns"], self.image.T, strict=True))


class KernelBench:
    """Runs the driver, under the command `prefix` if given. It reads calibrations from `state`."""

    def __init__(self, prefix=(), device=DEVICE, stages=STAGES, env=None):
        self._folder = tempfile.TemporaryDirectory(prefix="rimlight-")
        self.state = Path(self._folder.name)
        with open(self.state / "log", "wb") as log:
            self._process = subprocess.Popen(
                [*prefix, BIN / "driver", device, stages, self.state],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment(**(env or {})),
            )
        self.kind, self.preferred_schedule, self.name = self._line().decode().strip().split(" ", 2)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate(timeout=TIMEOUT)
        log = self.log
        self._folder.cleanup()
        assert self._process.returncode == 0 and not SANITIZER_REPORT.search(log), log

    @property
    def fuses(self):
        """False on a device that gets only the direct schedule, in which each step is a pass."""
        return self.preferred_schedule != "direct"

    @property
    def log(self):
        return (self.state / "log").read_text(errors="replace")

    def _line(self):
        line = self._process.stdout.readline()
        assert line, f"the driver program ended with {self._process.wait()}:\n{self.log}"
        return line

    def _ask(self, chain, image, header, request) -> dict:
        header = {"shape": image.shape, "dtype": image.dtype.str, **(header or {})}
        header = {key: value for key, value in header.items() if value is not None}
        lines = [{"chain": chain, "bytes": image.nbytes, **request}, header]
        text = "".join(json.dumps(line) + "\n" for line in lines)
        self._process.stdin.write(text.encode() + image.tobytes())
        self._process.stdin.flush()
        facts = json.loads(self._line())
        if "error" in facts:
            raise Refused(facts["error"])
        return facts

    def gpu_sources(self, chain, image, schedule) -> list:
        """The schedule and the source of each kernel that a GPU would get."""
        return self._ask(chain, image, None, {"sources": 1, "schedule": schedule})["sources"]

    def run(self, chain, image, header=None, **request) -> Run:
        """`header` adds keys to the frame's header. tests/driver/main.c defines `request`."""
        facts = self._ask(chain, image, header, request)
        header = json.loads(self._line())
        result = np.empty(header["shape"], header["dtype"])
        self._process.stdout.readinto(result.reshape(-1).view(np.uint8))
        return Run(result, header, facts)
