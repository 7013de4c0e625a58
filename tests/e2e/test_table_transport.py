"""Tables of every form reach both clients on every transport."""

import json

import numpy as np
import pytest
import rimlight
from client_calls import WAIT_MS
from harness import TIMEOUT, frame_parts, noise
from table_frames import send_table, start_table_maker, table_parts

XY = {"columns": ["x", "y"]}
CELLS = np.array([[0.1, 2], [np.nan, -np.inf], [2.0**53 + 2, 6]])
IMAGE = noise((3, 4), "uint8")

# Each is an array, and the keys that its header has. They follow each other in one revision.
RESULTS = [
    (CELLS, XY),
    (CELLS, XY | {"unit": "µm", "level": 0.0, "truncated": 2**40}),
    (CELLS[:0], XY | {"level": -2.5}),
    (CELLS.T.astype("f4"), {"columns": ["y", "x", "sigma_x"]}),
    (IMAGE, {"level": 100.25, "thresholds": [1.0, 2.0]}),
    (CELLS[:, :1], {"columns": ["only"], "truncated": 4, "origin": [1, 2], "binning": 2}),
    (np.arange(40000, dtype="f4").reshape(-1, 1), {"columns": ["n"]}),
    (IMAGE, {}),
]
OPTIONAL = "columns", "unit", "level", "truncated", "thresholds", "origin", "binning"


@pytest.fixture
def daemon(start, tmp_path):
    return start_table_maker(start, tmp_path)


def test_both_clients_and_the_plain_socket_get_each_table(daemon, transport, connect):
    call, plain, sender = connect(daemon.serve), daemon.subscriber("cam1/table"), daemon.client()
    call("subscribe", "cam1/table", "all", WAIT_MS)
    for seq, (cells, keys) in enumerate(RESULTS):
        send_table(sender, cells, keys)
        result, published = call("read", WAIT_MS), plain.receive()
        np.testing.assert_array_equal(published.image, cells)
        assert {key: published.header[key] for key in OPTIONAL if key in published.header} == keys
        assert result["header"] == published.header and result["is_local"] == (transport == "local")
        assert (result["height"], result["width"], result["dtype"]) == (*cells.shape, cells.dtype)
        assert (result["data"], result["seq"]) == (cells.tobytes().hex(), seq)
        assert result["meta"].items() >= keys.items()
        for key in "unit", "level", "truncated":
            assert result.get(key) == keys.get(key)
        expected = dict(zip(keys.get("columns", []), cells.T.tolist(), strict=False))
        assert json.dumps(result["table"]) == json.dumps(expected)


def test_a_level_that_is_not_finite_is_left_out(daemon, transport, connect):
    call = connect(daemon.serve)
    call("subscribe", "cam1/table", "all", WAIT_MS)
    send_table(daemon.client(), CELLS, XY | {"level": np.nan})
    assert "level" not in call("read", WAIT_MS)["header"]


@pytest.mark.parametrize("mode", ["all", "latest"])
def test_tables_that_wait_keep_their_own_columns(daemon, transport, connect, mode):
    call, sender = connect(daemon.serve), daemon.client()
    call("subscribe", "cam1/table", mode, WAIT_MS)
    for number in range(20):
        send_table(sender, np.full((number % 3, 1), float(number)), {"columns": [f"c{number}"]})
    for number in range(20) if mode == "all" else [19]:
        result = call("read", WAIT_MS)
        assert result["table"] == {f"c{number}": [number] * (number % 3)}
        assert (result["frame"], result["lost_before"]) == (number, 0 if mode == "all" else 19)


def test_pythons_table_is_a_view_of_the_array(daemon, transport):
    with rimlight.Subscriber(daemon.serve, "cam1/table") as frames:
        sender = daemon.client()
        for cells, keys in (CELLS, XY), (CELLS, XY), (CELLS[:0], XY), (IMAGE, {}):
            send_table(sender, cells, keys)
        kept = frames.read(TIMEOUT)
        assert kept.values == {"x": 0.1, "y": 2} and type(kept.values["x"]) is float
        kept.table["y"][0] = 7
        assert kept.array[0, 1] == 7
        kept.header["columns"].append("mine")
        with frames.borrow(TIMEOUT) as frame:
            assert frame.table.dtype.names == ("x", "y") and not frame.table.flags.writeable
        with frames.borrow(TIMEOUT) as frame:
            assert (frame.array.shape, frame.table["x"].shape, frame.values) == ((0, 2), (0,), {})
        image = frames.read(TIMEOUT)
        assert (image.table, image.values) == (None, {})


def test_a_client_must_announce_that_it_reads_tables(daemon):
    client, other = daemon.client(), daemon.client().subscribe("cam1/raw")
    client.send("subscribe", topic="cam1/table", credit=8)
    assert "cam1/table are tables" in client.expect("error")["reason"]
    client.send("subscribe", topic="cam1/table", credit=8, tables=True)
    client.expect("subscribed")
    send_table(daemon.client(), CELLS, XY)
    assert client.expect("chain")["header"] == XY
    np.testing.assert_array_equal(client.receive().image, CELLS)
    assert other.receive().header["dtype"] == "uint8"


@pytest.mark.parametrize("dialect", ["imagezmq", "array-1.0"])
def test_a_foreign_dialect_carries_only_images_and_says_so_once(start, tmp_path, dialect):
    address = f"ipc://{tmp_path}/out"
    publish = f"{address}?dialect={dialect}&topic=cam1/table"
    daemon = start_table_maker(start, tmp_path, publish=publish)
    results, sender = daemon.subscriber(address=address).socket, daemon.client()
    for _ in range(3):
        send_table(sender, CELLS, XY)
    sender.process(IMAGE, stream="cam1")
    assert results.recv_multipart()[-1] == IMAGE.tobytes()
    assert daemon.log.count(f"the dialect {dialect} carries only images") == 1


def test_a_table_is_not_taken_for_a_frame(daemon):
    plain, client = daemon.subscriber("cam1/table").socket, daemon.client()
    daemon.pusher().socket.send_multipart(table_parts(CELLS.astype("f4"), XY))
    client.send("frame", *plain.recv_multipart()[1:])
    assert "this result is a table" in client.expect("ack")["reason"]
    client.send("frame", *frame_parts(IMAGE, columns=4))
    assert client.expect("ack")["outcome"] == "processed"
