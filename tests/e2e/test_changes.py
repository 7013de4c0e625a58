"""Changing chains and calibrations while frames flow, and watching that."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import oracle
import pytest
import rimlight
import tifffile
from harness import TIMEOUT, noise, run, running


def test_100_changes_under_full_load_lose_no_frame_and_each_matches_its_revision(start):
    chains = {1: "median | threshold level=0"}
    daemon, done = start("--chain", chains[1], "--memory", "16M"), threading.Event()
    images = [noise((48, 64), seed=seed) for seed in range(5)]

    def produce():
        with rimlight.Producer(daemon.serve) as producer:
            while not done.is_set():
                producer.send(images[producer.counts["sent"] % 5])
            producer.send(images[producer.counts["sent"] % 5], meta="last")

    def change():
        try:
            for number in range(1, 101):
                chain = (
                    "sobel norm=l1"
                    if number % 10 == 5
                    else f"median | threshold level={600 * number}"
                )
                whole = number % 10 in (5, 6)
                chains[
                    rimlight.set(
                        daemon.serve, "main", chain if whole else f"threshold.level={600 * number}"
                    )
                ] = chain
        finally:
            done.set()

    with rimlight.Subscriber(daemon.serve) as subscriber, ThreadPoolExecutor() as pool:
        work = [pool.submit(produce)]
        frames = [subscriber.read(TIMEOUT)]
        work.append(pool.submit(change))
        while frames[-1].meta != "last":
            frames.append(subscriber.read(TIMEOUT))
    assert not any(job.result() for job in work) and sorted(chains) == list(range(1, 102))
    assert [frame.frame for frame in frames] == list(range(len(frames)))
    assert len({frame.revision for frame in frames}) > 50
    expected = {
        (revision, i): oracle.apply(chain, image)
        for revision, chain in chains.items()
        for i, image in enumerate(images)
    }
    for frame in frames:
        assert frame.chain == chains[frame.revision]
        assert np.array_equal(frame.array, expected[frame.revision, frame.frame % 5])


def test_changing_a_threshold_compiles_nothing(start):
    daemon = start("--chain", "despeckle threshold=5 | canny low=20 high=50")
    client = daemon.client().subscribe()
    client.process(noise((9, 9), "uint8"))
    built = daemon.status()["engine"]["programs_built"]
    done = run("rimlight", "set", "main", "canny.high=80", "Despeckle.threshold=9", env=daemon.at)
    assert done.stdout == "main is at revision 2\n"
    client.process(noise((9, 9), "uint8"))
    assert [client.receive().header["thresholds"] for _ in "12"] == [[20, 50], [20, 80]]
    assert daemon.status()["engine"]["programs_built"] == built > 0


def test_moving_a_region_needs_no_new_dark_and_compiles_nothing(start, tmp_path):
    image, dark = noise((2, 20, 30), "uint8")
    tifffile.imwrite(tmp_path / "dark.tif", dark)
    daemon = start("--chain", "crop x=1 width=9 | flatfield dark=dark", "--state", tmp_path)
    client = daemon.client().subscribe()
    client.process(image)
    built = daemon.status()["engine"]["programs_built"]
    (tmp_path / "dark.tif").unlink()
    rimlight.set(daemon.serve, "main", "crop.x=6 crop.y=3 crop.width=11")
    client.process(image)
    for region in np.s_[:, 1:10], np.s_[3:, 6:17]:
        assert np.array_equal(client.receive().image, (image - dark.astype("f4"))[region])
    assert daemon.status()["engine"]["programs_built"] == built > 0


def test_an_edit_reads_only_the_calibration_that_it_names(start, tmp_path):
    for name, value in ("dark", 10), ("other", 20):
        tifffile.imwrite(tmp_path / f"{name}.tif", np.full((4, 4), value, "uint8"))
    daemon = start("--chain", "flatfield dark=dark", "--state", tmp_path)
    client = daemon.client().subscribe()

    def corrected_after(edit):
        rimlight.set(daemon.serve, "main", edit)
        client.process(np.full((4, 4), 100, "uint8"))
        return np.unique(client.receive().image).tolist()

    (tmp_path / "dark.tif").unlink()
    assert corrected_after("flatfield.pedestal=1") == [91]
    assert corrected_after("flatfield.pedestal=2") == [92]
    assert corrected_after("flatfield.dark=other") == [82]
    tifffile.imwrite(tmp_path / "other.tif", np.full((4, 4), 30, "uint8"))
    assert corrected_after("flatfield.pedestal=3") == [83]
    assert corrected_after("flatfield.dark=other") == [73]


def test_a_bad_change_is_refused_whole_and_the_old_chain_runs_on(start):
    daemon = start("--chain", "median | median")
    for output, text, cause in [
        ("mian", "copy", '"main"'),
        ("raw", "copy", "cannot be changed"),
        ("main", "sobol", '"sobel"'),
        ("main", "median.size=5", "median:2"),
        ("main", "median:1.size=5 median:2.size=4", "size=4"),
        ("main", "median:1.sise=5", '"size"'),
        ("main", "sobel.norm=l1", "stage of this chain"),
        ("main", "crop x=50", "frames of default"),
    ]:
        daemon.client().process(noise((9, 9)))  # so that the stream counts as live
        done = run("rimlight", "set", output, text, env=daemon.at)
        assert done.returncode == 1 and cause in done.stderr, text
    assert (
        daemon.status()["outputs"][0].items() >= {"chain": "median | median", "revision": 1}.items()
    )
    assert daemon.client().process(noise((9, 9)))["outcome"] == "processed"


def test_two_producers_on_one_stream_are_warned(start, caplog):
    daemon = start("--chain", "copy")
    with rimlight.Producer(daemon.serve, "cam"), rimlight.Producer(daemon.serve, "cam"):
        assert "two producers" in caplog.text
    pushers = daemon.pusher(), daemon.pusher()
    for number in range(3):
        assert "two producers" not in daemon.log
        pushers[number % 2].send(noise((2, 2)))
        daemon.settle(number + 1)
    assert "two producers send the stream default" in daemon.log


def test_watch_shows_rates_latencies_and_losses_of_streams_and_clients(start):
    daemon = start("--chain", "copy")
    for number in 0, 4:
        daemon.client().process(np.zeros((2, 2)), stream="bad", frame=number)
    with (
        rimlight.Subscriber(daemon.serve, mode="latest"),
        running("traffic", "send", 8, 8, "uint8", 10**6, 100, "copy", env=daemon.at),
    ):
        daemon.wait_for(lambda status: status["frames"]["processed"])
        last = run("rimlight", "status", "--watch", "--count", 2, env=daemon.at).stdout.rpartition(
            "daemon "
        )[2]
    rate, p50, p99 = map(float, re.search(r"\ndefault +(\S+) +(\S+) +(\S+)", last).groups())
    assert 0 < rate <= 110 and 0 < p50 <= p99
    assert re.search(r"\nbad +0\.0 .* 2 malformed, 3 skipped by the producer", last)
    assert "local, from default" in last and re.search("to default/main .* skipped for newer", last)


@pytest.mark.parametrize(("name", "cause"), [("dark.TIF", "without its"), ("twin", "twin.tiff")])
def test_a_calibration_that_no_chain_could_use_is_refused(start, tmp_path, name, cause):
    (tmp_path / "twin.tiff").touch()
    done = run("rimlight", "calibrate", "dark", "--name", name, env=start("--state", tmp_path).at)
    assert done.returncode and cause in done.stderr
