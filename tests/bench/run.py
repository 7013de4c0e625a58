#!/usr/bin/python3
"""Measures rimlight beside its peers, checks every output, and prints a table.

RIMLIGHT_BIN and RIMLIGHT_DEVICE choose the build and the device. On a GPU it needs CuPy and NPP.
"""

import argparse
import ctypes
import importlib
import os
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
sys.path.append(str(Path(__file__).resolve().parents[2] / "client" / "python"))

import clients
import cv2
import device
import engine_rate
import isolation
import latency
import library
import report
import service
import sizes
import web
from kernel_bench import KernelBench
from workloads import WORKLOADS

STAGES = sorted(path.stem for path in Path(__file__).parent.glob("stages/*.py"))
PARTS = [
    "chains",
    "stages",
    "tables",
    "state",
    "engine",
    "service",
    "clients",
    "latency",
    "isolation",
    "library",
    "web",
    "sizes",
]


def keep_freed_memory():
    """As the daemon does, or faulting in pages would limit this process and OpenCV in it."""
    arena_max, mmap_max, trim_threshold = -8, -4, -1
    for setting in (arena_max, 1), (mmap_max, 0), (trim_threshold, 512 << 20):
        ctypes.CDLL(None).mallopt(*setting)


def rows(bench, options):
    if "chains" in options.parts:
        for workload in WORKLOADS:
            if not options.only or workload.key in options.only:
                yield device.chain_row(bench, workload, options.photo, options.tune)
    if "stages" in options.parts:
        for stage in STAGES:
            if not options.only or stage in options.only:
                yield from importlib.import_module(f"stages.{stage}").rows(bench)
    if "tables" in options.parts:
        for chain in "stats", "spots level=500":
            if not options.only or chain.split()[0] in options.only:
                yield clients.table_row(bench, chain)
    if "state" in options.parts:
        yield clients.state_row(bench)
    if "engine" in options.parts and bench.kind == "gpu":
        yield from engine_rate.rows(bench)
    if "service" in options.parts:
        yield from service.rate_rows(bench.kind == "gpu")
        yield from service.health_rows()
    if "clients" in options.parts:
        yield from clients.rows(bench)
    if "latency" in options.parts:
        yield from latency.rows(bench, options.latency_plot)
    if "isolation" in options.parts:
        yield from isolation.rows(bench.kind == "gpu")
    if "library" in options.parts:
        yield from library.rows(bench)
    if "web" in options.parts:
        yield from web.rows(bench.kind == "gpu")
    if "sizes" in options.parts:
        yield from sizes.rows(bench, options.plot)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument(
        "--only", nargs="+", choices=sorted({workload.key for workload in WORKLOADS} | {*STAGES})
    )
    parser.add_argument("--photo", type=Path, help="a real frame for Canny")
    parser.add_argument("--tune", action="store_true", help="tune each chain first")
    parser.add_argument("--plot", type=Path, help="an SVG file for rate against size")
    parser.add_argument(
        "--latency-plot", type=Path, help="an SVG file for the latency's distribution"
    )
    options = parser.parse_args()
    keep_freed_memory()
    with tempfile.TemporaryDirectory() as cache:
        os.environ["CACHE_DIRECTORY"] = cache  # so that no earlier tuning counts
        with KernelBench() as bench:
            print(f"{bench.name}, OpenCV {cv2.__version__}\n\n{report.HEADING}")
            for row in rows(bench, options):
                print(report.line(row), flush=True)


main()
