"""The pictures and tables of rimlight web, over HTTP."""

import io
import json
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import rimlight
import tifffile
from browser import Site, site
from harness import TIMEOUT, finish, frame_parts, noise, run, running, wait_until
from table_frames import send_table, start_table_maker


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
    steps = (values[2:, 2:] - values[2:, :-2]) ** 2 + (values[2:, 2:] - values[:-2, 2:]) ** 2
    expected = {
        "least": values.min(),
        "most": values.max(),
        "mean": values.mean(),
        "focus": 100 * np.sqrt(steps.mean()) / values.mean(),
        "saturated": 3 * (dtype in ("uint8", "int16")),
    }
    assert {key: raw[key] for key in expected} == pytest.approx(expected, rel=1e-3, abs=1e-3)
    assert sum(raw["bars"]) == image.size and raw["probe"] == [str(int(image[12, 55]))]
    saved = tifffile.imread(io.BytesIO(web.ask("/frame.tif", side="raw")[1]))
    assert saved.dtype == dtype and np.array_equal(saved, image)


@pytest.mark.parametrize(
    ("dtype", "hot"), [("uint32", 0xFFFFFFFF), ("int32", -(2**31)), ("f4", 1e9), ("u2", 60000)]
)
@pytest.mark.parametrize("shape", [(480, 640), (20, 20)])
def test_a_hot_pixel_changes_neither_the_contrast_nor_the_exactness_of_the_mean(
    daemon, web, dtype, hot, shape
):
    image = np.random.default_rng(0).poisson(100, shape).astype(dtype)
    image[7, 7] = hot
    raw = shown(daemon, web, image)["raw"]
    assert (
        60 < raw["black"] < 85 and 115 < raw["white"] < 145 and 100 < np.median(raw["image"]) < 150
    )
    assert raw["mean"] == pytest.approx(image.mean(dtype=float), rel=1e-12)
    assert (raw["least"], raw["most"]) == (image.min(), image.max())
    assert raw["median"] == pytest.approx(np.median(image), abs=0.6)
    assert np.count_nonzero(raw["bars"]) > 20


def test_contrast_leaves_out_missing_pixels_and_shows_a_small_beams_peak(daemon, web):
    y, x = np.indices((480, 640))
    image = np.random.default_rng(0).normal(1000, 5, x.shape)
    image += 200 * np.exp(-((x - 100) ** 2 + (y - 100) ** 2) / 50)
    for marked, missing in (image.astype("f4"), np.nan), (image.astype("u4"), 0xFFFFFFFF):
        marked[200:240] = missing
        raw = shown(daemon, web, marked)["raw"]
        assert 980 < raw["black"] < 990 and 1185 < raw["white"] < 1215
        daemon.wait_for_subscribers(0)


def test_a_frame_is_saved_in_tmpdir_and_nothing_stays_there(daemon, tmp_path, monkeypatch):
    folder = tmp_path / "temporary"
    with monkeypatch.context() as patch:
        patch.setenv("TMPDIR", str(folder))
        with site(daemon.serve) as web:
            shown(daemon, web, noise((4, 6)))
            status, body = web.ask("/frame.tif", side="raw")
            assert status != 200 and b"set TMPDIR" in body
            folder.mkdir()
            assert web.ask("/frame.tif", side="raw")[0] == 200 and not any(folder.iterdir())


def test_tables_come_with_the_raw_frame_and_the_other_routes_still_work(start, tmp_path):
    daemon, topic = start_table_maker(start, tmp_path), "cam1/table"
    cells = np.stack([np.arange(30000) / 8, np.zeros(30000)], 1)
    with site(daemon.serve) as web, ThreadPoolExecutor() as pool:
        looking = pool.submit(wait_until, lambda: web.picture(topic=topic))
        daemon.wait_for_subscribers(2)
        send_table(daemon.client(), cells, {"columns": ["x", "y"], "unit": "mm"})
        picture = looking.result()
        [table] = picture["tables"]
        assert "result" not in picture and picture["raw"]["width"] == 4096
        assert (table["rows"], table["units"]) == (30000, ["mm", "mm"])
        np.testing.assert_array_equal(table["cells"], cells[:1024].ravel())
        np.testing.assert_array_equal(table["marks"], cells[::2].ravel())
        [zoomed] = web.picture(shot=picture["shot"], x=3750, width=10)["tables"]
        np.testing.assert_array_equal(zoomed["marks"], cells[-8:].ravel())
        status, body = web.ask("/frame.tif", topic=topic)
        assert status == 400 and b"rimlight recv -o" in body
        assert web.ask("/frame.tif", topic=topic, side="raw")[0] == 200
        assert b'rimlight_output_revision{output="table"} 1' in web.ask("/metrics")[1]


def test_every_table_in_a_picture_is_of_that_pictures_frame(daemon, web):
    for name, chain in ("a", "stats"), ("b", "average frames=3 mode=max | stats"), ("c", "stats"):
        rimlight.add(daemon.serve, name, chain)
    query, seen = {"tables": "a,b,c,absent,main", "probe_x": 0, "probe_y": 0}, []
    with running("traffic", "send", 8, 8, "uint16", 10**6, 300, "copy", env=daemon.at):
        while len(seen) < 60 or not any(len(picture["tables"]) == 3 for picture in seen):
            if picture := web.picture(seen=seen[-1]["shot"] if seen else 0, **query):
                seen += [picture] * ("raw" in picture)
    for picture in seen:
        for table in picture["tables"]:
            most = table["cells"][table["columns"].index("max")]
            assert table["output"] == "b" or most == int(picture["raw"]["probe"][0])


def test_rows_are_kept_for_each_page_and_start_again_when_the_columns_change(start):
    daemon, image = start("--chain", "copy"), np.uint16([[3, 4]])
    # A log ends 3 s after its last request, so nothing may wait for the compiler later.
    daemon.client().process(image, stream="warm")
    for chain in "profile", "windows list=0,0,1,1,1,0,1,1":
        rimlight.set(daemon.serve, "main", chain)
        daemon.client().process(image, stream="warm")
    with site(daemon.serve) as web:
        first, other = (web.arrays("/rows", row=row) for row in (1, 2))
        daemon.wait_for_subscribers(2)
        client = daemon.client()
        for scale in range(1, 4):
            client.process(image * scale)

        def records(row, earlier, count):
            def look():
                found = web.arrays("/rows", row=row, log=earlier["log"], next=earlier["next"])
                return found["records"].reshape(-1, 6 + len(found["columns"])), found

            return wait_until(look, lambda seen: len(seen[0]) == count)

        assert records(1, first, 3)[0][:, 6].tolist() == [4, 8, 12]
        assert np.isnan(records(2, other, 3)[0][:, 6:]).all()
        rimlight.set(daemon.serve, "main", "profile")
        client.process(image)
        assert records(1, first, 1)[1]["columns"] == ["position", "value"]
        rimlight.set(daemon.serve, "main", "copy")
        wait_until(lambda: client.process(image) and b"not tables" in web.ask("/rows")[1])
        daemon.wait_for_subscribers(0)


def test_a_logarithmic_view_spans_three_decades_and_saturation_survives_reducing(daemon, web):
    image = np.uint16([[0, 0, 10, 10, 100, 100, 1000, 1000, 4095, 0]] * 2)
    view = {"step": 2, "raw_black": 0, "raw_white": 1000, "log": 1, "saturation": 1}
    raw = shown(daemon, web, image, view, format="Mono12")["raw"]
    expected = np.round(254 * np.log1p([0, 10, 100, 1000]) / np.log1p(1000))
    assert raw["pixels"].tolist() == [*expected, 255]


def test_a_view_is_the_mean_of_its_squares_between_black_and_white(daemon, web):
    image = noise((40, 50, 3))
    view = {"x": 9, "y": 4, "width": 21, "height": 10, "step": 2, "raw_black": 1000}
    raw = shown(daemon, web, image, view | {"raw_white": 52000})["raw"]
    means = image[4:14, 8:30].reshape(5, 2, 11, 2, 3).mean((1, 3))
    assert abs(raw["image"] - np.clip((means - 1000) * 254 / 51000, 0, 254)).max() < 0.51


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
        picture = wait_until(look, lambda seen: seen and seen["tables"] and "raw" in seen)
        [table], light = picture["tables"], picture["raw"]["image"][..., 0] > 127
        row = dict(zip(table["columns"], table["marks"] / table["pixel_size"], strict=True))
        assert [row["y"], row["x"]] == pytest.approx(np.argwhere(light).mean(0), abs=0.3)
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


def test_a_calibration_gets_the_same_name_in_any_letter_case(start, tmp_path):
    daemon = start("--chain", "copy", "--state", tmp_path)
    with site(daemon.serve) as web, ThreadPoolExecutor() as pool:
        answer = pool.submit(web.ask, "/calibrate", "", kind="DARK", stream="cam1", frames=1)
        daemon.wait_for(lambda status: status["calibrating"])
        daemon.client().process(noise((4, 4)), stream="cam1")
        assert answer.result()[0] == 200
    assert [path.name for path in tmp_path.glob("*.tif")] == ["cam1-dark.tif"]
