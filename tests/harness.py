"""Runs rimlightd for a test or a benchmark, and talks to it with nothing but pyzmq.

RIMLIGHT_BIN is the folder of the programs, RIMLIGHT_DEVICE the daemon's --device, and
RIMLIGHT_FRAMES a folder of real camera files.
"""

import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import zmq

TESTS = Path(__file__).resolve().parent
BIN = Path(os.environ.get("RIMLIGHT_BIN", TESTS.parent / "build" / "bin")).resolve()
DEVICE = os.environ.get("RIMLIGHT_DEVICE", "auto")
FRAMES = Path(os.environ["RIMLIGHT_FRAMES"]) if os.environ.get("RIMLIGHT_FRAMES") else None

SPIN = os.environ.get("RIMLIGHT_SPIN") == "1"  # the daemons then spin, as the clients do

TIMEOUT = int(os.environ.get("RIMLIGHT_TIMEOUT", 60))  # seconds; only a failing test waits so long
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|runtime error:")


def environment(**extra: str) -> dict[str, str]:
    # GCC 12's LeakSanitizer crashes when a thread-local block happens to lie 16 bytes into a page.
    leaks = f"suppressions={TESTS / 'lsan.supp'}:print_suppressions=0:intercept_tls_get_addr=0"
    races = f"suppressions={TESTS / 'tsan.supp'}"
    return {"LSAN_OPTIONS": leaks, "TSAN_OPTIONS": races, **os.environ, **extra}


def run(program: str, *arguments, prefix=(), env: dict[str, str] | None = None, **options):
    """Runs one of our programs until it exits. Returns its CompletedProcess, with text output."""
    done = subprocess.run(
        [*prefix, BIN / program, *map(str, arguments)],
        env=environment(**(env or {})),
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        **options,
    )
    assert not SANITIZER_REPORT.search(done.stderr), done.stderr
    return done


@contextmanager
def running(program, *arguments, prefix=(), env: dict[str, str] | None = None, **options):
    """Starts one of our programs, and kills it if it is still running when the block ends."""
    command = [*prefix, BIN / program, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment(**(env or {})), **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process: subprocess.Popen, status=0) -> tuple[str, str]:
    """Waits for the process to exit, checks its status, and returns its stdout and stderr."""
    out, err = process.communicate(timeout=TIMEOUT)
    assert process.returncode == status and not SANITIZER_REPORT.search(err), err
    return out, err


def noise(shape, dtype="uint16", seed=0) -> np.ndarray:
    return np.random.default_rng(seed).integers(0, np.iinfo(dtype).max, shape, dtype, True)


def frame_parts(image: np.ndarray, **keys) -> list:
    header = {"shape": image.shape, "dtype": str(image.dtype), **keys}
    return [json.dumps(header).encode(), np.ascontiguousarray(image)]


def wait_until(look: Callable, holds: Callable = bool):
    """Polls `look` until `holds` accepts its value, and returns it. For state without an event."""
    deadline = time.monotonic() + TIMEOUT
    while not holds(seen := look()):
        assert time.monotonic() < deadline, f"still waiting, and seeing {seen}"
        time.sleep(0.005)
    return seen


@dataclass
class Result:
    header: dict
    image: np.ndarray
    topic: str = ""

    @classmethod
    def parse(cls, header, pixels, topic=b"") -> "Result":
        keys = json.loads(bytes(header))
        image = np.frombuffer(pixels, keys["dtype"]).reshape(keys["shape"])
        return cls(keys, image, bytes(topic).decode())


class Pusher:
    """A producer on a plain PUSH socket."""

    def __init__(self, push: zmq.Socket):
        self.socket = push

    def send(self, image: np.ndarray, **keys) -> None:
        self.socket.send_multipart(frame_parts(image, **keys))


class Subscriber:
    """A subscriber on a plain SUB socket."""

    def __init__(self, sub: zmq.Socket):
        self.socket = sub

    def receive(self) -> Result:
        topic, header, pixels = self.socket.recv_multipart(copy=False)
        return Result.parse(header, pixels, topic)


class Client:
    """A client of the serve endpoint."""

    def __init__(self, dealer: zmq.Socket):
        self.socket = dealer
        self.unread: list[dict] = []

    def send(self, kind: str, *parts, **keys) -> None:
        message = json.dumps({"rimlight": 1, "type": kind, **keys}).encode()
        self.socket.send_multipart([message, *parts])

    def expect(self, kind: str) -> dict:
        """Returns the oldest message of this type, with its "parts". Others go to `unread`."""
        for index, message in enumerate(self.unread):
            if message["type"] == kind:
                return self.unread.pop(index)
        deadline = time.monotonic() + TIMEOUT
        while True:
            first, *parts = self.socket.recv_multipart()
            message = {**json.loads(first), "parts": parts}
            if message["type"] == kind:
                return message
            self.unread.append(message)
            assert time.monotonic() < deadline, f"no {kind}, but {self.unread[-1]['type']}"

    def hello(self) -> dict:
        self.send("hello")
        return self.expect("welcome")

    def process(self, image: np.ndarray, **keys) -> dict:
        """Sends a frame, and returns its ack."""
        self.send("frame", *frame_parts(image, **keys))
        return self.expect("ack")

    def subscribe(self, topic="default", mode="all", credit=8) -> "Client":
        self.send("subscribe", topic=topic, mode=mode, credit=credit)
        self.expect("subscribed")
        return self

    def receive(self, credit=1) -> Result:
        result = Result.parse(*self.expect("result")["parts"])
        if credit:
            self.send("credit", credit=credit)
        return result

    def status(self) -> dict:
        self.send("status")
        return json.loads(self.expect("status")["parts"][0])


class Silence(AssertionError):
    """An expected notice never came. The arguments are the exit status, or None, and the log."""


class Daemon:
    """Starts rimlightd and waits until it is ready. By default it uses temporary ipc endpoints.

    Leaving its `with` block stops it, and requires exit status 0 and no sanitizer report.
    """

    def __init__(
        self,
        *flags,
        env=None,
        prefix=(),
        device=DEVICE,
        quiet=False,
        program="rimlightd",
        **endpoints: str,
    ):
        self._quiet = quiet
        self._folder = tempfile.TemporaryDirectory(prefix="rimlight-")
        self.folder = Path(self._folder.name)
        self.ingest = endpoints.get("ingest", f"ipc://{self.folder}/ingest")
        self.publish = endpoints.get("publish", f"ipc://{self.folder}/publish")
        self.serve = endpoints.get("serve", f"ipc://{self.folder}/serve")
        self.at = {"RIMLIGHT_AT": self.serve}
        self.expected_exit = 0
        self._context = zmq.Context()
        self._sockets: list[zmq.Socket] = []
        self._notices = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._notices.bind(str(self.folder / "notify"))
        self.notices: list[str] = []  # read at once, or the socket would fill and block the daemon
        self._reader = threading.Thread(target=self._read_notices, daemon=True)
        self._reader.start()
        command = [*prefix, BIN / program, "--device", device, "--serve", self.serve]
        command += ["--local", self.folder / "local"]
        command += ["--spin", "yes"] if SPIN and "--spin" not in flags else []
        command += ["--ingest", self.ingest, "--publish", self.publish, *map(str, flags)]
        with open(self.folder / "log", "wb") as log:
            self.process = subprocess.Popen(
                command,
                env=environment(NOTIFY_SOCKET=str(self.folder / "notify"), **(env or {})),
                stderr=log,
            )
        try:
            self.wait_for_notice("READY=1")
        except BaseException:
            self._clean_up()
            raise
        self._control = self.client()

    def _read_notices(self) -> None:
        while lines := self._notices.recv(4096):
            self.notices += lines.decode().splitlines()

    def __enter__(self) -> "Daemon":
        return self

    def __exit__(self, *_) -> None:
        try:
            self.stop()
        finally:
            self._clean_up()

    def _clean_up(self) -> None:
        self.process.kill()
        self.process.wait()
        print("" if self._quiet else self.log, end="")  # pytest shows it if the test fails
        self._context.destroy(linger=0)
        self._notices.sendto(b"", str(self.folder / "notify"))
        self._reader.join()
        self._notices.close()
        self._folder.cleanup()

    @property
    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def wait_for_notice(self, line: str) -> None:
        """Waits for a line that the daemon sends through sd_notify."""
        deadline = time.monotonic() + TIMEOUT
        while time.monotonic() < deadline:
            ended = self.process.poll() is not None
            if line in self.notices:
                del self.notices[: self.notices.index(line) + 1]
                return
            if ended:
                break
            self._reader.join(0.005)
        raise Silence(self.process.poll(), f"rimlightd never said {line}:\n{self.log}")

    def stop(self, how=signal.SIGTERM) -> None:
        """Stops the daemon, if it still runs, and checks how it ended. Sockets stay open."""
        self.process.send_signal(how)
        assert self.process.wait(TIMEOUT) == self.expected_exit, self.log
        assert not SANITIZER_REPORT.search(self.log), self.log

    def kill(self) -> None:
        """Ends the daemon as a crash would."""
        self.expected_exit = -signal.SIGKILL
        self.stop(signal.SIGKILL)

    def connect(self, kind: int, address: str, **options) -> zmq.Socket:
        """A socket that times out instead of hanging, and is closed with the daemon."""
        connection = self._context.socket(kind)
        self._sockets.append(connection)
        timeouts = {"rcvtimeo": TIMEOUT * 1000, "sndtimeo": TIMEOUT * 1000, "linger": 0}
        for name, value in (timeouts | options).items():
            setattr(connection, name, value)
        connection.connect(address)
        return connection

    def pusher(self, address=None, **options) -> Pusher:
        return Pusher(self.connect(zmq.PUSH, address or self.ingest, **options))

    def subscriber(self, prefix="", address=None, **options) -> Subscriber:
        """Returns once the daemon has the subscription."""
        before = self.status()["publish"]["subscriptions"]
        sub = self.connect(zmq.SUB, address or self.publish, **options)
        sub.subscribe(prefix)

        def has_arrived(status):
            sub.poll(0)  # after a refused connection, libzmq subscribes again only within a call
            return status["publish"]["subscriptions"] > before

        self.wait_for(has_arrived)
        return Subscriber(sub)

    def client(self, **options) -> Client:
        return Client(self.connect(zmq.DEALER, self.serve, **options))

    def status(self) -> dict:
        status = self._control.status()
        frames = status["frames"]
        assert 2 * frames["received"] == sum(frames.values()), f"frames do not add up: {frames}"
        return status

    def wait_for(self, holds: Callable[[dict], bool]) -> dict:
        """Polls the status, and returns the first for which `holds` is true."""
        return wait_until(self.status, holds)

    def settle(self, received: int) -> dict:
        """Waits until this many frames have arrived and all are finished. Returns the status."""
        return self.wait_for(
            lambda s: s["frames"]["received"] >= received and not s["frames"]["in_flight"]
        )

    def wait_for_subscribers(self, count: int) -> None:
        self.wait_for(lambda status: status["clients"]["subscribers"] == count)

    def resident_bytes(self) -> int:
        pages = Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")

    def peak_bytes(self) -> int:
        """The daemon's peak resident memory, or the current one if the kernel reports no peak."""
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())
        return max(self.resident_bytes(), 1024 * int(peak[1]) if peak else 0)

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
