"""Keeps a stream flowing while a test does something that must not disturb it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import rimlight
from harness import TIMEOUT


@contextmanager
def steady_stream(daemon, topic, image_of, holds=lambda frame: True):
    """Sends `image_of(number)` from before the block until after it. Every result must arrive, and
    `holds` must accept it."""
    done, flowing = threading.Event(), threading.Event()

    def send_and_check():
        with (
            rimlight.Subscriber(daemon.serve, topic) as subscriber,
            rimlight.Producer(daemon.serve, topic.partition("/")[0]) as producer,
        ):
            number, is_last = 0, False
            while not is_last:
                is_last = done.wait(0.005)
                for offset in range(4):
                    producer.send(image_of(number + offset))
                for _ in range(4):
                    frame = subscriber.read(TIMEOUT)
                    assert (frame.frame, frame.lost_before) == (number, 0) and holds(frame), frame
                    number += 1
                flowing.set()

    with ThreadPoolExecutor() as pool:
        checking = pool.submit(send_and_check)
        try:
            assert flowing.wait(TIMEOUT)
            yield
        finally:
            done.set()
            checking.result()
