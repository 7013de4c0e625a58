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
