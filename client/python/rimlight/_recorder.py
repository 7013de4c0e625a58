"""Records a scan to HDF5, through the program rimlight-recorder."""

import importlib.util
import json
import logging
import operator
import os
import re
import select
import shutil
import subprocess
import time
import weakref
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from rimlight._connection import deadline_after
from rimlight._engine import Invalid, NotInstalled
from rimlight._errors import Error, Timeout
from rimlight._wire import Json, to_json

PROGRAM = "rimlight-recorder"
POLL_MAX_S = 3600  # poll takes no infinite or very long timeout


@dataclass(frozen=True)
class Point:
    """What one point of a scan has recorded. The dictionaries have a key for each topic."""

    path: Path
    """The file that has the point's last results."""
    results: dict[str, int]
    lost: dict[str, int]
    complete: bool
    """False if a frame was lost, if the connection broke, or if a topic gave no result."""


def _find_program() -> str:
    folders = [os.environ.get("PATH", "")]
    if library := os.environ.get("RIMLIGHT_ENGINE"):
        folders.insert(0, str(Path(library).parent.parent / "bin"))
    elif (wheel := importlib.util.find_spec("rimlight_engine")) and wheel.origin:
        folders.insert(0, str(Path(wheel.origin).parent))
    if found := shutil.which(PROGRAM, path=os.pathsep.join(folders)):
        return found
    raise NotInstalled(
        f"cannot find {PROGRAM}, which writes recordings; install the wheel of rimlight-engine or "
        "the Debian package rimlight, or put the folder build/bin on PATH"
    )


def _raise_failure(answer: Json) -> None:
    """The program names the flags of `rimlight recv`, where Python has arguments."""
    if message := answer.get("error"):
        message = re.sub(r"(?<![\w-])--(append|force)\b", r"\1=True", message)
        message = re.sub(r"(?<![\w-])--split\b", "split=", message)
        raise (Invalid if answer["invalid"] else Error)(message)


def _end_process(process: "subprocess.Popen[bytes]", owner: int) -> bytes:
    """A forked child may share the pipe, so closing it is not enough to end the program."""
    if os.getpid() != owner:
        return b""
    process.terminate()
    return process.communicate()[0]


class Recorder:
    """Records topics into one NeXus file, a point at a time. Only one thread may use it."""

    def __init__(
        self,
        topics: str | Iterable[str],
        path: "str | os.PathLike[str]",
        *,
        at: str | None = None,
        append: bool = False,
        force: bool = False,
        compress: Literal["bslz4", "deflate"] | None = None,
        split: int | str | None = None,
        mode: Literal["all", "skip"] = "all",
    ) -> None:
        topics = [topics] if isinstance(topics, str) else list(topics)
        if not topics:
            raise ValueError("there is no topic to record; name at least one")
        if mode not in ("all", "skip"):
            raise ValueError(f'a recorder has the mode "all" or "skip", not {mode!r}')
        values = {"output": os.path.abspath(path), "at": at, "compress": compress, "split": split}
        flags = {"append": append, "force": force, "skip": mode == "skip"}
        command = [_find_program()]
        command += [f"--{name}={value}" for name, value in values.items() if value is not None]
        command += [f"--{name}" for name, is_set in flags.items() if is_set]
        # In a session of its own, the program does not get the terminal's Ctrl-C.
        self._process = subprocess.Popen(
            [*command, "--", *topics],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._end = weakref.finalize(self, _end_process, self._process, os.getpid())
        self._unanswered = 0  # how many lines the program still owes for the current point
        self._unread = b""
        try:
            _raise_failure(self._receive())
        except BaseException:
            self._end()
            raise

    def __enter__(self) -> "Recorder":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def take(self, count: int, point: Any = None, *, timeout: float | None = None) -> Point:
        """Records `count` results of the first topic, and those of the others from the same time.

        Only frames that arrive after this call are used. `point` is stored with each result.
        """
        self.begin(count, point)
        return self.wait(timeout)

    def begin(self, count: int | None, point: Any = None) -> None:
        """Starts a point and returns, so that you can trigger the camera. Then call `wait`.

        With a count of None, the point lasts until `stop` is called.
        """
        if self._unanswered:
            raise Error("a point is being recorded; call wait or stop first")
        if count is not None and not 1 <= operator.index(count) < 1 << 63:
            raise ValueError(f"the count must be at least 1, not {count}")
        self._send(b"%d %s\n" % (count or 0, to_json({} if point is None else point)))
        self._unanswered = 2
        try:
            answer = self._receive()
        except KeyboardInterrupt:
            self._end_point()
            raise
        _raise_failure(answer)

    def wait(self, timeout: float | None = None) -> Point:
        """Returns once the point can be read from the file.

        A timeout or Ctrl-C ends the point, and the file keeps the results that came until then.
        """
        self._check_point()
        try:
            answer = self._receive(timeout)
        except KeyboardInterrupt:
            self._end_point()
            raise
        except TimeoutError:
            topic, results = next(iter(self.stop().results.items()))
            raise Timeout(
                f"timed out after {results} results of {topic}, which the file keeps; "
                "check that the camera is sending"
            ) from None
        return self._outcome(answer)

    def stop(self) -> Point:
        """Ends the point with the frames that have arrived by now."""
        self._check_point()
        return self._outcome(self._end_point())

    def close(self) -> None:
        """Ends the current point, if there is one, and completes the file."""
        self._unanswered = 0
        for line in (self._unread + (self._end() or b"")).splitlines():
            self._unread = b""
            _raise_failure(json.loads(line))

    def _check_point(self) -> None:
        if not self._unanswered:
            raise Error("no point is being recorded; call begin first")

    def _end_point(self) -> Json:
        with suppress(Error):  # the answer says why the program has ended
            self._send(b"\n")
        answer: Json = {}
        while self._unanswered:
            answer = self._receive()
        return answer

    def _outcome(self, answer: Json) -> Point:
        if answer["closed"]:
            self._end()
        _raise_failure(answer)
        lost = answer["lost"]
        complete = not answer["uncertain"] and not any(lost.values())
        if not complete:
            logging.getLogger("rimlight").warning("a point of the scan has lost frames: %s", lost)
        if silent := [topic for topic, results in answer["results"].items() if not results]:
            logging.getLogger("rimlight").warning("a point of the scan has no result of %s", silent)
        return Point(Path(answer["path"]), answer["results"], lost, complete and not silent)

    def _send(self, line: bytes) -> None:
        if not self._end.alive or not self._process.stdin:
            raise Error("the recorder is closed")
        try:
            self._process.stdin.write(line)
        except BrokenPipeError:
            raise Error(f"{PROGRAM} has ended unexpectedly; make a new Recorder") from None

    def _receive(self, timeout: float | None = None) -> Json:
        assert self._process.stdout
        deadline, waiting = deadline_after(timeout), select.poll()
        waiting.register(self._process.stdout, select.POLLIN)
        while b"\n" not in self._unread:
            while not waiting.poll(1000 * min(max(deadline - time.monotonic(), 0), POLL_MAX_S)):
                if time.monotonic() >= deadline:
                    raise TimeoutError
            if not (more := self._process.stdout.read(1 << 16)):
                self._unanswered = 0
                raise Error(f"{PROGRAM} has ended unexpectedly; see its messages on stderr")
            self._unread += more
        line, _, self._unread = self._unread.partition(b"\n")
        answer = dict(json.loads(os.fsdecode(line), strict=False))
        self._unanswered = 0 if "error" in answer else max(self._unanswered - 1, 0)
        return answer
