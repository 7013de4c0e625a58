"""The live view, in headless Chromium: tables on the frame, as numbers, and over time."""

import csv
import signal

import numpy as np
import pytest
import rimlight
from browser import site
from harness import wait_until
from page import BLUE, ORANGE, RAMP

Y, X = np.indices((480, 640))


def spot(x=100, y=100, sigma_x=5, sigma_y=5):
    light = 200 * np.exp(-((X - x) ** 2 / 2 / sigma_x**2) - (Y - y) ** 2 / 2 / sigma_y**2)
    return np.random.default_rng(0).normal(100 + light, 5).astype("uint16")


def bounds(points):
    return [*points.min(0), *points.max(0)] if len(points) else []


def wait_for_marks(page, colour, expected, tolerance=3):
    """`expected` is the left, top, right and bottom of all marks of this colour."""
    near = pytest.approx(expected, abs=tolerance)
    wait_until(lambda: bounds(page.marks(colour, 70)), lambda seen: seen == near)


def test_one_click_measures_the_beam_which_is_then_drawn_beside_any_output(start, page):
    daemon = start("--chain", "crop x=50 | median")
    with site(daemon.serve) as web:
        page.open(web, daemon, spot())
        assert not len(page.marks(BLUE)) and not len(page.marks(ORANGE))
        page["#add-beam"].click()
        page.says("#table b", "beam")
        page.feed(daemon, spot())
        page.shows("#table", "x", 100, 0.2)
        page.shows("#table", "y", 100, 0.2)
        rimlight.set(daemon.serve, "beam", "beam.pixel=2um")
        page.choose("#output", "main")
        page.feed(daemon, spot(300, 200, 30, 10))
        wait_for_marks(page, ORANGE, [242, 181, 358, 219], 4)
        page.shows("#readings", "x", 600, 1)
        assert "µm" in page.text("#readings") and not page["#add-beam"].is_displayed()
        page["#draw-target"].click()
        page.mouse((340, 230))
        page.shows("#readings", "to target", 100, 3)
        page["#target-here"].click()
        page.shows("#readings", "to target", 0, 0.01)
        page["#legend [name=beam]"].click()
        wait_for_marks(page, ORANGE, [])
    assert daemon.status()["outputs"][1]["streams"] == ["default"]


@pytest.mark.parametrize(
    ("chain", "expected"),
    [
        ("spots level=500", [198, 148, 401, 301]),
        ("flip | bin | edge_points high=20 pixel=3um", [200, 150, 400, 300]),
        ("windows list=180,100,300,250 above=500", [180, 100, 480, 350]),
        ("caliper from=100,220 to=500,220 width=60", [100, 190, 500, 250]),
        ("rotate degrees=30 | spots level=500", []),
    ],
)
def test_each_kind_of_table_is_drawn_where_it_is_in_the_raw_frame(start, page, chain, expected):
    daemon, image = start("--chain", chain), np.zeros((480, 640), "uint16")
    image[150:300, 200:400] = 1000
    with site(daemon.serve) as web:
        page.open(web, daemon, image)
        page.says("#table p", "Positions and lengths" if expected else "It is not drawn")
        wait_for_marks(page, ORANGE, expected, 4)
        if "caliper" in chain:
            page.shows("#readings", "gap", 200, 0.01)


@pytest.mark.parametrize("chain", ["profile", "histogram bins=65536"])
def test_a_profile_and_a_histogram_are_plotted(start, page, chain):
    daemon = start("--chain", chain)
    script = """const {datasets} = Chart.getChart(arguments[0]).data;
        return datasets.flatMap((set) => set.data).sort((a, b) => b.y - a.y)[0]"""
    image = np.full((48, 640), 5, "uint16")
    image[:, 321], image[0, 0] = 700, 0
    with site(daemon.serve) as web:
        page.open(web, daemon, image)
        highest = wait_until(lambda: page.browser.execute_script(script, page["#table canvas"]))
    expected = (321, 700) if chain == "profile" else (5, 48 * 639 - 1)
    assert (highest["x"], highest["y"]) == pytest.approx(expected, abs=0.01)


def wait_for_plot(daemon):
    daemon.wait_for(lambda s: any(client.get("mode") == "skip" for client in s["clients"]["list"]))


def test_the_plot_has_every_frame_and_marks_gaps_and_is_saved_as_csv(start, page, tmp_path):
    daemon, values = start("--chain", "stats"), np.random.default_rng(0).integers(0, 999, 3000)
    values[1500:] += 1000
    with site(daemon.serve) as web, rimlight.Producer(daemon.serve) as producer:
        producer.send(np.zeros((2, 2), "uint16"))
        producer.flush()
        page.browser.get(f"{web.url}#column=mean")
        wait_for_plot(daemon)
        with rimlight.Subscriber(daemon.serve) as beside:
            times = []
            for index, value in enumerate(values):
                producer.send(np.full((2, 2), value, "uint16"), frame=1 + index + 7 * (index > 99))
                times.append(beside.read().header["received_ns"])
        page.shows("#statistics", "Values", 3000)
        page.shows("#statistics", "Missed", 7)
        page.shows("#statistics", "Mean", values.mean(), 0.01)
        page.shows("#statistics", "Deviation", values.std(ddof=1), 0.5)
        slope = np.polyfit((np.array(times) - times[0]) / 60e9, values, 1)[0]
        page.shows("#statistics", "Drift", slope, slope / 1000)
        script = "return Chart.getChart(arguments[0]).data.datasets.map((set) => set.data.length)"
        assert page.browser.execute_script(script, page["#time-plot canvas"])[2] == 3
        assert page.browser.execute_script(script, page["#xy-plot canvas"])[0] > 100
        with page.download(tmp_path, "#save-csv", "default-main.csv").open() as file:
            rows = list(csv.DictReader(file))
    assert [float(row["mean"]) for row in rows] == values.tolist()
    assert [int(row["time_ns"]) for row in rows] == times
    assert (rows[100]["frame"], rows[100]["lost_before"]) == ("108", "7")


def test_a_stopped_web_server_slows_no_stream_and_the_plot_counts_what_it_missed(start, page):
    daemon, image = start("--chain", "stats", "--memory", "32M"), np.ones((2, 2), "uint16")
    with site(daemon.serve) as web, rimlight.Producer(daemon.serve) as producer:
        producer.send(image)
        producer.flush()
        page.browser.get(web.url)
        wait_for_plot(daemon)
        producer.send(image)
        page.shows("#statistics", "Values", 1)
        web.process.send_signal(signal.SIGSTOP)
        skips = lambda c: c.get("mode") == "skip" and c["skipped_results"]  # noqa: E731
        while not any(map(skips, daemon.status()["clients"]["list"])):
            for _ in range(500):
                producer.send(image)
        producer.flush()
        web.process.send_signal(signal.SIGCONT)
        daemon.wait_for(
            lambda s: not any(c.get("backlog") for c in s["clients"]["list"] if skips(c))
        )
        producer.send(image)
        counted = lambda: sum(page.number("#statistics", n) for n in ("Values", "Missed"))  # noqa: E731
        wait_until(counted, lambda seen: seen == producer.counts["sent"] - 1)
        assert page.number("#statistics", "Missed")


def test_the_series_keeps_only_its_newest_records(start, page):
    script = """const [done] = arguments;
        const {Series, RECORDS_MAX} = await import("./series.js");
        const series = new Series();
        for (let first = 0; first < RECORDS_MAX + 3000; first += 1000) {
            const records = Float64Array.from({length: 7000}, (_, i) => first + Math.floor(i / 7));
            series.add({log: 1, next: 0, missed: 0, columns: ["x"], units: [""], records});
        }
        done([series.count, series.reader("x")(series.count - 1) - series.reader("x")(0)])"""
    with site(start().serve) as web:
        page.browser.get(web.url)
        wrapped = f"(async () => {{ {script} }})()"
        assert page.browser.execute_async_script(wrapped) == [1 << 19, (1 << 19) - 1]


def test_values_that_later_frames_did_not_give_are_marked_as_old(start, page):
    daemon = start("--chain", "copy")
    rimlight.add(daemon.serve, "part", "crop x=20 width=30 | stats")
    with site(daemon.serve) as web:
        page.open(web, daemon)
        client, small = daemon.client(), np.ones((8, 8), "uint16")
        # The page asks for the table only after a status has listed its columns.
        wait_until(lambda: client.process(RAMP) and page.number("#readings", "y") == 23.5)
        wait_until(lambda: client.process(small) and "s ago" in page.text("#readings.old"))
        page.feed(daemon)
        wait_until(lambda: not page.text("#readings.old"))


@pytest.mark.slow
def test_the_series_survives_another_selection_and_a_restart_and_follows_changes(start, page):
    daemon, image = start("--chain", "stats"), np.ones((4, 4), "uint16")
    rimlight.add(daemon.serve, "other", "stats")

    def send(daemon, count):
        wait_for_plot(daemon)
        for _ in range(count):
            daemon.client().process(image, stream="cam")

    with site(daemon.serve) as web:
        daemon.client().process(image, stream="cam")
        page.browser.get(web.url)
        send(daemon, 3)
        page.choose("#output", "other")
        page.shows("#statistics", "Values", 3)
        daemon.stop()
        second = start("--chain", "stats", serve=daemon.serve)
        second.client().process(image, stream="another")
        page.says("#notice", "Waiting for the stream cam.")
        client = second.client()
        wait_until(lambda: client.process(image, stream="cam") and "≥" in page.text("#statistics"))
        assert page.number("#statistics", "Values") > 3
        rimlight.set(second.serve, "main", "stats.above=0.5")
        send(second, 2)
        page.shows("#statistics", "Since change", 2)
