"""rimlight web, over HTTP."""

import io
import json
import os
import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
import rimlight
import tifffile
from browser import Site, site
from harness import TIMEOUT, finish, frame_parts, noise, run, running, wait_until
from hosts import hosts, needs_root
from table_frames import send_table, start_table_maker

TOKEN = "0123456789abcdef"


@pytest.fixture
def daemon(start):
    return start("--chain", "copy")


@pytest.fixture
def web(daemon):
    with site(daemon.serve) as web:
        yield web


def shown(daemon, web, image, query=None, **keys):
    """The picture of this frame."""
    with ThreadPoolExecutor() as pool:
        looking = pool.submit(wait_until, lambda: web.picture(**query or {}))
        daemon.wait_for_subscribers(2)
        daemon.client().process(image, **keys)
        return looking.result()


def test_threads_ask_the_daemon_side_by_side(web):
    with ThreadPoolExecutor(3) as pool:
        assert {status for status, _ in pool.map(web.ask, ["/status"] * 300)} == {200}


def test_it_subscribes_as_latest_and_only_while_someone_watches(daemon, web):
    assert web.ask("/")[0] == web.ask("/metrics")[0] == 200
    assert daemon.status()["clients"]["subscribers"] == 0
    assert web.picture() is None
    modes = {client["topic"]: client["mode"] for client in daemon.status()["clients"]["list"]}
    assert modes == {"default/raw": "latest", "default/main": "latest"}
    daemon.wait_for_subscribers(0)


def test_both_sides_are_of_one_frame_and_an_all_subscriber_misses_none(daemon, web, transport):
    count, seen = 400, []
    with rimlight.Subscriber(daemon.serve, "warm/raw"):  # so that both chains are built
        daemon.client().process(noise((8, 8), "uint8"), stream="warm")
    daemon.wait_for_subscribers(0)
    with running("traffic", "read", "all", count, 0, "copy", env=daemon.at) as reader:
        daemon.wait_for_subscribers(1)
        frozen = web.connect()
        frozen.request("GET", "/picture")
        daemon.wait_for_subscribers(3)
        with running("traffic", "send", 8, 8, "uint8", count, 300, "copy", env=daemon.at) as sender:
            while sender.poll() is None or not seen:
                if picture := web.picture(seen=seen[-1]["shot"] if seen else 0):
                    seen.append(picture)
        report = json.loads(finish(reader)[0])
    assert (report["read"], report["lost"], report["wrong"]) == (count, 0, 0)
    pairs = [picture for picture in seen if "raw" in picture and "result" in picture]
    assert pairs and all(pair["raw"]["frame"] == pair["result"]["frame"] for pair in pairs)


def test_raw_is_made_only_of_the_frames_that_are_sampled(daemon):
    sampled = daemon.client()
    sampled.send("subscribe", topic="default/raw", sampled=True, credit=32)
    sampled.expect("subscribed")
    with rimlight.Subscriber(daemon.serve, mode="sampled") as newest:
        run("traffic", "send", 8, 8, "uint8", 3000, 0, "copy", env=daemon.at)
        status = daemon.settle(3000)
        (client,) = (c for c in status["clients"]["list"] if c.get("topic") == "default/raw")
        made = client["delivered"] + client["backlog"]
        assert 1 <= made <= 9 + status["uptime_s"] / 0.03
        assert [sampled.receive().header["frame"] for _ in range(made)][-1] == newest.read().frame


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "uint32", "int32", "float32"])
def test_measures_probe_and_file_equal_numpys(daemon, web, dtype):
    image = (noise((60, 81), "uint8") // 16).astype(dtype) - (5 if dtype[0] != "u" else 0)
    image[10:20, 50:70] += 100
    if dtype != "float32":
        image[0, :3] = np.iinfo(dtype).max if dtype in ("uint8", "int16") else 0
    raw = shown(daemon, web, image, {"probe_x": 55, "probe_y": 12})["raw"]
    values = image.astype(float)
    light = np.maximum(values - values.mean() - values.std() / 2, 0)
    y, x = np.indices(image.shape)
    steps = (values[2:, 2:] - values[2:, :-2]) ** 2 + (values[2:, 2:] - values[:-2, 2:]) ** 2
    expected = {
        "least": values.min(),
        "most": values.max(),
        "mean": values.mean(),
        "centroid_x": np.average(x, weights=light),
        "centroid_y": np.average(y, weights=light),
        "focus": 100 * np.sqrt(steps.mean()) / values.mean(),
        "saturated": 3 * (dtype in ("uint8", "int16")),
    }
    assert {key: raw[key] for key in expected} == pytest.approx(expected, rel=1e-3, abs=1e-3)
    assert sum(raw["bars"]) == image.size and raw["probe"] == [str(int(image[12, 55]))]
    saved = tifffile.imread(io.BytesIO(web.ask("/frame.tif", side="raw")[1]))
    assert saved.dtype == dtype and np.array_equal(saved, image)


def test_a_table_comes_with_the_raw_frame_and_the_other_routes_still_work(start, tmp_path):
    daemon, topic = start_table_maker(start, tmp_path), "cam1/table"
    cells = np.stack([np.arange(12000) / 4, np.zeros(12000)], 1)
    with site(daemon.serve) as web, ThreadPoolExecutor() as pool:
        looking = pool.submit(wait_until, lambda: web.picture(topic=topic))
        daemon.wait_for_subscribers(2)
        send_table(daemon.client(), cells, {"columns": ["x", "y"]})
        picture = looking.result()
        table = picture["table"]
        assert "result" not in picture and picture["raw"]["width"] == 4096
        assert table["columns"] == {"x": ["0", "0.25", "0.5", "0.75", "1"], "y": ["0"] * 5}
        assert table["rows"] == 12000 and table["points"] == cells[:10000].ravel().tolist()
        zoomed = web.picture(shot=picture["shot"], x=2999.5, width=10)["table"]
        assert zoomed["points"] == cells[-6:].ravel().tolist()
        status, body = web.ask("/frame.tif", topic=topic)
        assert status == 400 and b"rimlight recv -o" in body
        assert web.ask("/frame.tif", topic=topic, side="raw")[0] == 200
        assert b'rimlight_output_revision{output="table"} 1' in web.ask("/metrics")[1]


def test_a_view_is_the_mean_of_its_squares_between_black_and_white(daemon, web):
    image = noise((40, 50, 3))
    view = {"x": 9, "y": 4, "width": 21, "height": 10, "step": 2, "raw_black": 1000}
    raw = shown(daemon, web, image, view | {"raw_white": 52000})["raw"]
    means = image[4:14, 8:30].reshape(5, 2, 11, 2, 3).mean((1, 3))
    assert abs(raw["image"] - np.clip((means - 1000) / 200, 0, 255)).max() < 0.51


def test_cropped_binned_and_packed_results_keep_their_place(start):
    daemon = start("--chain", "crop x=4 y=2 | bin | threshold level=9 | pack")
    image = np.zeros((12, 26), "uint16")
    image[6:8, 22:24] = 4095
    with site(daemon.serve) as web:
        picture = shown(daemon, web, image, {"probe_x": 23, "probe_y": 6}, format="Mono12")
    result = picture["result"]
    assert result["probe"] == ["1"] and picture["raw"]["saturated"] == 4
    assert result["width"] == 11 and np.argwhere(result["image"]).tolist() == [[2, 9, 0]]


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_packed_bytes_that_were_converted_are_served_as_their_values(start, dtype):
    daemon, image = start("--chain", f"pack | convert type={dtype}"), noise((6, 21), "uint8") // 128
    expected = np.packbits(image, axis=1, bitorder="little").astype(dtype)
    with site(daemon.serve) as web:
        picture = shown(daemon, web, image, {"keep": 1})
        saved = web.ask("/frame.tif", shot=picture["shot"])[1]
    np.testing.assert_array_equal(tifffile.imread(io.BytesIO(saved)), expected, strict=True)
    assert (picture["result"]["width"], picture["result"]["most"]) == (3, expected.max())


def test_a_frame_that_is_not_finite_or_gives_no_result_is_still_shown(start):
    daemon = start("--chain", "crop x=50")
    image = np.array([[np.nan, np.inf, -3e38, 3e38]], "float32")
    with site(daemon.serve) as web:
        picture = shown(daemon, web, image, {"probe_x": 0, "probe_y": 0})
        assert "result" not in picture and picture["raw"]["probe"] == ["nan"]
        assert web.ask("/frame.tif", side="result")[0] == 404


def test_a_paused_frame_is_kept_until_four_others_are(daemon, web):
    kept = shown(daemon, web, noise((4, 4)), {"keep": 1}, frame=7)["shot"]
    assert shown(daemon, web, noise((4, 4)), {"seen": kept}, frame=8)["raw"]["frame"] == "8"
    assert web.picture(shot=kept)["raw"]["frame"] == "7"
    for _ in range(4):
        web.picture(keep=1)
    assert web.ask("/picture", shot=kept)[0] == 410


def test_a_script_that_polls_gets_new_frames(daemon, web):
    shown(daemon, web, noise((4, 4)))
    daemon.client().process(noise((5, 5)))
    wait_until(lambda: tifffile.imread(io.BytesIO(web.ask("/frame.tif")[1])).shape == (5, 5))


def test_the_first_viewer_keeps_no_frame_waiting_for_the_compiler(start, tmp_path):
    daemon = start(
        "--chain", "bin", env={"CACHE_DIRECTORY": str(tmp_path), "POCL_CACHE_DIR": str(tmp_path)}
    )
    client = daemon.client()
    client.process(noise((4, 4)))
    with rimlight.Subscriber(daemon.serve, "default/raw", mode="sampled") as raws:
        client.send("frame", *frame_parts(noise((4, 4))))
        assert client.process(noise((4, 4)))["outcome"] == "processed"
        wait_until(lambda: 'built "copy"' in daemon.log)
        client.process(noise((4, 4)))
        assert raws.read(TIMEOUT).lost_before == 2


def test_metrics_pass_promtool_and_count_what_happened(daemon, web):
    client = daemon.client()
    for number in 0, 1, 5:
        client.process(noise((4, 4)), stream="cam1", frame=number)
    client.process(np.zeros((4, 4)), stream="cam1")
    text = web.ask("/metrics")[1].decode()
    for line in (
        "rimlight_up 1",
        'rimlight_stream_frames_total{stream="cam1",outcome="processed"} 3',
        'rimlight_stream_losses_total{stream="cam1",reason="malformed"} 1',
        'rimlight_stream_skipped_frames_total{stream="cam1"} 3',
        'rimlight_stream_latency_seconds_bucket{stream="cam1",le="+Inf"} 3',
    ):
        assert line in text.splitlines()
    assert re.search(r"^rimlight_pool_bytes [1-9]", text, re.M)
    daemon.stop()
    assert web.ask("/metrics")[1].endswith(b"\nrimlight_up 0\n")
    if not os.environ.get("PROMTOOL"):
        pytest.skip("PROMTOOL names no program")
    subprocess.run([os.environ["PROMTOOL"], "check", "metrics"], input=text.encode(), check=True)


def revision(daemon):
    return daemon.status()["outputs"][0]["revision"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://example.org"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "example.org", "Origin": "http://example.org"},
        {"Host": "127.0.0.1.example.org"},
    ],
)
def test_another_sites_page_can_neither_change_nor_see(daemon, web, headers):
    assert web.ask("/set", "gray", headers)[0] == web.ask("/status", None, headers)[0] == 403
    assert web.ask("/set")[0] == 405 and revision(daemon) == 1
    tunnel = {"Host": "localhost:9", "Origin": "http://localhost:9"}
    assert web.ask("/set", "gray", tunnel) == (200, b'{"revision":2}')


def test_with_a_token_changes_need_it(daemon, tmp_path):
    (tmp_path / "token").write_bytes(f"\ufeff {TOKEN}\r\n\r\n".encode())
    with site(daemon.serve, "--token-file", tmp_path / "token") as web:
        for guess in "", "Bearer ", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN * 2}", TOKEN:
            assert web.ask("/set", "gray", {"Authorization": guess})[0] == 401
        assert revision(daemon) == 1
        assert web.ask("/set", "gray", {"Authorization": f"Bearer {TOKEN}"})[0] == 200


@needs_root
def test_on_another_address_it_is_read_only_without_a_token(daemon):
    fetch = """
import http.client, sys
for method, path in ("GET", "/status"), ("POST", "/set"):
    connection = http.client.HTTPConnection(sys.argv[1], 80)
    connection.request(method, path, "gray")
    print(connection.getresponse().status)
"""
    with hosts(1) as (host,), site(daemon.serve, listen="0.0.0.0:80", prefix=host.prefix):
        command = [*host.prefix, "/usr/bin/python3", "-c", fetch, host.address]
        assert subprocess.check_output(command).split() == [b"200", b"403"]
    assert revision(daemon) == 1


def test_bad_requests_and_those_past_a_limit_are_refused_by_name(web):
    for (status, text), expected, cause in (
        (web.ask("/set", "sobl"), 400, b'did you mean "sobel"'),
        (web.ask("/set", "copy".ljust(65536)), 200, b"revision"),
        (web.ask("/set", "", {"Content-Length": "65537"}), 413, b"64 KiB"),
        (web.ask("/", None, {"Cookie": "x" * 17000}), 431, b""),
        (web.ask("/picture", x="nan"), 400, b"x: "),
        (web.ask("/picture", topic="<b>"), 400, b"stream"),
        (web.ask("/picture", topic="default/mian"), 503, b'"main"'),
        (web.ask("/../index.html"), 404, b"no such page"),
    ):
        assert status == expected and cause in text


def test_topics_and_connections_are_limited(web):
    with ThreadPoolExecutor(9) as pool:
        answers = list(pool.map(lambda n: web.ask("/picture", topic=f"cam{n}"), range(9)))
    assert [text for _, text in answers if b"limit of 8 topics" in text]
    with ExitStack() as stack:
        address = "127.0.0.1", web.port
        for _ in range(64):
            stack.enter_context(socket.create_connection(address))
        assert stack.enter_context(socket.create_connection(address, TIMEOUT)).recv(1) == b""


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        (["--listen", "5580"], 2, "HOST:PORT"),
        (["--listen", "127.0.0.1:99999"], 2, "HOST:PORT"),
        (["--token-file", "/dev/null/x"], 2, "/dev/null/x"),
        (["--token-file", __file__], 2, "at most 1 KiB"),
        (["--at", "nonsense"], 2, "nonsense"),
        (["--listen", "127.0.0.1:{port}"], 1, "another --listen"),
    ],
)
def test_what_cannot_be_served_is_named(web, flags, status, cause):
    done = run("rimlight", "web", "--at", "ipc:///none", *(f.format(port=web.port) for f in flags))
    assert done.returncode == status and cause in done.stderr


def test_the_demo_serves_the_view(tmp_path):
    flags = "--size", "64x64", "--count", 2, "--web", "--listen", "127.0.0.1:0"
    with running("rimlight", "demo", *flags, cwd=tmp_path) as demo:
        line = next(line for line in demo.stdout if line.startswith("live view"))
        assert wait_until(Site(line.split()[2]).picture)["result"]["width"] == 64
        demo.terminate()
        finish(demo)


def test_the_demos_beam_is_marked_where_it_is_whatever_the_unit(tmp_path):
    flags = "--beam", "--size", "200x160", "--count", 2, "--web", "--listen", "127.0.0.1:0"
    chain = "stats above=3000 pixel=3.45um"
    with running("rimlight", "demo", *flags, "--chain", chain, cwd=tmp_path) as demo:
        line = next(line for line in demo.stdout if line.startswith("live view"))
        look = Site(line.split()[2]).picture
        picture = wait_until(look, lambda seen: seen and "table" in seen and "raw" in seen)
        table, raw = picture["table"], picture["raw"]
        assert table["unit"] == "um"
        assert table["points"] == pytest.approx([raw["centroid_x"], raw["centroid_y"]], abs=0.1)
        assert float(table["columns"]["x"][0]) == pytest.approx(3.45 * table["points"][0])
        x, _, true_x, _ = map(float, re.findall(r"[xy] +(\S+)", demo.stdout.readline()))
        assert x == pytest.approx(true_x, abs=0.1)
        demo.terminate()
        finish(demo)


@pytest.mark.parametrize(
    ("name", "row", "values", "saturated"),
    [
        ("BayerGB10p", "FF 03 00 00 00", [1023, 0, 0, 0], 1),
        ("Mono14p", "FF 3F 00 00 00 04 00", [16383, 0, 0, 1], 1),
        ("Mono10Packed", "AB DE EF FF 03 00", [0x2AE, 0x3BD, 1023, 0], 1),
        ("YUV422_8", "10 80 FF 80", [[16] * 3, [255] * 3], 3),
        ("YUV422_8_UYVY", "80 10 80 FF", [[16] * 3, [255] * 3], 3),
    ],
)
def test_packed_formats_are_shown_and_recorded_unpacked(
    daemon, web, tmp_path, name, row, values, saturated
):
    source, path = tmp_path / "bytes.tif", tmp_path / "run.tif"
    tifffile.imwrite(source, np.array([list(bytes.fromhex(row))] * 4, "uint8"))
    with (
        running("rimlight", "recv", "default/raw", "--count=1", "-o", path, env=daemon.at) as recv,
        ThreadPoolExecutor() as pool,
    ):
        looking = pool.submit(wait_until, lambda: web.picture(keep=1))
        daemon.wait_for_subscribers(3)
        done = run("rimlight", "send", source, "--format", name, env=daemon.at)
        assert done.returncode == 0, done.stderr
        picture = looking.result()
        finish(recv)
    saved = io.BytesIO(web.ask("/frame.tif", side="raw", shot=picture["shot"])[1])
    assert tifffile.imread(saved).tolist() == tifffile.imread(path).tolist() == [values] * 4
    assert picture["raw"]["saturated"] == 4 * saturated
