"""The Python package."""

import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import rimlight
import zmq
from harness import TESTS, TIMEOUT, noise
from rimlight._dealer import Dealer


@pytest.fixture
def at(start, transport):
    return start("--chain", "copy").serve


def test_any_layout_comes_back_with_its_meta(at, transport):
    image = noise((30, 40))
    images = [
        image,
        image.T,
        np.asfortranarray(image),
        image[::-2, 1::3],
        image.astype(">u2"),
        noise((5, 7, 3), "uint8"),
        image.astype("f4"),
        np.broadcast_to(image[0], (900, 40)),
        noise((700, 900)),
        image[:1, :1],
    ]
    with (
        rimlight.Subscriber(at, "cam1") as frames,
        rimlight.Producer(at, stream="cam1") as producer,
    ):
        assert frames.is_local == (transport == "local")
        for number, sent in enumerate(images):
            producer.send(sent, meta={"n": np.int64(number), "µ": '"\n'})
        for number, (sent, frame) in enumerate(zip(images, frames, strict=False)):
            np.testing.assert_array_equal(frame.array, sent)
            assert (frame.frame, frame.seq, frame.lost_before, frame.revision) == (
                number,
                number,
                0,
                1,
            )
            assert frame.meta == {"n": number, "µ": '"\n'} and frame.chain == "copy"
    assert producer.counts["processed"] == len(images)


def test_the_header_is_the_same_as_on_the_plain_socket(start, transport):
    daemon = start("--chain", "crop x=1 y=2 | canny | pack")
    plain = daemon.subscriber()
    with rimlight.Subscriber(daemon.serve) as frames, rimlight.Producer(daemon.serve) as producer:
        packed = noise(600, "uint8").tobytes()
        producer.send(packed, format="Mono12p", shape=(20, 20), frame=2**63, time_ns=7, meta=3)
        assert frames.read(TIMEOUT).header == plain.receive().header


def test_a_kept_array_stays_and_a_borrowed_one_is_read_only(at):
    with rimlight.Subscriber(at) as frames, rimlight.Producer(at) as producer:
        kept = []
        for number in range(50):
            producer.send(np.full((99, 99), number, "u2"))
            kept.append(frames.read(TIMEOUT).array)
        producer.acquire((9, 9), "u1").fill(1)
        slot = producer.acquire((9, 9), "u1")
        slot.fill(5)
        producer.commit(slot)
        with frames.borrow(TIMEOUT) as frame:
            assert (frame.array == 5).all() and not frame.array.flags.writeable
    assert all((array == number).all() for number, array in enumerate(kept))


def test_a_reader_of_5_in_100_frames_gets_the_newest_each_time(at):
    with rimlight.Subscriber(at, mode="latest") as frames, rimlight.Producer(at) as producer:
        with pytest.raises(rimlight.Timeout):
            frames.read(0)  # which leaves a request behind
        for turn in range(1, 6):
            for _ in range(20):
                producer.send(noise((9, 9)))
                time.sleep(0.01)  # the camera's pace
            producer.flush()
            frame = frames.read(TIMEOUT)
            assert (frame.frame, frame.lost_before) == (20 * turn - 1, 19)


def test_a_rejection_is_raised_and_counted_by_the_subscriber(start, transport):
    at = start("--chain", "sobel").serve
    with rimlight.Subscriber(at) as frames, rimlight.Producer(at) as producer:
        producer.send(noise((9, 9, 3), "uint8"))
        with pytest.raises(rimlight.Rejected, match=r"frame 0 .*gray"):
            producer.flush()
        producer.send(noise((9, 9)), frame=4)
        assert frames.read(TIMEOUT).lost_before == 4


@pytest.mark.parametrize(
    ("image", "keys", "cause"),
    [
        (np.zeros((2, 2)), {}, "float64"),
        (noise(5), {}, "shape"),
        (noise((0, 5)), {}, "0 bytes"),
        (noise((2, 2)), {"frame": -1}, "frame"),
        (noise((2, 2)), {"meta": "x" * 70_000}, "limit"),
    ],
)
def test_a_mistake_shows_at_its_call(daemon, image, keys, cause):
    with rimlight.Producer(daemon.serve) as producer, pytest.raises(ValueError, match=cause):
        producer.send(image, **keys)


def test_a_wrong_address_or_name_names_the_cause(daemon, tmp_path):
    with pytest.raises(rimlight.Disconnected, match="start rimlightd"):
        rimlight.Producer(f"ipc://{tmp_path}/none", timeout=0.1)
    with pytest.raises(ValueError, match="not an address"):
        rimlight.status("localhost")
    with pytest.raises(ValueError, match="a topic as a later argument"):
        rimlight.Subscriber("cam/main")
    with pytest.raises(rimlight.Error, match='"main"'):
        rimlight.Subscriber(daemon.serve, "cam/mian")
    with pytest.raises(rimlight.Error, match="valid stream"):
        rimlight.Producer(daemon.serve, "a b")


def test_sending_does_not_block_on_a_socket_without_a_peer(tmp_path):
    # A handshake with a socket of another type can remove the peer just after `send` has looked
    # for a disconnection. Whether it does depends on timing in libzmq, so the test removes it.
    address = f"ipc://{tmp_path}/none"
    dealer = Dealer(address)
    dealer._socket.disconnect(address)
    assert not dealer._socket.poll(0, zmq.POLLOUT) and not dealer._monitor.poll(0)
    sender = threading.Thread(target=dealer.send, args=[b"{}"], daemon=True)
    sender.start()
    sender.join(TIMEOUT)
    assert not sender.is_alive()
    dealer.close()


def test_a_stalled_subscriber_is_cut_off_told_and_keeps_what_it_borrowed(start, transport):
    daemon = start("--chain", "copy", "--memory", "16M", "--stall", "0.3s")
    with rimlight.Subscriber(daemon.serve) as frames, rimlight.Producer(daemon.serve) as producer:
        producer.send(np.zeros((256, 256), "u2"))
        with frames.borrow(TIMEOUT) as frame:
            for number in range(1, 200):
                producer.send(np.full((256, 256), number, "u2"))
            producer.flush()
            assert not frame.array.any()
        assert daemon.status()["clients"]["cut_off"] == 1
        with pytest.raises(rimlight.CutOff, match="--stall"):
            for frame in frames:
                assert (frame.array == frame.frame).all()
        with ThreadPoolExecutor() as pool:
            reading = pool.submit(frames.read, TIMEOUT)
            daemon.wait_for_subscribers(1)
            producer.send(noise((2, 2)))
            assert reading.result().lost_before == 199 - frame.frame


def test_drop_never_keeps_a_producer_waiting(start, transport):
    daemon, acks = (
        start("--chain", "copy", "--memory", "32M", "--overflow", "drop", "--stall", "1h"),
        [],
    )
    with (
        rimlight.Subscriber(daemon.serve) as frames,
        rimlight.Producer(daemon.serve, on_ack=acks.append) as producer,
    ):
        for _ in range(300):
            producer.send(noise((256, 256)), timeout=TIMEOUT)
        read = [frames.read(TIMEOUT)]
        while read[-1].frame < 299:
            read.append(frames.read(TIMEOUT))
    assert sorted(ack.position for ack in acks) == list(range(300))
    assert (
        producer.counts["dropped"]
        == sum(frame.lost_before for frame in read)
        == 300 - len(read)
        > 0
    )


def test_unacknowledged_frames_go_to_the_next_daemon(start, transport, tmp_path):
    at = f"ipc://{tmp_path}/serve"
    first = start("--chain", "copy", serve=at)
    with rimlight.Subscriber(at) as frames, rimlight.Producer(at) as producer:
        producer.send(noise((9, 9)))
        producer.flush()
        assert not frames.read(TIMEOUT).restarted
        held = producer.acquire((9, 9), "u2")
        first.kill()
        held.fill(7)
        producer.commit(held)
        with pytest.raises(rimlight.Disconnected):
            producer.flush(0.2)
        second = start("--chain", "copy", serve=at)
        with ThreadPoolExecutor() as pool:
            reading = pool.submit(frames.read, TIMEOUT)
            second.wait_for_subscribers(1)
            producer.flush(TIMEOUT)
            frame = reading.result()
    assert (frame.frame, frame.restarted, frame.lost_before) == (1, True, 0) and (
        frame.array == 7
    ).all()


def test_status_counts_for_each_client(at, transport):
    with (
        rimlight.Subscriber(at, "cam1/raw", "latest") as frames,
        rimlight.Producer(at, "cam1") as producer,
    ):
        for _ in range(3):
            producer.send(noise((2, 2)))
        producer.flush()
        frames.read(TIMEOUT)
        reader, sender = rimlight.status(at)["clients"]["list"]
    assert (
        reader.items()
        >= {
            "transport": transport,
            "topic": "cam1/raw",
            "delivered": 1,
            "skipped_results": 2,
        }.items()
    )
    assert (sender["stream"], sender["frames"]["processed"]) == ("cam1", 3)


@pytest.mark.skipif(not shutil.which("git"), reason="it needs git")
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_installs(source, tmp_path):
    pytest.importorskip("flit_core")
    shutil.copytree(TESTS.parent / "client/python", tmp_path / "repo/client/python")
    pip, offline = (
        [sys.executable, "-m", "pip", "-q"],
        ["--no-deps", "--no-index", "--no-build-isolation"],
    )
    if source == "git":
        commit = (
            "git init -q && git add . && git -c user.name=t -c user.email=t@localhost commit -qm t"
        )
        subprocess.run(commit, shell=True, cwd=tmp_path / "repo", check=True)
        package = f"git+file://{tmp_path}/repo#subdirectory=client/python"
    else:
        subprocess.run([*pip, "wheel", *offline, "repo/client/python"], cwd=tmp_path, check=True)
        (package,) = tmp_path.glob("*.whl")
    subprocess.run([*pip, "install", *offline, "--target", tmp_path / "site", package], check=True)
    subprocess.run(
        [sys.executable, "-c", "from rimlight import Producer"], cwd=tmp_path / "site", check=True
    )
    assert (tmp_path / "site/rimlight/py.typed").exists()


def test_a_frame_committed_after_a_restart_keeps_its_stream(start, transport, tmp_path):
    at = f"ipc://{tmp_path}/serve"
    first = start("--chain", "copy", serve=at)
    with rimlight.Producer(at, "cam1") as producer:
        held = producer.acquire((9, 9), "u2")
        first.kill()
        with rimlight.Subscriber(start("--chain", "copy", serve=at).serve, "cam1") as frames:
            producer.commit(held)
            producer.flush(TIMEOUT)
            assert frames.read(TIMEOUT).frame == 0


def test_what_a_new_daemon_made_before_the_subscriber_was_back_counts_as_lost(start, tmp_path):
    at = f"ipc://{tmp_path}/serve"
    first = start("--chain", "copy", serve=at)
    with rimlight.Subscriber(at) as frames, ThreadPoolExecutor() as pool:
        first.client().process(noise((2, 2)), frame=50)
        frames.read(TIMEOUT)
        first.kill()
        second = start("--chain", "copy", serve=at)
        for _ in range(3):
            second.client().process(noise((2, 2)))
        reading = pool.submit(frames.read, TIMEOUT)
        second.wait_for_subscribers(1)
        second.client().process(noise((2, 2)))
        assert reading.result().lost_before == 3


def test_a_raw_viewer_makes_no_frame_too_large(start):
    daemon = start("--chain", "copy", "--memory", "16M")
    with rimlight.Subscriber(daemon.serve, "default/raw") as frames:
        assert daemon.client().process(noise((1200, 1200)))["outcome"] == "processed"
        daemon.client().process(noise((2, 2)))
        with pytest.raises(rimlight.Error, match="raise --memory"):
            frames.read(TIMEOUT)
        assert frames.read(TIMEOUT).lost_before == 1
