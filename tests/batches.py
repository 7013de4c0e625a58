"""Makes frames share jobs, however fast the device is."""

import signal

ROUNDS_MAX = 20


def send_together(daemon, producer, images):
    """Sends the images while the daemon is stopped. Each frame's `meta` is its position."""
    buffers = [producer.acquire(image.shape, image.dtype) for image in images]
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        for number, (buffer, image) in enumerate(zip(buffers, images, strict=True)):
            buffer[:] = image
            producer.commit(buffer, meta=number)
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    producer.flush()


def send_until_batched(daemon, producer, images):
    """Sends the images in rounds, until one round takes fewer than half as many jobs as frames.

    The daemon runs frames singly while it pins the memory for a batch, so one round may not be
    enough. This yields after each round, with the number of its first frame.
    """
    jobs_before = 0
    for first in range(0, ROUNDS_MAX * len(images), len(images)):
        send_together(daemon, producer, images)
        yield first
        jobs = daemon.settle(first + len(images))["engine"]["jobs_done"]
        if jobs - jobs_before < len(images) / 2:
            return
        jobs_before = jobs
    raise AssertionError(f"the frames shared too few jobs in each of {ROUNDS_MAX} rounds")
