"""What was released keeps working. The files in tests/released are never changed, only added to."""

import collections
import functools
import json
import mmap
import re
import shutil
import socket
import struct
import subprocess
import sys

import numpy as np
import pytest
import rimlight
import scans
from browser import site
from harness import BIN, TESTS, TIMEOUT, environment, finish, noise, run
from local_client import Raw
from rimlight._wire import MESSAGE, Record

RELEASE_1, RELEASE_2 = TESTS / "released" / "1", TESTS / "released" / "2"
NAMES = collections.defaultdict(set)  # each release's file has the names that it added
for names in (TESTS / "released").glob("*/names.txt"):
    for heading, words in (part.split(":\n") for part in names.read_text().split("\n\n")):
        NAMES[heading].update(words.split())
RAMP = (np.arange(48, dtype="uint16") * 80).reshape(6, 8)


@pytest.mark.parametrize(
    ("name", "heading"), [("librimlight", "symbols"), ("librimlight-engine", "engine symbols")]
)
def test_the_libraries_export_what_they_did(name, heading):
    library = BIN.parent / "lib" / f"{name}.so.0"
    if not library.exists():
        pytest.skip("the library is not beside the programs")
    exported = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    assert NAMES[heading] <= set(exported.split()) and NAMES["python"] <= set(rimlight.__all__)


def test_the_commands_have_the_flags_that_they_had():
    for command in (name for name in NAMES if name.startswith("rimlight")):
        assert NAMES[command] <= set(run(*command.split(), "--help").stdout.split()), command


def test_the_stages_have_the_options_and_columns_that_they_had(start):
    options, columns = set(), set()
    for stage in rimlight.stages(start().serve, timeout=TIMEOUT):
        name = stage["name"]
        options |= {name, *(f"{name}.{option['name']}" for option in stage["options"])}
        columns |= {f"{name}.{column}" for column in stage.get("columns", [])}
    assert NAMES["options"] <= options and NAMES["columns"] <= columns


def test_status_and_metrics_have_the_keys_that_they_had(start):
    daemon = start("--chain", "stats")
    daemon.client().process(noise((2, 2)))
    daemon.client().process(np.zeros((2, 2)))
    for pointer in NAMES["status"]:
        keys = [int(key) if key.isdigit() else key for key in pointer.split("/")[1:]]
        assert functools.reduce(lambda at, key: at[key], keys, daemon.status()) is not None
    with site(daemon.serve) as web:
        assert NAMES["metrics"] <= set(re.findall(r"# TYPE (\w+)", web.ask("/metrics")[1].decode()))


def exchanges(path):
    """Yields the parts of each stored message as bytes, and the answers that it must get."""
    for exchange in map(json.loads, path.read_text().splitlines()):
        parts = [part if isinstance(part, str) else json.dumps(part) for part in exchange["send"]]
        yield [part.encode() for part in parts], exchange["get"]


@pytest.mark.parametrize(
    ("release", "chain"),
    [(RELEASE_1, "crop x=1"), (RELEASE_2, "average frames=2 | profile pixel=2um")],
    ids="12",
)
def test_stored_messages_get_their_answers(start, release, chain):
    client = start("--chain", chain).client()
    for parts, answers in exchanges(release / "messages.jsonl"):
        client.socket.send_multipart(parts)
        for first, *rest in answers:
            message = client.expect(first["type"])
            assert message.items() >= first.items()
            for part, stored in zip(message["parts"], rest, strict=True):
                if isinstance(stored, str):
                    assert part.decode() == stored
                elif isinstance(stored, list):
                    assert np.frombuffer(part, "<f8").tolist() == stored
                else:
                    assert json.loads(part).items() >= stored.items()


def test_stored_changes_get_their_answers_on_the_local_socket(start):
    client = Raw(start("--config", RELEASE_2 / "settings.ini"))
    for parts, [[answer]] in exchanges(RELEASE_2 / "changes.jsonl"):
        client.put(Record(MESSAGE), b"\0".join(parts))
        assert client.expect(answer["type"]).items() >= answer.items()


def test_a_stored_python_program_works(start, tmp_path):
    daemon = start("--chain", "copy")
    (tmp_path / "rimlight-recorder").symlink_to(BIN / "rimlight-recorder")
    paths = {"PYTHONPATH": str(TESTS.parent / "client" / "python"), "PATH": str(tmp_path)}
    command = [sys.executable, TESTS / "released" / "client_2.py"]
    env = environment(**paths, **daemon.at)
    env.pop("RIMLIGHT_TRANSPORT", None)
    subprocess.run(command, env=env, cwd=tmp_path, timeout=TIMEOUT, check=True)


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
        local.send((RELEASE_1 / "packet.bin").read_bytes())
        pool = take(2)[3]
        mmap.mmap(files[0], 0)[:96] = RAMP.tobytes()
        frame = 4, 0, 3, pool, 0, 96, 8, 6, 1, 0, b"uint16", b"", 3, 0, 11, 12
        local.send(layout.pack(*frame, *[0] * 10))
        result, ack = take(6), take(5)
    assert (ack[2], ack[13]) == (3, 0)
    assert (*result[5:9], *result[14:16], *result[17:20]) == (96, 8, 6, 1, 11, 12, 0, 0, 1)
    assert mmap.mmap(files[1], 0, prot=mmap.PROT_READ)[result[4] :][:96] == RAMP.tobytes()


def test_stored_settings_a_stage_a_calibration_and_a_recording_open_whole(start):
    assert run("rimlightd", "--check", "--config", RELEASE_1 / "settings.ini").returncode == 0
    daemon = start("--config", RELEASE_1 / "settings.ini")
    with (
        rimlight.Subscriber(daemon.serve, "cam1/raw") as raws,
        rimlight.Subscriber(daemon.serve, "cam1/flat") as flats,
    ):
        done = run(
            "rimlight", "send", RELEASE_1 / "recording.tif", "--stream", "cam1", env=daemon.at
        )
        assert done.returncode == 0
        for number in 2, 3:
            raw = raws.read(TIMEOUT)
            assert (raw.frame, raw.time_ns) == (number, 17 * 10**17 + number)
            assert (raw.meta, raw.header["format"]) == ({"exposure_us": 500}, "Mono12")
            assert np.array_equal(raw.array, RAMP + number)
            assert (flats.read(TIMEOUT).array == number - 1).all()


def test_stored_settings_with_a_map_and_a_file_of_windows_open_whole(start):
    daemon = start("--config", RELEASE_2 / "settings.ini")
    with (
        rimlight.Subscriber(daemon.serve, "cam1/cells") as cells,
        rimlight.Producer(daemon.serve, "cam1") as producer,
    ):
        producer.send(RAMP, frame=0)
        producer.send(RAMP, frame=4)
        result = cells.read(TIMEOUT)
    assert result.table["sum"].tolist() == [2 * RAMP[0, 1:3].sum(), 2 * RAMP[2:4, 5].sum()]
    assert (result.header["unit"], result.lost_before) == ("um", 0)
    assert daemon.status()["streams"][0]["slow_readers"] == "wait"


def test_a_stored_hdf5_recording_replays_and_can_be_appended_to(start, tmp_path):
    daemon, topics = scans.start_daemon(start, tmp_path), ("cam/raw", "cam/stats")
    path = shutil.copy(RELEASE_2 / "scan.h5", tmp_path)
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
