"""Measures the time from a producer's commit to a subscriber's read, beside the device's floor."""

import time
from dataclasses import dataclass

import numpy as np
import plot
from harness import DEVICE, Daemon, noise, run
from report import Row
from streaming import PYTHON, C, stream, times_of
from workloads import HEIGHT, MAIN, WIDTH

FULL, SMALL = (HEIGHT, WIDTH), (256, 256)
WARM_UP = 20  # frames
TABLE_BYTES = 1024  # what the floor downloads in place of a table


@dataclass(frozen=True)
class Case:
    name: str
    shape: tuple[int, int]
    chain: str
    spin: bool
    fps: int = 100
    count: int = 500


CASES = [
    Case("Full frame to image", FULL, MAIN.chain, False),
    Case("Full frame to image, `spin`", FULL, MAIN.chain, True),
    Case("Full frame to `stats`, `spin`", FULL, "stats", True),
    Case("256x256 to `stats`", SMALL, "stats", False),
    Case("256x256 to `stats`, `spin`", SMALL, "stats", True),
    Case("256x256 to `stats`, `spin`, 1,000 frames/s", SMALL, "stats", True, 1000, 10_000),
]


def floor_us(case, image):
    result_bytes = TABLE_BYTES if case.chain == "stats" else image.nbytes
    done = run("floor", DEVICE, image.nbytes, result_bytes, case.count // 2, case.fps)
    assert not done.returncode, done.stderr
    return np.array(done.stdout.split()[WARM_UP:], float) / 1000


def totals(daemon):
    status = daemon.status()
    ended = status["frames"]["processed"]
    return np.array([ended, status["latency"]["sum_ns"], status["engine"]["busy_ns"]])


def measure(daemon, case, image, program, table):
    """Returns each frame's microseconds, their mean for each hop, and the daemon's load."""
    env = {"RIMLIGHT_SPIN": "1" if case.spin else ""}
    before, cpu_s, began = totals(daemon), daemon.cpu_seconds(), time.monotonic()
    stream(daemon, image, case.count, program, table, fps=case.fps, env=env)
    load = (daemon.cpu_seconds() - cpu_s) / (time.monotonic() - began)
    frames, inside_ns, device_ns = totals(daemon) - before
    committed, received, read = times_of(daemon)
    whole, inward, inside = read - committed, np.mean(received - committed), inside_ns / frames
    hops = inward, inside - device_ns / frames, device_ns / frames, np.mean(whole) - inward - inside
    return whole[WARM_UP:] / 1000, np.array(hops) / 1000, load


def percentiles(times):
    shares = [50, 99, 99.9] if len(times) > 4000 else [50, 99]
    return ", ".join(f"p{share} {np.percentile(times, share):.0f}" for share in shares) + " us"


def row(name, ours, hops, load, floor):
    return Row(
        name,
        f"{percentiles(ours)}; daemon at {load:.0%} of a core",
        f"the floor, {percentiles(floor)}",
        f"{np.median(ours) - np.median(floor):+.0f} us; on average "
        + "{:.0f} to the daemon, {:.0f} in it, {:.0f} in OpenCL, {:.0f} back".format(*hops),
    )


def rows(bench, path):
    curves = {}
    for case in CASES:
        if case.spin and bench.kind != "gpu":  # the kernels need the cores
            continue
        image = noise(case.shape)
        table = (lambda frame: bench.run("stats", frame).image) if case.chain == "stats" else None
        floor = floor_us(case, image)
        flags = "--chain", case.chain, "--spin", "yes" if case.spin else "no"
        with Daemon(*flags, quiet=True) as daemon:
            stream(daemon, image, 20, C, table, fps=100)
            ours, *details = measure(daemon, case, image, C, table)
            yield row(case.name, ours, *details, floor)
            curves[case.name.replace("`", "")] = ours
            if case.shape == SMALL:
                yield row(
                    f"{case.name}, Python", *measure(daemon, case, image, PYTHON, table), floor
                )
    if path:
        path.write_text(plot.distributions(f"From commit to result, on {bench.name}", curves))
