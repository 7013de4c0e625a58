"""Small frames share a launch, in which each is turned and remapped by itself."""

import numpy as np
import rimlight
import tifffile
from harness import TIMEOUT, noise


def test_a_batch_gives_each_frame_its_own_result(start, tmp_path):
    rows, columns = np.indices((9, 14), "float32")
    tifffile.imwrite(tmp_path / "shift.tif", np.stack([columns + 2, rows + 1]))
    daemon = start("--chain", "rotate degrees=90 | remap map=shift", "--state", tmp_path)
    images = noise((40, 21, 30))
    with rimlight.Subscriber(daemon.serve) as results, rimlight.Producer(daemon.serve) as producer:
        for image in images:  # they pile up while the chain is compiled
            producer.send(image)
        for image in images:
            assert np.array_equal(results.read(TIMEOUT).array, np.rot90(image, -1)[1:10, 2:16])
        assert daemon.settle(len(images))["engine"]["jobs_done"] < len(images) / 2


def test_frames_that_a_map_enlarges_go_in_small_batches(start, tmp_path):
    tifffile.imwrite(tmp_path / "large.tif", np.ones((2, 2048, 2048), "float32"))
    daemon = start("--chain", "remap map=large | stats", "--state", tmp_path)
    images = noise((40, 4, 4))
    with rimlight.Subscriber(daemon.serve) as results, rimlight.Producer(daemon.serve) as producer:
        for image in images:
            producer.send(image)
        assert [results.read(TIMEOUT).values["mean"] for _ in images] == list(images[:, 1, 1])
    assert daemon.settle(len(images))["engine"]["jobs_done"] >= len(images) / 4
