"""The C and the Python client offer the same operations, and give the same answers."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from client_calls import WAIT_MS, Failure, send
from harness import TESTS, noise, run

IMAGE = noise((6, 8))

# Each is a frame's bytes, its description, and the image that the chain `copy` makes of it.
FRAMES = [
    (IMAGE, {"shape": [6, 8], "dtype": "uint16"}, IMAGE),
    (IMAGE.astype(">u2"), {"shape": [6, 8], "dtype": ">u2", "meta": {"µ": [1.5, '"\n']}}, IMAGE),
    (IMAGE, {"shape": [6, 5], "dtype": "uint16", "stride": 16, "meta": "a"}, IMAGE[:, :5]),
    (IMAGE, {"shape": [1, 48], "format": "Mono16", "frame": 2**63, "time_ns": 7}, IMAGE),
]


def test_pythons_field_list_is_the_one_in_c():
    stored = TESTS.parent / "client/python/rimlight/_fields.py"
    assert stored.read_text() == run("python_fields").stdout


def test_frames_come_back_with_the_header_of_the_plain_socket(start, transport, connect):
    daemon = start("--chain", "copy")
    call, plain = connect(daemon.serve), daemon.subscriber()
    call("subscribe", "cam1", "all", WAIT_MS)
    call("produce", "cam1", WAIT_MS)
    for seq, (data, keys, expected) in enumerate(FRAMES):
        call("send", data.tobytes().hex(), keys)
        result, header = call("read", WAIT_MS), plain.receive().header
        assert result == {
            "data": expected.tobytes().hex(),
            "height": keys["shape"][0],
            "width": keys["shape"][1],
            "dtype": "uint16",
            "frame": keys.get("frame", seq),
            "time_ns": keys.get("time_ns", header["received_ns"]),
            "meta": keys.get("meta"),
            "seq": seq,
            "revision": 1,
            "lost_before": keys.get("frame", seq) - seq,
            "restarted": False,
            "is_local": transport == "local",
            "chain": "copy",
            "header": header,
            "mapping": [1, 0, 0, 0, 1, 0],
            "table": {},
        }


def test_every_annotation_arrives(start, transport, connect):
    daemon = start("--chain", "crop x=1 y=2 | canny | pack")
    call, plain = connect(daemon.serve), daemon.subscriber()
    call("subscribe", "default", "all", WAIT_MS)
    daemon.client().process(noise((20, 20)))
    header = call("read", WAIT_MS)["header"]
    assert header == plain.receive().header and len(header["thresholds"]) == 2
    assert (header["origin"], header["binning"], header["packed_width"]) == ([2, 1], 1, 19)


@pytest.mark.parametrize("chain", ["copy", "crop x=1 y=2 | rotate degrees=90"])
def test_the_mapping_leads_back_to_the_frame(start, transport, connect, chain):
    daemon = start("--chain", chain)
    call, plain = connect(daemon.serve), daemon.subscriber()
    call("subscribe", "default", "all", WAIT_MS)
    daemon.client().process(IMAGE)
    result, expected = call("read", WAIT_MS), plain.receive()
    assert result["header"] == expected.header and "origin" not in expected.header
    for (row, column), value in np.ndenumerate(expected.image):
        x, y = np.reshape(result["mapping"], (2, 3)) @ [column, row, 1]
        assert IMAGE[int(y), int(x)] == value


def test_outcomes_and_unread_results_are_counted(start, transport, connect):
    daemon = start("--chain", "sobel", "--max-frame", "1M")
    call, second = connect(daemon.serve), connect(daemon.serve)
    call("subscribe", "cam1", "all", WAIT_MS)
    call("produce", "cam1", WAIT_MS)
    for image in IMAGE, IMAGE, noise((6, 8, 3), "uint8"), IMAGE:
        send(call, image)
    call("flush", WAIT_MS)
    producer = call("producer")
    assert (producer.pop("slots") > 0) == (transport == "local")
    counts = {"sent": 4, "processed": 3, "rejected": 1, "dropped": 0}
    assert producer == counts | {"max_frame": 1 << 20, "warning": ""}
    assert call("behind") == [3, 1]
    assert [call("read", WAIT_MS)["lost_before"] for _ in range(3)] == [0, 0, 1]
    assert call("behind") == [0, 0]
    second("produce", "cam1", WAIT_MS)
    assert "cam1" in second("producer")["warning"]


def in_event_loop(call, handle, operation):
    """Repeats an operation without a timeout, and waits on the descriptor in between."""
    while True:
        try:
            return call(operation, 0)
        except Failure as failure:
            assert str(failure).startswith(("timeout", "disconnected"))
        assert call("wait", handle, WAIT_MS)[1]


def test_an_event_loop_goes_on_across_a_restart(start, transport, connect, tmp_path):
    at = f"ipc://{tmp_path}/serve"
    daemon, reader, sender = start("--chain", "copy", serve=at), connect(at), connect(at)
    reader("subscribe", "default", "all", WAIT_MS)
    sender("produce", "default", WAIT_MS)
    descriptor = reader("wait", "subscriber", 0)[0]
    for restarted in False, True:
        with ThreadPoolExecutor() as pool:
            reading = pool.submit(in_event_loop, reader, "subscriber", "read")
            daemon.wait_for_subscribers(1)
            send(sender, IMAGE)
            in_event_loop(sender, "producer", "flush")
            assert reading.result()["restarted"] == restarted
        if not restarted:
            daemon.stop()
            daemon = start("--chain", "copy", serve=at)
    assert reader("wait", "subscriber", 0)[0] == descriptor


def test_queries_and_changes(start, connect, tmp_path):
    daemon = start("--chain", "crop x=1", "--state", tmp_path)
    call, producer = connect(daemon.serve), daemon.client()
    assert call("query", "status")["instance"] == daemon.status()["instance"]
    crop = next(stage for stage in call("query", "stages") if stage["name"] == "crop")
    assert "x" in [option["name"] for option in crop["options"]]
    assert call("set", "main", "crop.x=2") == 2 and "crop x=2" in call("query", "config")
    with pytest.raises(Failure, match=r'failed: .*did you mean "crop"'):
        call("set", "main", "crap")
    with ThreadPoolExecutor() as pool:
        report = pool.submit(call, "calibrate", "default", "dark", 1, "dark")
        daemon.wait_for(lambda status: status["calibrating"])
        producer.process(np.zeros_like(IMAGE))
        assert "dark.tif" in report.result()


def test_outputs_are_added_reset_removed_and_reloaded(start, connect):
    daemon = start("--chain", "copy")
    call = connect(daemon.serve)
    assert call("add", "one", "copy", ["cam1", "cam2"]) == call("add", "all", "copy", None) == 1
    assert [output["streams"] for output in daemon.status()["outputs"]] == [
        [],
        ["cam1", "cam2"],
        [],
    ]
    assert "nothing to reset" in call("reset", "one", None) == call("reset", "one", "cam2")
    with pytest.raises(Failure, match='failed: unknown stream "cam3"'):
        call("reset", "all", "cam3")

    call("subscribe", "cam1/one", "all", WAIT_MS)
    daemon.client().process(IMAGE, stream="cam1")
    assert call("remove", "one") is None
    assert call("read", WAIT_MS)["data"] == IMAGE.tobytes().hex()
    with pytest.raises(Failure, match=r"failed: cam1/one has no more results, .*remove"):
        call("read", WAIT_MS)

    report = "reloaded the settings\nundid the live change: rimlight set --new all 'copy'"
    assert call("reload") == report
    assert [each["output"] for each in call("history", None)["revisions"]] == ["main", "one", "all"]
    assert [each["cause"] for each in call("history", "one")["revisions"]] == ["add"]
    with pytest.raises(Failure, match='failed: the history has no output "two"'):
        call("history", "two")


def test_failures_have_the_same_kind_and_cause(start, transport, connect, tmp_path):
    daemon = start("--chain", "copy")
    call = connect(daemon.serve)
    with pytest.raises(Failure, match=r'failed: .*did you mean "main"'):
        call("subscribe", "cam1/mian", "all", WAIT_MS)
    call("subscribe", "cam1", "all", WAIT_MS)
    with pytest.raises(Failure, match=r"timeout: timed out: nothing arrived from .* for cam1"):
        call("read", 0)
    call("produce", "cam1", WAIT_MS)
    with pytest.raises(Failure, match=r"invalid: .*float64.* is not supported"):
        call("send", bytes(8).hex(), {"shape": [1, 1], "dtype": "float64"})
    with pytest.raises(Failure, match=r"invalid: .*exceeds the limit"):
        send(call, IMAGE, meta="x" * 70_000)
    with pytest.raises(Failure, match="disconnected: no daemon answers"):
        connect(f"ipc://{tmp_path}/none")("produce", "cam1", 100)
    with pytest.raises(Failure, match=r"disconnected: .* closes the connection"):
        connect(daemon.ingest)("produce", "cam1", 500)
    with pytest.raises(Failure, match=r"invalid: .* is not an address"):
        connect("localhost")("query", "status")
    daemon.stop()
    with pytest.raises(Failure, match=r"disconnected: .* has disconnected"):
        call("read", 200)
    with pytest.raises(Failure, match="disconnected: the connection has been broken"):
        call("behind")
