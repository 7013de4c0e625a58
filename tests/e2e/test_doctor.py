"""What rimlight doctor finds. test_devices.py has its self-test."""

import os
import shutil
import subprocess

import pytest
from harness import BIN, environment, run
from hosts import needs_root


def test_the_doctor_finds_no_daemon_and_an_unwritable_cache(daemon, tmp_path):
    assert "the daemon answers" in run("rimlight", "doctor", env=daemon.at).stdout
    (tmp_path / "file").touch()
    done = run(
        "rimlight",
        "doctor",
        "--at",
        f"ipc://{tmp_path}/none",
        "--timeout",
        "0.1",
        env={"CACHE_DIRECTORY": f"{tmp_path}/file/cache"},
    )
    assert (
        done.returncode == 1
        and "FAULT   no daemon answers" in done.stdout
        and "FAULT   your cache" in done.stdout
    )


@needs_root
@pytest.mark.skipif(
    os.path.exists("/dev/nvidiactl") or not shutil.which("setpriv"), reason="it plays a GPU"
)
def test_the_doctor_finds_a_gpu_without_its_icd_or_its_group(daemon):
    # A /dev of its own, and root without the right to open what is not its own.
    script = f"""mount -t tmpfs none /dev && touch /dev/nvidia0 /dev/null &&
        chown nobody:video /dev/nvidia0 &&
        chmod 660 /dev/nvidia0 && setpriv --bounding-set=-dac_override '{BIN}/rimlight' doctor"""
    out = subprocess.run(
        ["unshare", "-m", "sh", "-c", script],
        env=environment(**daemon.at),
        capture_output=True,
        text=True,
    ).stdout
    assert (
        "install nvidia-opencl-icd" in out
        and "adduser $USER video" in out
        and "the daemon uses the CPU" in out
    )
