"""What clients are told when a frame and its results do not fit into --memory."""

import numpy as np
import pytest
import rimlight
from harness import TIMEOUT, finish, noise, running

SMALL = noise((8, 8))


def test_whoever_asks_for_a_raw_that_does_not_fit_is_told(start, transport, tmp_path):
    daemon = start("--chain", "copy", "--memory", "16M", "--state", tmp_path)
    large = noise((1536, 1024))  # 3 MiB: it fits into 8 MiB with one result, and not with two
    producer, main = daemon.client(), daemon.client().subscribe("big")
    local = daemon.at | {"RIMLIGHT_TRANSPORT": "local"}  # a change needs the local socket
    other = daemon.client().subscribe("small/raw")
    with (
        rimlight.Subscriber(daemon.serve, "big/raw", timeout=TIMEOUT) as raw,
        rimlight.Subscriber(daemon.serve, "big/raw", "sampled", timeout=TIMEOUT) as viewer,
        running("rimlight", "recv", "big/raw", env=daemon.at) as recv,
        running("rimlight", "calibrate", "dark", "--stream", "big", env=local) as calibrate,
    ):
        daemon.wait_for(lambda s: s["calibrating"] and s["clients"]["subscribers"] == 5)
        for _ in range(2):
            assert producer.process(large, stream="big")["outcome"] == "processed"
            assert np.array_equal(main.receive().image, large)
        cure = "raise --memory to 18 MiB"
        with pytest.raises(rimlight.Error, match=f"^cannot make raw.*{cure}"):
            raw.read(TIMEOUT)
        with pytest.raises(rimlight.Timeout, match=cure):
            viewer.read(0.5)
        assert cure in finish(recv, 1)[1] and cure in finish(calibrate, 1)[1] and cure in daemon.log
        producer.process(SMALL, stream="big")
        assert raw.read(TIMEOUT).lost_before == 2
    producer.process(SMALL, stream="small")
    assert np.array_equal(other.receive().image, SMALL)
    assert not [message for message in main.unread + other.unread if message["type"] == "error"]
    assert [stream["raw_failed"] for stream in daemon.status()["streams"]] == [2, 0]


def test_a_change_is_refused_exactly_if_the_frame_would_not_fit_with_all_results(
    start, transport, tmp_path, monkeypatch
):
    (tmp_path / "a.ini").write_text("[output a]\nchain = copy\n[output b]\nchain = copy\n")
    daemon = start("--config", tmp_path / "a.ini", "--memory", "16M")
    # The results would take 7.5 of the 8 MiB. A frame in shared memory needs no further slot.
    image = noise((1280, 1024))
    with rimlight.Producer(daemon.serve, "big", timeout=TIMEOUT) as producer:
        producer.send(image)
        daemon.client().process(SMALL, stream="small")
        daemon.settle(2)
        monkeypatch.delenv("RIMLIGHT_TRANSPORT")  # a change needs the local socket
        if transport == "zeromq":
            with pytest.raises(rimlight.Error, match=r"of big would not fit.*--memory to 20 MiB"):
                rimlight.set(daemon.serve, "b", "convert type=float32")
        else:
            rimlight.set(daemon.serve, "b", "convert type=float32")
            with pytest.raises(rimlight.Error, match=r"of big would not fit.*--memory to 20 MiB"):
                rimlight.set(daemon.serve, "a", "convert type=float32")
        producer.send(image)
    assert producer.counts["processed"] == 2


def test_a_calibration_of_frames_that_do_not_fit_at_all_is_refused(start, tmp_path):
    daemon = start("--chain", "copy", "--memory", "16M", "--state", tmp_path)
    with running("rimlight", "calibrate", "dark", env=daemon.at) as calibrate:
        daemon.wait_for(lambda status: status["calibrating"])
        assert daemon.client().process(noise((2560, 1024)))["outcome"] == "rejected"
        assert "raise --memory to 30 MiB" in finish(calibrate, 1)[1]
