"""The C and the Python client behind one interface, so that each test runs through both.

Each call returns plain JSON values, or raises Failure. Timeouts are in milliseconds.
"""

import json
import select
import subprocess
from contextlib import contextmanager

import numpy as np
import rimlight
from harness import TIMEOUT, finish, running

WAIT_MS = 1000 * TIMEOUT


class Failure(Exception):
    """Its text is "KIND: message", where KIND is the name of a rim_code in lower case."""


class PythonCalls:
    """Does with the Python client what tests/driver/client_calls.c does with librimlight."""

    KINDS = (
        (rimlight.Disconnected, "disconnected"),
        (rimlight.Timeout, "timeout"),
        (rimlight.CutOff, "cut_off"),
        (rimlight.Error, "failed"),
        (ValueError, "invalid"),
    )

    def __init__(self, at):
        self.at, self.handles = at, {}

    def __call__(self, name, *arguments):
        try:
            return getattr(self, name)(*arguments)
        except (rimlight.Error, ValueError) as error:
            kind = next(kind for base, kind in self.KINDS if isinstance(error, base))
            raise Failure(f"{kind}: {error}") from error

    def produce(self, stream, timeout):
        self.close_handle("producer")
        self.handles["producer"] = rimlight.Producer(
            self.at, stream, timeout=timeout / 1000, on_ack=lambda ack: None
        )

    def subscribe(self, topic, mode, timeout):
        self.close_handle("subscriber")
        self.handles["subscriber"] = rimlight.Subscriber(
            self.at, topic, mode, timeout=timeout / 1000
        )

    def close_handle(self, name):
        if name in self.handles:
            self.handles.pop(name).close()

    def send(self, data, keys):
        array = np.frombuffer(bytes.fromhex(data), keys.get("dtype", "uint8"))
        self.handles["producer"].send(array, **{k: v for k, v in keys.items() if k != "dtype"})

    def flush(self, timeout):
        self.handles["producer"].flush(timeout / 1000)

    def producer(self):
        producer = self.handles["producer"]
        names = "max_frame", "slots", "warning"
        return producer.counts | {name: getattr(producer, name) for name in names}

    def read(self, timeout):
        subscriber = self.handles["subscriber"]
        frame = subscriber.read(timeout / 1000)
        names = "frame time_ns meta seq revision lost_before restarted chain header"
        table = frame.table
        columns = () if table is None else table.dtype.names
        first_row = {name: table[name][0] for name in columns if len(table)}
        np.testing.assert_equal(frame.values, first_row)
        return {name: getattr(frame, name) for name in names.split()} | {
            **{
                key: frame.header[key]
                for key in ("unit", "level", "truncated")
                if key in frame.header
            },
            "mapping": frame.header.get("mapping", [1, 0, 0, 0, 1, 0]),
            "table": {name: table[name].tolist() for name in columns},
            "data": frame.array.tobytes().hex(),
            "height": frame.array.shape[0],
            "width": frame.array.shape[1],
            "dtype": frame.array.dtype.name,
            "is_local": subscriber.is_local,
        }

    def behind(self):
        return list(self.handles["subscriber"].behind(TIMEOUT))

    def wait(self, name, timeout):
        ready = select.select([self.handles[name]], [], [], timeout / 1000)[0]
        return [self.handles[name].fileno(), len(ready)]

    def query(self, name):
        return getattr(rimlight, name)(self.at, timeout=TIMEOUT)

    def set(self, output, text):
        return rimlight.set(self.at, output, text)

    def add(self, output, chain, streams):
        return rimlight.add(self.at, output, chain, streams)

    def remove(self, output):
        return rimlight.remove(self.at, output)

    def reset(self, output, stream):
        return rimlight.reset(self.at, output, stream)

    def reload(self):
        return rimlight.reload(self.at)

    def history(self, output):
        return rimlight.history(self.at, output, timeout=TIMEOUT)

    def calibrate(self, stream, name, frames, kind):
        return rimlight.calibrate(self.at, stream, name, frames, kind=kind, timeout=TIMEOUT)


@contextmanager
def python_client(at):
    calls = PythonCalls(at)
    try:
        yield calls
    finally:
        calls.close_handle("producer")
        calls.close_handle("subscriber")


@contextmanager
def c_client(at):
    with running("client_calls", env={"RIMLIGHT_AT": at}, stdin=subprocess.PIPE) as process:

        def call(*words):
            print(json.dumps(words), file=process.stdin, flush=True)
            answer = json.loads(process.stdout.readline() or finish(process))
            if "error" in answer:
                raise Failure(f"{answer['error']}: {answer['text']}")
            return answer.get("value")

        yield call
        finish(process)


def send(call, image, **keys):
    call("send", image.tobytes().hex(), {"shape": image.shape, "dtype": image.dtype.str, **keys})
