"""Runs chains inside this process, through librimlight-engine."""

import json
import operator
import os
import threading
import weakref
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rimlight import _engine
from rimlight._engine import Invalid
from rimlight._errors import Error
from rimlight._frame import structured_array

Folder = str | os.PathLike[str] | None

TYPES = ("u1", "u2", "i2", "u4", "i4", "f4")
CONVERSIONS = {"b": "uint8", "i": "int32", "u": "uint32"}  # by numpy's kind; else float32
RUN_CHAINS_MAX = 8


class _Job(_engine.Owned):
    """A submitted frame, and then its result. The result's array keeps it alive."""

    done = False
    error: Error | None = None

    def header(self) -> dict[str, Any]:
        return dict(json.loads(_engine.load().rim_chain_result_header(self.pointer)))

    def array(self) -> NDArray[Any]:
        result = _engine.Result.from_address(self.pointer.value or 0)
        frame = result.frame
        self.__array_interface__ = {
            "version": 3,
            "shape": (frame.height, frame.width, frame.channels)[: 2 + (frame.channels > 1)],
            "typestr": np.dtype(frame.dtype).str,
            "data": (result.pixels, False),
        }
        if not result.columns:
            return np.asarray(self)
        names = [name.decode() for name in result.columns[: frame.width]]
        return structured_array(np.asarray(self), names)


def _c_text(name: str, text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise Invalid(f"{name} has a NUL character; remove it")
    return encoded


@lru_cache(64)
def _layout(
    shape: tuple[int, ...], dtype: np.dtype[Any], format: str, stride: int
) -> _engine.FrameLayout:
    if dtype.kind in "OSU":
        raise Invalid("the frame is not an array of numbers; if it is in a file, read that first")
    if dtype.str[1:] not in TYPES:
        raise Invalid(
            f"{dtype} is not supported; convert the frame to uint8, uint16, int16, uint32, int32 "
            f"or float32, as in image.astype(numpy.{CONVERSIONS.get(dtype.kind, 'float32')})"
        )
    if len(shape) not in (2, 3) or (len(shape) == 3 and not 1 <= shape[2] <= 4):
        raise Invalid(
            f"the shape is {shape}; give (height, width) or (height, width, channels), "
            "and pass a stack of frames to Chain.map"
        )
    if not all(0 <= operator.index(number) < 1 << 32 for number in (*shape, stride)):
        raise Invalid(f"the shape {shape} or the stride {stride} is negative or too large")
    return _engine.FrameLayout(
        height=shape[0],
        width=shape[1],
        channels=shape[2] if len(shape) == 3 else 0,
        stride=stride,
        dtype=None if format and dtype.itemsize == 1 else dtype.str.encode(),
        format=_c_text("format", format),
    )


class Chain:
    """A chain of stages that runs in this process, with the same results as in the daemon.

    `device`, `state` (the folder of calibrations) and `stages` (the folder of your own stages) have
    the meaning of the daemon's flags. The first frame of each pixel format compiles the kernels.
    """

    def __init__(
        self,
        text: str,
        device: str | int | None = None,
        state: Folder = None,
        stages: Folder = None,
    ) -> None:
        self._library = _engine.load()
        self._lock = threading.Lock()
        self._error = _engine.ErrorText()
        self._pending: deque[_Job] = deque()  # the library's pending frames, the oldest first
        self._in_step = True  # false if Ctrl-C may have left `_pending` different from those
        self._last: _Job | None = None
        self._handle = _engine.Owned(self._library.rim_chain_close)
        options = _engine.Options(
            None if device is None else _c_text("device", str(device)),
            None if state is None else _c_text("state", os.path.abspath(state)),
            None if stages is None else _c_text("stages", stages),
        )
        self._check(
            self._library.rim_chain_open(
                _c_text("the chain", text), options, self._handle.pointer, self._error
            )
        )
        _chains.add(self)

    def __call__(
        self,
        image: ArrayLike,
        *,
        format: str | None = None,
        shape: Sequence[int] | None = None,
        stride: int = 0,
    ) -> NDArray[Any] | None:
        """Returns the result for one frame, or None if the chain gives none for it.

        A table is a structured array. `format` is a GenICam name. For packed or padded rows the
        image holds bytes, and `shape` and `stride` describe the pixels.
        """
        return self._result_of(self._submit(image, format, shape, stride))

    def map(
        self,
        images: Iterable[ArrayLike],
        *,
        format: str | None = None,
        shape: Sequence[int] | None = None,
        stride: int = 0,
    ) -> Iterator[NDArray[Any]]:
        """Yields the results of a stack or any other iterable of frames, in order.

        It takes up to three frames ahead, so that transfers overlap the work on the device. If a
        frame or the iterable raises an exception, the results of the earlier frames come first.
        """
        jobs: deque[_Job] = deque()
        remaining, ended = iter(images), False
        failure: Exception | None = None
        while jobs or not ended:
            if ended or len(jobs) == _engine.PENDING_MAX:
                if (result := self._result_of(jobs.popleft())) is not None:
                    yield result
                continue
            try:
                jobs.append(self._submit(next(remaining), format, shape, stride))
            except StopIteration:
                ended = True
            except Exception as error:
                ended, failure = True, error
        if failure:
            raise failure

    @property
    def header(self) -> dict[str, Any]:
        """All that is known of the last result. It is empty before the first."""
        with self._lock:
            return self._last.header() if self._last else {}

    @property
    def text(self) -> str:
        """The chain with all its changes, as the daemon takes it."""
        with self._lock:
            return os.fsdecode(self._library.rim_chain_text(self._handle.pointer))

    @property
    def device(self) -> str:
        """The name of the device."""
        return os.fsdecode(self._library.rim_chain_device(self._handle.pointer))

    def set(self, text: str) -> None:
        """Changes options, as in "canny.high=99%", or replaces the whole chain."""
        with self._lock:
            change = _c_text("the change", text)
            self._check(self._library.rim_chain_set(self._handle.pointer, change, self._error))

    def reset(self) -> None:
        """Forgets whatever the chain has kept from earlier frames."""
        with self._lock:
            while self._pending:  # so that a `map` that is under way loses no result
                self._collect_oldest()
            self._check(self._library.rim_chain_reset(self._handle.pointer, self._error))
            self._last = None

    def __repr__(self) -> str:
        return f"rimlight.Chain({self.text!r})"

    def _check(self, code: int) -> None:
        if code:
            raise _engine.error_of(code, self._error)

    def _submit(
        self, image: ArrayLike, format: str | None, shape: Sequence[int] | None, stride: int
    ) -> _Job:
        array = np.frombuffer(image, np.uint8) if isinstance(image, bytes) else np.asarray(image)
        sides = array.shape if shape is None else tuple(shape)
        layout = _layout(sides, array.dtype, format or "", stride)
        array = np.ascontiguousarray(array)
        job = _Job(self._library.rim_chain_result_release)
        with self._lock:
            while len(self._pending) == _engine.PENDING_MAX or not self._in_step:
                self._collect_oldest()
            self._in_step = False
            code = self._library.rim_chain_submit(
                self._handle.pointer, layout, array.ctypes.data, array.nbytes, self._error
            )
            if not code:
                self._pending.append(job)
            self._in_step = True
            self._check(code)
        return job

    def _collect_oldest(self) -> None:
        """Gives the oldest pending job its result or its error. Call it with the lock held."""
        if not self._in_step:
            self._drop_pending()
            return
        self._in_step = False
        job = self._pending[0]
        if code := self._library.rim_chain_collect(self._handle.pointer, job.pointer, self._error):
            job.error = _engine.error_of(code, self._error)
        job.done = True
        self._pending.popleft()
        self._in_step = True

    def _drop_pending(self) -> None:
        """After an interruption it is not certain which result is whose, so none is given out."""
        while self._library.rim_chain_pending(self._handle.pointer):
            dropped = _Job(self._library.rim_chain_result_release)
            self._library.rim_chain_collect(self._handle.pointer, dropped.pointer, None)
        for job in self._pending:
            job.error = Error("the chain was interrupted during this frame; run the frame again")
            job.done = True
        self._pending.clear()
        self._in_step = True

    def _result_of(self, job: _Job) -> NDArray[Any] | None:
        with self._lock:
            while not job.done:
                self._collect_oldest()
            if job.error:
                raise job.error
            if not job.pointer:
                return None
            self._last = job
            return job.array()


_chains: weakref.WeakSet[Chain] = weakref.WeakSet()
_run_chains = threading.local()


def _unlock_chains() -> None:
    """Another thread may have held a lock at the fork. The child is to get an error, not hang."""
    for chain in _chains:
        chain._lock = threading.Lock()


os.register_at_fork(after_in_child=_unlock_chains)


def run(
    text: str,
    image: ArrayLike,
    *,
    device: str | int | None = None,
    state: Folder = None,
    stages: Folder = None,
    format: str | None = None,
    shape: Sequence[int] | None = None,
    stride: int = 0,
) -> NDArray[Any] | None:
    """Returns the result of a chain for one frame. The arguments are those of Chain and its call.

    Each thread keeps its most recent chains for later calls. A chain with `state` or `stages` is
    not kept, so that every call sees the files as they are then.
    """
    if not isinstance(text, str):
        raise TypeError('the chain comes first, as in rimlight.run("median", image)')
    if state is None and stages is None:
        if not hasattr(_run_chains, "get"):
            _run_chains.get = lru_cache(RUN_CHAINS_MAX)(Chain)
        chain: Chain = _run_chains.get(text, device)
    else:
        chain = Chain(text, device, state, stages)
    try:
        return chain(image, format=format, shape=shape, stride=stride)
    finally:
        chain.reset()
