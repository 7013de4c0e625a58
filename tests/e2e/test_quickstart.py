"""packaging/quickstart, in a folder where cmake and the other programs are stand-ins."""

import os
import re
import shutil
import subprocess

from harness import TESTS, TIMEOUT


def quickstart(root, build_status):
    scripts = {
        "packaging/install-deps": "",
        "build/bin/rimlight": 'echo "rimlight $*"',
        "cmake": f'echo "cmake $1"; [ "$1" = -S ] || {{ echo warning >&2; exit {build_status}; }}',
    }
    for name, text in scripts.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"#!/bin/sh\n{text}\n")
        (root / name).chmod(0o755)
    script = shutil.copy(TESTS.parent / "packaging/quickstart", root / "packaging")
    env = {"PATH": f"{root}:{os.environ['PATH']}"}
    return subprocess.run(
        [script, "--beam"], env=env, capture_output=True, text=True, timeout=TIMEOUT
    )


def test_a_good_build_prints_only_its_steps(tmp_path):
    done = quickstart(tmp_path, 0)
    assert done.returncode == 0 and done.stdout == "rimlight demo --beam\n"
    assert re.findall(r"^\w+", done.stderr, re.MULTILINE) == ["Configuring", "Building", "Starting"]


def test_a_failed_build_prints_the_whole_log_and_starts_no_demo(tmp_path):
    done = quickstart(tmp_path, 1)
    assert done.returncode == 1 and not done.stdout
    assert "cmake -S\ncmake --build\nwarning\n" in done.stderr
