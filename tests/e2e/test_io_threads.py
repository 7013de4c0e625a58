"""Each of several cameras gets one of ZeroMQ's threads to itself."""

from pathlib import Path

import zmq
from harness import TIMEOUT, frame_parts, noise

CAMERAS = 4


def watched(daemon):
    """How many descriptors each epoll set holds: a thread of libzmq's has one."""
    process = Path(f"/proc/{daemon.process.pid}")
    return {
        link.name: (process / "fdinfo" / link.name).read_text().count("tfd:")
        for link in list((process / "fd").iterdir())
        if link.resolve().name == "anon_inode:[eventpoll]"
    }


def gains(daemon, before):
    return [count - before[name] for name, count in watched(daemon).items() if count > before[name]]


def test_cameras_that_connect(start):
    daemon = start("--chain", "copy", "--io-threads", CAMERAS)
    daemon.client().process(noise((2, 2)))
    before = watched(daemon)
    for number in range(CAMERAS):
        daemon.pusher().send(noise((2, 2)))
        daemon.settle(number + 2)
    assert gains(daemon, before) == [1] * CAMERAS


def test_cameras_that_are_connected_to(start, tmp_path):
    addresses = [f"ipc://{tmp_path}/{number}" for number in range(CAMERAS)]
    flags = [f"--ingest=pull+connect:{address}" for address in addresses]
    daemon = start("--chain", "copy", "--io-threads", CAMERAS, *flags)
    daemon.client().process(noise((2, 2)))
    before = watched(daemon)
    with zmq.Context() as context:
        cameras = [context.socket(zmq.PUSH) for _ in addresses]
        for camera, address in zip(cameras, addresses, strict=True):
            camera.sndtimeo = 1000 * TIMEOUT
            camera.bind(address)
            camera.send_multipart(frame_parts(noise((2, 2))))
        daemon.settle(CAMERAS + 1)
        spread = gains(daemon, before)
        context.destroy(linger=0)
    assert spread == [1] * CAMERAS
