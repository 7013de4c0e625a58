"""Which gaps between a producer's frame numbers count as losses."""

import pytest
import rimlight
from harness import TIMEOUT, finish, noise, run, running, wait_until

STEPS = "[stream pulses]\nframe-step = 4\n[stream stamps]\nFrame-Step = ANY\n"


@pytest.fixture
def flags(tmp_path):
    (tmp_path / "a.ini").write_text(STEPS)
    return "--chain", "copy", "--config", tmp_path / "a.ini"


def test_each_stream_counts_gaps_by_its_own_frame_step(start, flags):
    daemon = start(*flags)
    expected = {"pulses": [0, 0, 1, 4, 4], "stamps": [0] * 5, "plain": [0, 3, 10, 25, 25]}
    clients = {stream: daemon.client().subscribe(stream) for stream in expected}
    for number in 100, 104, 112, 128, 0:
        for stream, client in clients.items():
            client.process(noise((2, 2)), stream=stream, frame=number)
    for stream, client in clients.items():
        assert [client.receive().header["missing"] for _ in range(5)] == expected[stream]
    assert [stream["skipped"] for stream in daemon.status()["streams"]] == [4, 0, 25]
    config = rimlight.config(daemon.serve)
    assert "frame-step = 4\n" in config and "frame-step = any\n" in config


def test_a_frame_without_a_readable_number_takes_the_place_of_the_next_one(start, flags):
    daemon = start(*flags)
    for stream, step in ("pulses", 4), ("plain", 1):
        client, seen = daemon.client().subscribe(stream), []
        for number in 0, "broken", 2, "broken", "broken", 6, None, 8:
            frame = number * step if isinstance(number, int) else number
            client.process(noise((2, 2)), stream=stream, frame=frame)
            if number != "broken":
                header = client.receive().header
                seen.append((header["frame"] / step, header["missing"]))
        assert seen == [(0, 0), (2, 1), (6, 4), (7, 4), (8, 4)]
    assert [stream["skipped"] for stream in daemon.status()["streams"]] == [1, 1]


def test_clients_count_by_the_frame_step_across_a_restart(start, flags, tmp_path):
    serve = f"ipc://{tmp_path}/serve"
    daemon = start(*flags, serve=serve)
    with (
        rimlight.Subscriber(serve, "pulses", timeout=TIMEOUT) as pulses,
        rimlight.Subscriber(serve, "stamps", timeout=TIMEOUT) as stamps,
        running("rimlight", "recv", "pulses", "--count", 2, env=daemon.at) as recv,
    ):

        def all_subscribed():
            for subscriber in pulses, stamps:
                with pytest.raises(rimlight.Timeout):
                    subscriber.read(0.01)
            return daemon.status()["clients"]["subscribers"] == 3

        for number, lost in (0, 0), (12, 2):
            if number:
                daemon.stop()
                daemon = start(*flags, serve=serve)
            wait_until(all_subscribed)
            for stream in "pulses", "stamps":
                daemon.client().process(noise((2, 2)), stream=stream, frame=number)
            assert (pulses.read(TIMEOUT).lost_before, stamps.read(TIMEOUT).lost_before) == (lost, 0)
        assert "2 frames lost" in finish(recv, 1)[1]


@pytest.mark.parametrize("step", ["0", "-4", "1.5", "some"])
def test_a_frame_step_is_a_whole_number_or_any(tmp_path, step):
    (tmp_path / "a.ini").write_text(f"[stream a]\nframe-step = {step}\n")
    done = run("rimlightd", "--check", "--config", tmp_path / "a.ini")
    assert done.returncode == 2 and f'"{step}" is not a valid step' in done.stderr
