#!/usr/bin/python3
"""Builds the fuzzers with clang, ASan and UBSan, and runs each from its seeds and past findings.

A new finding is left in tests/fuzz/findings/TARGET. Fix the fault, and commit the file.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
sys.path += [str(HERE.parent), str(HERE.parent / "kernels")]

from seeds import SEEDS  # noqa: E402

QUICK_RUNS = 10_000


def build(folder):
    options = "-DRIMLIGHT_TESTS=ON", "-DRIMLIGHT_SANITIZE=address,undefined,fuzzer-no-link"
    command = ["cmake", "-S", ROOT, "-B", folder, "-GNinja", "-DCMAKE_C_COMPILER=clang", *options]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    targets = [f"fuzz_{name}" for name in SEEDS]
    subprocess.run(["ninja", "--quiet", "-C", folder, *targets], check=True)


def fuzz(folder, name, seconds):
    findings = HERE / "findings" / name
    with tempfile.TemporaryDirectory() as work:
        corpus = Path(work, "corpus")
        corpus.mkdir()
        for index, seed in enumerate([*SEEDS[name], *map(Path.read_bytes, findings.glob("*"))]):
            (corpus / str(index)).write_bytes(seed)
        length = [f"-max_total_time={seconds}"] if seconds else [f"-runs={QUICK_RUNS}", "-seed=1"]
        command = [folder / "bin" / f"fuzz_{name}", corpus, *length, "-timeout=20", "-max_len=8192"]
        done = subprocess.run(command, cwd=work, stderr=subprocess.PIPE, errors="replace")
        for found in Path(work).glob("*-*"):
            findings.mkdir(parents=True, exist_ok=True)
            (findings / found.name[:16]).write_bytes(found.read_bytes())
    lines = done.stderr.splitlines()
    print(f"{name}:", "\n".join(lines[-45 if done.returncode else -1 :]), flush=True)
    return done.returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, help="for each; without it, a quick seeded pass")
    parser.add_argument("--only", nargs="+", choices=SEEDS, default=SEEDS)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--build", type=Path, default=ROOT / "build-fuzz")
    options = parser.parse_args()
    folder = options.build.resolve()
    build(folder)
    with ThreadPoolExecutor(options.jobs) as pool:
        return any([*pool.map(lambda name: fuzz(folder, name, options.seconds), options.only)])


sys.exit(main())
