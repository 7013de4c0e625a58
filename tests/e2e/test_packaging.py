"""The installed units and udev rule, and the Debian packages' scripts. tests/system runs them."""

import os
import re
import shutil
import subprocess
from fnmatch import fnmatch

import pytest
from harness import BIN, TESTS
from hosts import needs_root

DEBIAN = TESTS.parent / "packaging" / "debian"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", BIN.parent, "--prefix", prefix], check=True)
    return prefix


@pytest.fixture
def units(prefix):
    return prefix / "lib" / "systemd" / "system"


def values(unit, key):
    return " ".join(re.findall(f"^{key}=(.*)", unit.read_text(), re.M)).split()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="it needs systemd")
def test_systemd_accepts_the_units(units):
    command = ["systemd-analyze", "verify", "--man=no", *units.iterdir()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "rimlight" not in done.stderr, done.stderr


@pytest.mark.parametrize("name", ["rimlight.service", "rimlight@.service"])
def test_nvidias_modules_are_loaded_before_the_device_filter_is_made(units, name):
    loader = units / "rimlight-nvidia.service"
    assert "nvidia-modprobe" in values(loader, "ExecStart")
    assert values(loader, "Type") == ["oneshot"]
    assert loader.name in values(units / name, "Wants")
    assert loader.name in values(units / name, "After")


def test_every_unit_and_rule_is_in_a_package(prefix):
    packaged = [line for path in DEBIAN.glob("*.install") for line in path.read_text().split("\n")]
    for path in [*prefix.glob("lib/systemd/system/*"), *prefix.glob("lib/udev/rules.d/*")]:
        assert str(path.relative_to(prefix)) in packaged


@pytest.mark.skipif(not (BIN / "rimlight-camera").exists(), reason="it was not built")
def test_the_udev_rule_gives_usb3_cameras_alone_to_the_camera_service(prefix, units):
    rule = (prefix / "lib/udev/rules.d/70-rimlight-camera.rules").read_text()
    pattern, group = re.search(r'INTERFACES}=="(.*?)", GROUP="(.*?)", MODE="0660"', rule).groups()
    assert fnmatch(":ef0500:ef0501:ef0502:", pattern) and not fnmatch(":0e0100:030101:", pattern)
    assert group in values(units / "rimlight-camera@.service", "SupplementaryGroups")


def systemd_calls(folder, script, *arguments):
    """What a package's script asks of systemd, in a mount namespace where it seems to run."""
    for name in "systemctl", "deb-systemd-invoke":
        (folder / name).write_text('#!/bin/sh\necho "$@"\n')
        (folder / name).chmod(0o755)
    boot = 'mount -t tmpfs none /run && mkdir -p /run/systemd/system && exec sh "$@"'
    command = ["unshare", "-m", "sh", "-c", boot, "sh", DEBIAN / script, *arguments]
    env = {"PATH": f"{folder}:{os.environ['PATH']}"}
    return subprocess.check_output(command, env=env, text=True).splitlines()


@needs_root
@pytest.mark.parametrize(
    ("package", "names"),
    [
        ("rimlight", "rimlight-web.service rimlight@*.service"),
        ("rimlight-camera", "rimlight-camera@*.service"),
    ],
)
def test_an_upgrade_restarts_running_units_and_a_removal_stops_them(tmp_path, package, names):
    reload, after, before = "--system daemon-reload", f"{package}.postinst", f"{package}.prerm"
    assert systemd_calls(tmp_path, after, "configure", "") == [reload]
    assert systemd_calls(tmp_path, after, "configure", "0.1") == [reload, f"try-restart {names}"]
    assert systemd_calls(tmp_path, before, "upgrade", "0.2") == []
    assert systemd_calls(tmp_path, before, "remove") == [f"stop {names}"]
