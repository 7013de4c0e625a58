"""Runs `rimlight send` and `rimlight recv`, and reads the files that the commands write."""

import cv2
import numpy as np
import rimlight
import tifffile
from harness import run, running


def read_pages(path):
    if path.suffix == ".tif":
        with tifffile.TiffFile(path) as file:
            return [page.asarray() for page in file.pages]
    return read_by_opencv(path)


def read_by_opencv(path):
    _, pages = cv2.imreadmulti(str(path), flags=cv2.IMREAD_UNCHANGED)
    return [page[..., 2::-1] if page.ndim == 3 else page for page in pages]


def sent_values(daemon, *paths):
    subscriber = daemon.subscriber()
    before = daemon.status()["frames"]["received"]
    done = run("rimlight", "send", *paths, "--at", daemon.serve)
    assert done.returncode == 0, done.stderr
    count = daemon.status()["frames"]["received"] - before
    return [subscriber.receive().image for _ in range(count)]


def assert_same(results, images):
    assert len(results) == len(images)
    for result, image in zip(results, images, strict=True):
        assert result.dtype == image.dtype
        np.testing.assert_array_equal(result, image)


def recording(daemon, path, *flags, **options):
    return running("rimlight", "recv", "-o", path, *flags, env=daemon.at, **options)


def send(daemon, images, **keys):
    daemon.wait_for_subscribers(1)
    with rimlight.Producer(daemon.serve) as producer:
        for image in images:
            producer.send(image, **keys)
