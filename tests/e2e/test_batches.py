"""Small frames that wait share a launch, and give what each would give alone."""

import numpy as np
import pytest
import rimlight
import tifffile
from batches import send_together, send_until_batched
from harness import TIMEOUT, noise

COUNT = 48


@pytest.mark.parametrize(
    ("chain", "shape", "dtype"),
    [
        ("gray | median | sobel", (32, 64), "uint8"),
        ("gray | median | sobel", (9, 13, 3), "uint16"),
        ("gaussian sigma=2.5 size=15 | bin | threshold level=128 | pack", (41, 70), "uint8"),
        ("gaussian sigma=1 | canny high=80%", (45, 67), "uint16"),
    ],
)
def test_a_batch_equals_its_frames_alone(start, transport, chain, shape, dtype):
    daemon = start("--chain", chain)
    images = [noise(shape, dtype, seed) >> seed % 3 for seed in range(COUNT)]
    images[20] = images[20][1:]
    with (
        rimlight.Subscriber(daemon.serve) as results,
        rimlight.Subscriber(daemon.serve, "default/raw") as raws,
        rimlight.Producer(daemon.serve) as producer,
    ):
        for first in send_until_batched(daemon, producer, images):
            together = [results.read(TIMEOUT) for _ in images]
            for number, (image, frame) in enumerate(zip(images, together, strict=True)):
                assert np.array_equal(raws.read(TIMEOUT).array, image)
                assert (frame.meta, frame.seq, frame.lost_before) == (number, first + number, 0)
        for image, batched in zip(images, together, strict=True):
            producer.send(image)
            alone = results.read(TIMEOUT)
            assert np.array_equal(batched.array, alone.array)
            assert batched.header.get("thresholds") == alone.header.get("thresholds")


def test_a_batch_gives_each_frame_its_own_result(start, tmp_path):
    rows, columns = np.indices((9, 14), "float32")
    tifffile.imwrite(tmp_path / "shift.tif", np.stack([columns + 2, rows + 1]))
    daemon = start("--chain", "rotate degrees=90 | remap map=shift", "--state", tmp_path)
    images = noise((40, 21, 30))
    with rimlight.Subscriber(daemon.serve) as results, rimlight.Producer(daemon.serve) as producer:
        for _ in send_until_batched(daemon, producer, images):
            for image in images:
                assert np.array_equal(results.read(TIMEOUT).array, np.rot90(image, -1)[1:10, 2:16])


def test_frames_that_a_map_enlarges_go_in_small_batches(start, tmp_path):
    tifffile.imwrite(tmp_path / "large.tif", np.ones((2, 2048, 2048), "float32"))
    daemon = start("--chain", "remap map=large | stats", "--state", tmp_path)
    images = noise((40, 4, 4))
    with rimlight.Subscriber(daemon.serve) as results, rimlight.Producer(daemon.serve) as producer:
        send_together(daemon, producer, images)
        assert [results.read(TIMEOUT).values["mean"] for _ in images] == list(images[:, 1, 1])
    assert daemon.settle(len(images))["engine"]["jobs_done"] >= len(images) / 4


def test_a_batch_gives_each_frame_its_own_level_and_histogram(start):
    daemon = start("--chain", "mask above=90% | histogram bins=10")
    rng = np.random.default_rng(0)
    images = [rng.integers(0, 50 + 1500 * number, (64, 96), "uint16") for number in range(40)]
    with rimlight.Subscriber(daemon.serve) as results, rimlight.Producer(daemon.serve) as producer:
        for _ in send_until_batched(daemon, producer, images):
            for image in images:
                frame, level = results.read(TIMEOUT), np.percentile(image, 90, method="lower")
                counts, edges = np.histogram(np.where(image > level, 0, image), 10)
                assert frame.header["level"] == level
                np.testing.assert_array_equal(frame.table["count"], counts)
                np.testing.assert_array_equal(frame.table["high"], edges[1:])


def test_a_batch_gives_each_frame_its_own_beam(start):
    daemon = start("--chain", "beam")
    rows, columns = np.ogrid[:64, :96]
    beams = [(30 + number, 2 + number % 4, number % 5 != 0) for number in range(40)]
    images = []
    for x, sigma, is_on in beams:
        light = 5e4 * np.exp(-((columns - x) ** 2 + (rows - 32) ** 2) / (2 * sigma**2))
        images.append((x + is_on * light).round().astype("uint16"))
    with rimlight.Subscriber(daemon.serve) as results, rimlight.Producer(daemon.serve) as producer:
        for _ in send_until_batched(daemon, producer, images):
            for x, sigma, is_on in beams:
                row = results.read(TIMEOUT).values
                assert (row["found"], row["background"]) == (is_on, x)
                expected = [x, 4 * sigma] if is_on else [np.nan, np.nan]
                assert [row["x"], row["d_major"]] == pytest.approx(expected, abs=0.01, nan_ok=True)


def test_a_batch_gives_each_frame_its_own_edges_and_level(start):
    daemon = start("--chain", "caliper from=0,15 to=95,15")
    bars = [(10 + number, 100 * (number % 4)) for number in range(40)]
    images = np.zeros((len(bars), 32, 96), "uint16")
    for image, (width, height) in zip(images, bars, strict=True):
        image[:, 20 : 20 + width] = height
    with rimlight.Subscriber(daemon.serve) as results, rimlight.Producer(daemon.serve) as producer:
        for _ in send_until_batched(daemon, producer, images):
            for width, height in bars:
                frame = results.read(TIMEOUT)
                assert frame.table["x"] == pytest.approx([19.5, 19.5 + width] if height else [])
                assert frame.header["level"] == pytest.approx(max(height / 4, 1), 0.1)
