"""The bluesky example, the systemd unit and the benchmark."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import rimlight
from epics_lab import PROGRAMS, gaussian_beam, send
from harness import TESTS, TIMEOUT, wait_until

UNIT = (TESTS.parent / "packaging/systemd/rimlight-epics.service").read_text()


@pytest.mark.parametrize("protocol", ["pva", "ca"])
def test_the_bluesky_scan_reads_the_result_of_each_steps_own_option(served, protocol):
    daemon, image, expected = served("beam", "--writable"), gaussian_beam(), []
    with rimlight.Subscriber(daemon.serve, "cam1/main") as frames:
        for clip in 42, 32, 22, 12, 2:
            rimlight.set(daemon.serve, "main", f"beam.clip={clip}")
            send(daemon, image)
            values = frames.read(TIMEOUT).values
            expected.insert(0, pytest.approx([clip, values["x"], values["d_x"]], abs=1e-3))
    command = [sys.executable, TESTS.parent / "client/examples/bluesky_scan.py", protocol]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as scan,
        rimlight.Producer(daemon.serve, "cam1") as producer,
    ):
        try:
            wait_until(lambda: producer.send(image) or scan.poll() is not None)
        finally:
            scan.kill()
        table = scan.stdout.read()
    rows = [line.split("|")[3:6] for line in table.splitlines() if re.match(r"\| +\d", line)]
    assert scan.returncode == 0 and [list(map(float, row)) for row in rows] == expected, table


def test_systemd_accepts_the_unit_and_its_command_serves(start, pva, tmp_path):
    daemon, unit = start("--chain", "sobel scale=2"), tmp_path / "rimlight-epics.service"
    unit.write_text(UNIT.replace("/opt/rimlight-epics/bin", str(PROGRAMS)))
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0 and "rimlight" not in done.stderr, done.stderr
    line = re.search("^ExecStart=(.*)", unit.read_text(), re.M)[1]
    with subprocess.Popen(shlex.split(line.replace("$OPTIONS", f"--at {daemon.serve}"))) as service:
        try:
            pva.wait_for_value("option:main:sobel:scale", 2)
        finally:
            service.terminate()
        assert service.wait(TIMEOUT) == 0


def test_the_benchmark_runs_and_checks_its_values():
    command = [sys.executable, Path(__file__).with_name("epics_bench.py"), "--frames", "50"]
    report = subprocess.check_output(command, text=True, timeout=TIMEOUT)
    assert "50 of 50 frames" in report
