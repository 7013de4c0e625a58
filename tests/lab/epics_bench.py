"""Measures whether the scalars keep up with a stream over pvAccess, and checks every value.

Usage: tests/lab/run --python epics_bench.py [--fps 1000] [--frames 20000] [--columns sum,x,y]
"""

import argparse
import os
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import numpy as np
from loopback import confine_epics

confine_epics()

import rimlight  # noqa: E402
from epics_lab import Bridge, PvaClient, dots, send, time_ns  # noqa: E402
from harness import Daemon, wait_until  # noqa: E402

COLUMNS = "count,sum,mean,sigma,min,max,max_x,max_y,saturated,x,y,sigma_x,sigma_y"


def image_of(number):
    return dots((number % 24, number % 16), value=number % 60_000 + 1)


def expected(column, number):
    value, x, y, count = number % 60_000 + 1, number % 24, number % 16, 16 * 24
    known = {"count": count, "sum": value, "mean": value / count, "max": value, "x": x, "y": y}
    known |= {"sigma": value * (count - 1) ** 0.5 / count, "max_x": x, "max_y": y}
    return known.get(column, 0)


def produce(address, frames, fps):
    with rimlight.Producer(address, "cam1") as producer:
        start = time.monotonic()
        for number in range(1, frames + 1):
            time.sleep(max(start + number / fps - time.monotonic(), 0))
            producer.send(image_of(number), frame=number, time_ns=time.time_ns())
    print(f"sent {frames / (time.monotonic() - start):.0f} frames/s")


def record(rows, update):
    stamp = update.timeStamp
    rows.append((stamp.userTag, update.value, time.time_ns() - time_ns(stamp)))


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(options):
    seen = {column: [] for column in options.columns.split(",")}
    with ExitStack() as stack:
        daemon = stack.enter_context(Daemon("--chain", "stats", quiet=True))
        bridge = stack.enter_context(Bridge(daemon, "cam1/main"))
        client = stack.enter_context(PvaClient())
        client.wait_for_subscription("cam1:main")
        send(daemon, image_of(0), frame=0)
        request = f"record[queueSize={options.queue}]field()"
        for column, rows in seen.items():
            client.wait_for_result(f"cam1:main:{column}")
            name = f"rimlight:cam1:main:{column}"
            stack.enter_context(client.context.monitor(name, partial(record, rows), request))
        wait_until(lambda: all(seen.values()))
        start, cpu = time.monotonic(), cpu_seconds(bridge.process)
        subprocess.run([sys.executable, *sys.argv, "--produce", daemon.serve], check=True)
        with suppress(AssertionError):  # the last frame may be among the lost ones
            wait_until(lambda: all(rows[-1][0] == options.frames for rows in seen.values()))
        load = (cpu_seconds(bridge.process) - cpu) / (time.monotonic() - start)
        lost = client.get("cam1:main:Lost").value
    for column, rows in seen.items():
        numbers, values, _ = np.array(rows).T
        assert (np.diff(numbers) > 0).all(), f"{column} is out of order"
        np.testing.assert_allclose(values, [expected(column, n) for n in numbers], 1e-9, 1e-6)
    complete = set.intersection(*({row[0] for row in rows[1:]} for rows in seen.values()))
    delays = np.percentile([row[2] / 1e6 for rows in seen.values() for row in rows[1:]], [50, 99])
    print(f"{len(complete)} of {options.frames} frames arrived in all {len(seen)} monitors")
    print(f"the bridge lost {lost}, and used {load:.0%} of a core")
    print(f"from producer to client: median {delays[0]:.1f} ms, 99% within {delays[1]:.1f} ms")
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--fps", type=float, default=1000)
parser.add_argument("--frames", type=int, default=20_000)
parser.add_argument("--columns", default=COLUMNS, help="the columns of `stats` to monitor")
parser.add_argument("--queue", type=int, default=1000, help="each monitor's queueSize")
parser.add_argument("--produce", help=argparse.SUPPRESS)
options = parser.parse_args()
if options.produce:
    produce(options.produce, options.frames, options.fps)
else:
    measure(options)
