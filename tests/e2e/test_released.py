"""What was released keeps working. The files in tests/released are never changed, only added to."""

import functools
import json
import mmap
import re
import shutil
import socket
import struct
import subprocess

import numpy as np
import pytest
import rimlight
import scans
from browser import site
from harness import BIN, TESTS, TIMEOUT, finish, noise, run

RELEASE = TESTS / "released" / "1"
NAMES = {
    heading: set(words.split())
    for heading, words in (
        part.split(":\n") for part in (RELEASE / "names.txt").read_text().split("\n\n")
    )
}
RAMP = (np.arange(48, dtype="uint16") * 80).reshape(6, 8)


def test_the_libraries_export_what_they_did():
    library = BIN.parent / "lib" / "librimlight.so.0"
    if not library.exists():
        pytest.skip("the library is not beside the programs")
    exported = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    assert NAMES["symbols"] <= set(exported.split()) and NAMES["python"] <= set(rimlight.__all__)


@pytest.mark.parametrize("command", [name for name in NAMES if name.startswith("rimlight")])
def test_a_command_has_the_flags_that_it_had(command):
    assert NAMES[command] <= set(run(*command.split(), "--help").stdout.split())


def test_status_and_metrics_have_the_keys_that_they_had(start):
    daemon = start("--chain", "copy")
    daemon.client().process(noise((2, 2)))
    daemon.client().process(np.zeros((2, 2)))
    for pointer in NAMES["status"]:
        keys = [int(key) if key.isdigit() else key for key in pointer.split("/")[1:]]
        assert functools.reduce(lambda at, key: at[key], keys, daemon.status()) is not None
    with site(daemon.serve) as web:
        assert NAMES["metrics"] <= set(re.findall(r"# TYPE (\w+)", web.ask("/metrics")[1].decode()))


def test_stored_messages_get_their_answers(start):
    client = start("--chain", "crop x=1").client()
    for exchange in map(json.loads, (RELEASE / "messages.jsonl").read_text().splitlines()):
        parts = [part if isinstance(part, str) else json.dumps(part) for part in exchange["send"]]
        client.socket.send_multipart([part.encode() for part in parts])
        for first, *rest in exchange["get"]:
            message = client.expect(first["type"])
            assert message.items() >= first.items()
            for part, stored in zip(message["parts"], rest, strict=True):
                if isinstance(stored, str):
                    assert part.decode() == stored
                else:
                    assert json.loads(part).items() >= stored.items()


def test_a_stored_packet_and_the_records_layout_hold_on_the_local_socket(start):
    layout, files, records = struct.Struct("<2I4Q4I8s16s2I6Q4i2d"), [], []

    def take(kind):
        while not any(record[0] == kind for record in records):
            packet, passed, *_ = socket.recv_fds(local, 1 << 17, 1)
            files.extend(passed)
            while packet:
                record = layout.unpack_from(packet)
                records.append(record)
                packet = packet[layout.size + record[1] :]
        return records.pop([record[0] for record in records].index(kind))

    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as local:
        local.settimeout(TIMEOUT)
        local.connect(start("--chain", "copy").status()["endpoints"]["local"])
        local.send((RELEASE / "packet.bin").read_bytes())
        pool = take(2)[3]
        mmap.mmap(files[0], 0)[:96] = RAMP.tobytes()
        frame = 4, 0, 3, pool, 0, 96, 8, 6, 1, 0, b"uint16", b"", 3, 0, 11, 12
        local.send(layout.pack(*frame, *[0] * 10))
        result, ack = take(6), take(5)
    assert (ack[2], ack[13]) == (3, 0)
    assert (*result[5:9], *result[14:16], *result[17:20]) == (96, 8, 6, 1, 11, 12, 0, 0, 1)
    assert mmap.mmap(files[1], 0, prot=mmap.PROT_READ)[result[4] :][:96] == RAMP.tobytes()


def test_stored_settings_a_stage_a_calibration_and_a_recording_open_whole(start):
    assert run("rimlightd", "--check", "--config", RELEASE / "settings.ini").returncode == 0
    daemon = start("--config", RELEASE / "settings.ini")
    with (
        rimlight.Subscriber(daemon.serve, "cam1/raw") as raws,
        rimlight.Subscriber(daemon.serve, "cam1/flat") as flats,
    ):
        done = run("rimlight", "send", RELEASE / "recording.tif", "--stream", "cam1", env=daemon.at)
        assert done.returncode == 0
        for number in 2, 3:
            raw = raws.read(TIMEOUT)
            assert (raw.frame, raw.time_ns) == (number, 17 * 10**17 + number)
            assert (raw.meta, raw.header["format"]) == ({"exposure_us": 500}, "Mono12")
            assert np.array_equal(raw.array, RAMP + number)
            assert (flats.read(TIMEOUT).array == number - 1).all()


def test_a_stored_hdf5_recording_replays_and_can_be_appended_to(start, tmp_path):
    daemon, topics = scans.start_daemon(start, tmp_path), ("cam/raw", "cam/stats")
    path = shutil.copy(RELEASE.with_name("2") / "scan.h5", tmp_path)
    with scans.recording(daemon, path, *topics, "--append", "--count", 1) as recorder:
        with rimlight.Producer(daemon.serve, "cam") as producer:
            keys = {"time_ns": 17 * 10**17 + 4, "format": "Mono12", "meta": {"exposure_us": 500}}
            producer.send(RAMP + 4, frame=4, **keys)
        finish(recorder)
    stats = scans.read(path, "cam/stats")
    assert stats["min"].tolist() == [2, 3, 4] and stats["meta_exposure_us"].tolist() == [500] * 3
    assert scans.points(path, "cam/raw") == [({"motor": 1.5}, 2, 0), ({}, 1, 0)]
    with rimlight.Subscriber(daemon.serve, "again/raw") as raws:
        assert run("rimlight", "send", path, "--stream", "again", env=daemon.at).returncode == 0
        for number in 2, 3, 4:
            raw = raws.read(TIMEOUT)
            assert (raw.frame, raw.time_ns) == (number, 17 * 10**17 + number)
            assert (raw.meta, raw.header["format"]) == ({"exposure_us": 500}, "Mono12")
            assert np.array_equal(raw.array, RAMP + number)
