"""Small frames share a launch, and each must still get its own measurement."""

import numpy as np
import pytest
import rimlight
from harness import TIMEOUT


def test_a_batch_gives_each_frame_its_own_beam(start):
    daemon = start("--chain", "beam")
    rows, columns = np.ogrid[:64, :96]
    beams = [(30 + number, 2 + number % 4, number % 5 != 0) for number in range(40)]
    with rimlight.Subscriber(daemon.serve) as results, rimlight.Producer(daemon.serve) as producer:
        for x, sigma, is_on in beams:  # they pile up while the chain is compiled
            light = 5e4 * np.exp(-((columns - x) ** 2 + (rows - 32) ** 2) / (2 * sigma**2))
            producer.send((x + is_on * light).round().astype("uint16"))
        for x, sigma, is_on in beams:
            row = results.read(TIMEOUT).values
            assert (row["found"], row["background"]) == (is_on, x)
            expected = [x, 4 * sigma] if is_on else [np.nan, np.nan]
            assert [row["x"], row["d_major"]] == pytest.approx(expected, abs=0.01, nan_ok=True)
        assert daemon.settle(len(beams))["engine"]["jobs_done"] < len(beams) / 2


def test_a_batch_gives_each_frame_its_own_edges_and_level(start):
    daemon = start("--chain", "caliper from=0,15 to=95,15")
    bars = [(10 + number, 100 * (number % 4)) for number in range(40)]
    with rimlight.Subscriber(daemon.serve) as results, rimlight.Producer(daemon.serve) as producer:
        for width, height in bars:
            image = np.zeros((32, 96), "uint16")
            image[:, 20 : 20 + width] = height
            producer.send(image)
        for width, height in bars:
            frame = results.read(TIMEOUT)
            assert frame.table["x"] == pytest.approx([19.5, 19.5 + width] if height else [])
            assert frame.header["level"] == pytest.approx(max(height / 4, 1), 0.1)
        assert daemon.settle(len(bars))["engine"]["jobs_done"] < len(bars) / 2
