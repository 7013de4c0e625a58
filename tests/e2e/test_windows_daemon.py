"""The stages windows and profile in the daemon."""

import numpy as np
import rimlight
from batches import send_until_batched
from harness import TIMEOUT, noise

IMAGES = [noise((24, 32), seed=seed) for seed in range(48)]


def test_each_frame_of_a_batch_and_of_another_size_gets_its_own_tables(start, tmp_path):
    (tmp_path / "two.ini").write_text(
        "[output cells]\nchain = windows grid=0,0,16,2,2\n"
        "[output rows]\nchain = profile axis=y mode=sum\n"
    )
    daemon = start("--config", tmp_path / "two.ini")
    images = [*IMAGES, IMAGES[0][:20, :17].copy(), IMAGES[1]]
    with (
        rimlight.Subscriber(daemon.serve, "default/cells") as cells,
        rimlight.Subscriber(daemon.serve, "default/rows") as rows,
        rimlight.Producer(daemon.serve) as producer,
    ):
        for _ in send_until_batched(daemon, producer, images):
            for image in images:
                sums = [image[y : y + 16, x : x + 16].sum() for y in (0, 16) for x in (0, 16)]
                assert cells.read(TIMEOUT).table["sum"].tolist() == sums
                np.testing.assert_array_equal(rows.read(TIMEOUT).table["value"], image.sum(1))


def test_a_file_is_read_again_only_when_it_is_named(start, tmp_path):
    file, image = tmp_path / "cells.csv", IMAGES[0]
    file.write_text("0,0,4,4\n")
    daemon = start("--chain", "windows file=cells", "--state", tmp_path)
    with (
        rimlight.Subscriber(daemon.serve) as results,
        rimlight.Producer(daemon.serve) as producer,
    ):

        def sums_after(change):
            revision = rimlight.set(daemon.serve, "main", change)
            producer.send(image)
            return revision, results.read(TIMEOUT).table["sum"].tolist()

        file.write_text("1,1,4,4\n2,2,1,1\n")
        revision, sums = sums_after("windows.above=1")
        assert sums == [image[:4, :4].sum()]
        changed = revision + 1, [image[1:5, 1:5].sum(), image[2, 2]]
        assert sums_after("windows.file=cells") == changed
        assert sums_after("windows.file=cells") == changed, "the same file is no change"
