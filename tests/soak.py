#!/usr/bin/python3
"""Runs one daemon for half an hour while sizes and chains change, and clients misbehave.

Every result of four `all` subscribers is checked, every frame must be counted, and memory and
descriptors must not grow. RIMLIGHT_BIN and RIMLIGHT_DEVICE choose the build and the device.
"""

import argparse
import itertools
import os
import random
import signal
import sys
import threading
import time
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.append(str(Path(__file__).resolve().parents[1] / "client" / "python"))

import numpy as np
import oracle
import rimlight
from browser import site
from harness import TIMEOUT, Daemon, noise, running

CHAINS = [
    "median | sobel norm=l1",
    "bin | median size=5",
    "despeckle threshold={}",
    "threshold level={}",
]
# Outputs with state, for the checked streams. A group is as long as the frames keep their size.
GROUP = 50
SETTINGS = f"""
[output sums]
stream = local, plain
chain = average frames={GROUP // 5} mode=sum | stats
[output changes]
chain = background frames=1
"""
GROWTH_MAX = 1.15  # the peak in the last third of the run, divided by the peak before it
UNRULY = [
    ["recv", "local/main"],
    ["recv", "plain/raw"],
    ["recv", "local/raw", "--latest"],
    ["recv", "plain/raw", "--skip"],
    ["send", "--pattern", "--stream", "guest", "--size", "700x500", "--fps", 50],
    ["send", "--pattern", "--stream", "guest", "--size", "90x40", "--fps", 500],
]


def frame_of(number):
    """Returns the frame with this number. The size and type change with each group."""
    rng = random.Random(number // GROUP)
    most = rng.choice([16, 64, 256, 1024])
    shape = rng.randint(2, most), rng.randint(2, most)
    return noise(shape, rng.choice(["uint8", "uint16"]), number)


class Soak:
    def __init__(self, daemon):
        self.daemon, self.over = daemon, threading.Event()
        self.spin = "yes" if daemon.status()["spin"] else "no"
        self.sent, self.checked, self.bad = {}, {}, 0
        self.changes = self.guests = self.pictures = 0

    def numbers(self, stream):
        """Yields frame numbers in bursts, so that the daemon sees both batches and pauses."""
        for number in itertools.count():
            if number % 25 == 0 and self.over.wait(0.2):
                self.sent[stream] = number
                return
            yield number

    def send_locally(self):
        with rimlight.Producer(self.daemon.serve, "local") as producer:
            for number in self.numbers("local"):
                producer.send(frame_of(number))

    def send_plainly(self, pusher):
        for number in self.numbers("plain"):
            pusher.send(frame_of(number), stream="plain", frame=number)
            if number % 100 == 0:
                pusher.send(np.zeros((2, 2)), stream="bad")
                self.bad += 1

    def check(self, stream, subscriber):
        number = 0
        while number != self.sent.get(stream):
            try:
                frame = subscriber.read(1)
            except rimlight.Timeout:
                continue
            assert (frame.frame, frame.lost_before) == (number, 0), frame.header
            assert np.array_equal(frame.array, oracle.apply(frame.chain, frame_of(number)))
            self.checked[stream] = number = number + 1

    def check_state(self, sums, changes):
        """The frames of a group have one size and type, so the state lasts through it."""
        number = 0
        while number != self.sent.get("local"):
            try:
                change = changes.read(1)
            except rimlight.Timeout:
                continue
            image = frame_of(number)
            before = frame_of(number - 1) if change.header["frames"] > 1 else image
            assert change.header["frames"] > number % GROUP and change.frame == number
            assert np.array_equal(change.array, image - before.astype(float))
            number += 1
            if number % (GROUP // 5) == 0:
                total = sum(frame_of(n).sum() for n in range(number - GROUP // 5, number))
                assert sums.read(TIMEOUT).values["sum"] == total

    def change(self):
        while not self.over.wait(1):
            chain = random.choice(CHAINS).format(random.randrange(256))
            rimlight.set(self.daemon.serve, "main", chain, timeout=TIMEOUT)
            self.changes += 1

    def invite_guests(self):
        while not self.over.is_set():
            env = self.daemon.at | {"RIMLIGHT_TRANSPORT": random.choice(["local", "zeromq"])}
            env["RIMLIGHT_SPIN"] = random.choice(["no", self.spin])
            with running("rimlight", *random.choice(UNRULY), env=env) as guest:
                self.over.wait(random.uniform(0, 2))
                for how in random.choices([signal.SIGSTOP, signal.SIGCONT, signal.SIGINT], k=2):
                    guest.send_signal(how)
                    self.over.wait(random.uniform(0, 3))
            self.guests += 1

    def look(self, web):
        while not self.over.wait(random.choice([0.1, 0.1, 0.1, 4])):
            self.pictures += bool(web.picture(topic="plain"))

    def usage(self):
        process = Path(f"/proc/{self.daemon.process.pid}")
        return self.daemon.resident_bytes() / 2**20, len(os.listdir(process / "fd"))


def watch(soak, tasks, seconds):
    """Samples memory and descriptors each second, until the time is up or a task fails."""
    samples, began = [], time.monotonic()
    while time.monotonic() < began + seconds and not wait(tasks, 1, FIRST_EXCEPTION).done:
        samples.append(soak.usage())
        frames = soak.daemon.status()["frames"]  # status() checks that the counts add up
        if len(samples) % 60 == 0:
            print("{:.0f} MiB, {} descriptors, {}".format(*samples[-1], frames), flush=True)
    return np.array(samples)


def conclude(soak, samples):
    status = soak.daemon.wait_for(lambda status: not status["frames"]["in_flight"])
    streams = {stream["name"]: stream["frames"] for stream in status["streams"]}
    for name, count in soak.sent.items():
        assert (
            streams[name]["received"] == streams[name]["processed"] == count == soak.checked[name]
        )
    assert status["frames"]["rejected"] == soak.bad and not status["frames"]["dropped"]
    soak.daemon.wait_for(lambda status: not status["memory"]["leased_bytes"])
    peaks = [part.max(0) for part in np.array_split(samples, 3)]
    print(
        f"{status['frames']}; {sum(soak.checked.values()):,} results checked, {soak.changes:,} "
        f"changes, {soak.guests} unruly clients, {status['clients']['cut_off']} cut off, "
        f"{soak.pictures:,} pictures. The peak of each third:",
        "; ".join("{:.0f} MiB, {:.0f} descriptors".format(*peak) for peak in peaks),
    )
    assert (peaks[2] <= GROWTH_MAX * np.maximum(*peaks[:2])).all(), "it grows"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--spin", choices=["no", "yes"], default="no", help="for the daemon")
    options = parser.parse_args()
    seconds = 60 * options.minutes
    with ExitStack() as stack:
        settings = Path(stack.enter_context(TemporaryDirectory())) / "soak.ini"
        settings.write_text(SETTINGS)
        flags = "--config", settings, "--chain", CHAINS[0], "--memory", "256M", "--stall", "2s"
        daemon = stack.enter_context(Daemon(*flags, "--spin", options.spin, quiet=True))
        web, soak = stack.enter_context(site(daemon.serve)), Soak(daemon)
        daemon.subscriber()  # a plain subscriber that never reads
        work = [
            (soak.check, name, stack.enter_context(rimlight.Subscriber(daemon.serve, name)))
            for name in ("local", "plain")
        ]
        work += [(soak.send_locally,), (soak.send_plainly, daemon.pusher()), (soak.look, web)]
        with_state = [rimlight.Subscriber(daemon.serve, f"local/{o}") for o in ("sums", "changes")]
        work += [(soak.check_state, *map(stack.enter_context, with_state))]
        work += [(soak.change,), (soak.invite_guests,), (soak.invite_guests,)]
        with ThreadPoolExecutor(len(work)) as pool:
            tasks = [pool.submit(*each) for each in work]
            try:
                samples = watch(soak, tasks, seconds)
            finally:
                soak.over.set()
        for task in tasks:
            task.result()
        conclude(soak, samples)


main()
