"""Measures one stream at 1,000 frames/s, while other clients of its daemon misbehave in turn."""

import json
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import detector
import numpy as np
import rimlight
from harness import TIMEOUT, Daemon, finish, noise, running
from report import Row
from streaming import times_of
from workloads import MAIN

FPS, SECONDS, PHASE_S = 1000, 40, 3
SETTINGS = f"""
[stream default]
overflow = drop
slow-readers = skip

[output main]
stream = default
chain = {MAIN.chain}

[output other]
stream = large, fresh, packed, colour, dark
chain = copy

[output edited]
stream = fresh
chain = median

[output early]
stream = {", ".join(f"early{number}" for number in range(13))}
chain = copy
"""
PLAIN_SUBSCRIBER = """
import sys, zmq
socket = zmq.Context().socket(zmq.SUB)
socket.connect(sys.argv[1])
socket.subscribe("large/")
while True:
    socket.recv_multipart(copy=False)
"""


class Neighbours:
    """Each public method is one kind of neighbour, and checks that it is served itself."""

    def __init__(self, daemon, bgr_address):
        self.daemon, self.bgr_address = daemon, bgr_address
        self.on_device = []  # the Unix nanoseconds between which their frames were in the daemon

    @contextmanager
    def _in_daemon(self):
        began = time.time_ns()
        yield
        self.on_device.append((began, time.time_ns()))

    def _send(self, producer, image, is_first=False):
        """A stream's first frame waits for compiling and pinning, and that time is not excused."""
        slot = producer.acquire(image.shape, image.dtype, timeout=TIMEOUT)
        slot[...] = image
        with ExitStack() if is_first else self._in_daemon():
            producer.commit(slot)
            producer.flush(TIMEOUT)

    def _producer(self, stream):
        return rimlight.Producer(self.daemon.serve, stream, timeout=TIMEOUT)

    def nobody(self):
        """No neighbour"""

    def stopped_subscriber(self):
        """A stopped plain subscriber of 4096x4096 frames"""
        daemon, image = self.daemon, noise((4096, 4096))
        healthy, before = daemon.subscriber("large/"), daemon.status()["publish"]["subscriptions"]
        with subprocess.Popen([sys.executable, "-c", PLAIN_SUBSCRIBER, daemon.publish]) as stopped:
            try:
                daemon.wait_for(lambda status: status["publish"]["subscriptions"] > before)
                stopped.send_signal(signal.SIGSTOP)
                with self._producer("large") as producer:
                    for number in range(40):
                        self._send(producer, image, not number)
                        assert healthy.receive().header["frame"] == number
            finally:
                stopped.kill()
        healthy.socket.close()

    def compiling(self):
        """New chains and new formats, with a cold cache"""
        with self._producer("fresh") as producer:
            for size, dtype in (5, "uint8"), (7, "int16"):
                self._send(producer, noise((64, 64), dtype), True)
                rimlight.set(self.daemon.serve, "edited", f"gaussian sigma=2 size={size} | sobel")

    def decompressing(self):
        """Compressed frames, at 20 a second"""
        daemon, image = self.daemon, noise((1024, 1024)) >> 12
        pusher, reader = daemon.pusher(), daemon.client().subscribe("packed/other")
        message = detector.v1_image(image, 0, "lz4<")
        for _ in range(40):
            pusher.socket.send_multipart(message)
            assert np.array_equal(reader.receive().image, image)
            time.sleep(1 / 20)
        reader.send("bye")

    def leasing(self):
        """Thirteen 640x480 producers, and then one of 64 MiB"""
        with ExitStack() as stack:
            for number in range(13):
                producer = stack.enter_context(self._producer(f"early{number}"))
                self._send(producer, noise((480, 640)), not number)
            camera, image = stack.enter_context(self._producer("large")), noise((4096, 8192))
            for number in range(3):
                self._send(camera, image, not number)
            assert camera.slots >= 2

    def idle_raw_subscriber(self):
        """A subscriber of the stream's `raw` that never reads"""
        with rimlight.Subscriber(self.daemon.serve, "default/raw"):
            self.daemon.wait_for(
                lambda status: (
                    time.sleep(0.1)
                    or any(client.get("skipped_results") for client in status["clients"]["list"])
                )
            )
            time.sleep(1)

    def slow_work(self):
        """A calibration, and BGR copies of 12 MiB"""
        daemon, image, colour = self.daemon, MAIN.frame(), noise((2048, 2048, 3), "uint8")
        viewer = daemon.subscriber(address=self.bgr_address)
        command = "rimlight", "calibrate", "dark", "--stream", "dark", "--frames", 20
        with (
            self._producer("dark") as dark,
            self._producer("colour") as camera,
            running(*command, env=daemon.at) as calibrate,
        ):
            daemon.wait_for(lambda status: status["calibrating"])
            for number in range(20):
                self._send(dark, image, not number)
                self._send(camera, colour, not number)
                assert viewer.socket.recv_multipart()[-1][:3] == colour[0, 0, ::-1].tobytes()
            finish(calibrate)
        viewer.socket.close()


def run_phases(neighbours):
    """Returns each phase's name, and the Unix nanoseconds of its start and its end."""
    phases = []
    for name, phase in vars(Neighbours).items():
        if not name.startswith("_"):
            began = time.time_ns()
            phase(neighbours)
            time.sleep(max(PHASE_S - (time.time_ns() - began) / 1e9, 0.3))
            phases.append((phase.__doc__, began, time.time_ns()))
    return phases


def measure(daemon, bgr_address):
    count, last = FPS * SECONDS, daemon.folder / "last"
    daemon.client().process(noise((256, 256)))  # so that the chain is built
    with running("traffic", "read", "all", count, 0, "edges", last, env=daemon.at) as reader:
        daemon.wait_for_subscribers(1)
        with running(
            "traffic", "send", 256, 256, "uint16", count, FPS, "stamp", env=daemon.at
        ) as sender:
            neighbours = Neighbours(daemon, bgr_address)
            daemon.wait_for(lambda status: status["frames"]["processed"] > FPS // 2)
            phases = run_phases(neighbours)
            assert sender.poll() is None, "the neighbours took longer than the stream"
            sender.wait(SECONDS)
        return json.loads(finish(reader)[0]), phases, neighbours.on_device


def rows(on_gpu):
    with tempfile.TemporaryDirectory() as folder:
        settings, bgr = Path(folder, "settings.ini"), f"ipc://{folder}/bgr"
        settings.write_text(SETTINGS)
        flags = "--config", settings, "--state", folder
        flags += "--publish", f"{bgr}?dialect=imagezmq&topic=colour/other"
        cold = {"CACHE_DIRECTORY": folder, "POCL_CACHE_DIR": folder, "CUDA_CACHE_PATH": folder}
        ingest = f"ipc://{folder}/ingest"
        with Daemon(*flags, env=cold, quiet=True, ingest=f"{ingest}?stream=packed") as daemon:
            daemon.ingest = ingest
            report, phases, on_device = measure(daemon, bgr)
            committed, _, read = times_of(daemon)

    took, beside = (read - committed) / 1000, np.zeros(len(read), bool)
    for began, ended in on_device:
        beside |= (read > began) & (committed < ended)
    assert not report["wrong"], report
    lost, quiet = report["lost"], None
    yield Row(
        "256x256 at 1,000 frames/s",
        f"{report['read']:,} frames",
        "",
        f"{lost} lost",
        "none lost",
        not lost,
    )
    whole = "All of these neighbours in turn", phases[1][1], phases[-1][2]
    for name, began, ended in *phases, whole:
        during = (committed > began) & (committed < ended)
        p99 = np.percentile(took[during & ~beside], 99)
        quiet = quiet or p99
        yield Row(
            name,
            f"p50 {np.median(took[during]):.0f}, p99 {p99:.0f} us",
            f"with the {np.mean(beside[during]):.0%} that met a neighbour's frame, "
            f"p99 {np.percentile(took[during], 99):.0f}, at most {took[during].max():.0f} us",
            f"{p99 / quiet:.2f}x",
            *(("2x", p99 <= 2 * quiet) if on_gpu and name == whole[0] else ()),
        )
