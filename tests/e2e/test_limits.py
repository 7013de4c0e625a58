"""Each limit, just under and just over, in a daemon whose time and memory are capped."""

import json
from contextlib import ExitStack

import numpy as np
import pytest
import rimlight
from harness import BIN, TIMEOUT, noise, run

MIB = 1 << 20
SHADOW = 6 if b"libtsan" in (BIN / "rimlightd").read_bytes() else 1  # ThreadSanitizer's own


@pytest.fixture
def capped(start):
    """Starts daemons that may take so many MiB more than an idle one, and a minute of CPU."""
    bounds = []

    def start_capped(mib, *flags):
        env = {"ASAN_OPTIONS": f"hard_rss_limit_mb={mib + 1000}:quarantine_size_mb=16"}
        daemon = start("--chain", "copy", *flags, prefix=["prlimit", "--cpu=60"], env=env)
        daemon.client().process(noise((1, 1), "uint8"), stream="s0")
        bounds.append((daemon, daemon.peak_bytes() + SHADOW * mib * MIB))
        return daemon

    yield start_capped
    assert all(daemon.peak_bytes() <= bound for daemon, bound in bounds)


def reason(client, header, pixels):
    client.send("frame", json.dumps(header).encode(), pixels)
    return client.expect("ack").get("reason", "")


@pytest.mark.parametrize("step", [1, -1])
def test_a_side_has_1_to_32768_pixels(capped, step):
    client = capped(64).client().subscribe()
    for side in 1, 32768:
        image = noise((1, side)[::step], "uint8")
        assert client.process(image)["outcome"] == "processed"
        assert np.array_equal(client.receive().image, image)
    for side in 0, 32769:
        assert "32,768" in reason(client, {"shape": (1, side)[::step], "dtype": "u1"}, bytes(side))


def test_a_frame_has_256_mib(capped):
    daemon = capped(1400)
    client = daemon.client()
    assert "256 MiB" in reason(client, {"shape": [16384, 16385], "dtype": "u1"}, b"")
    assert daemon.status()["memory"]["pool_bytes"] < 16 * MIB
    assert not reason(client, {"shape": [16384, 16384], "dtype": "u1"}, bytes(256 * MIB))
    with rimlight.Producer(daemon.serve) as producer, pytest.raises(ValueError, match="limit"):
        producer.acquire((16384, 16385), "uint8")


def test_pools_have_1_gib_of_which_local_producers_get_half(capped):
    daemon = capped(700)
    with ExitStack() as stack:
        producers = [
            stack.enter_context(rimlight.Producer(daemon.serve, f"p{n}")) for n in range(3)
        ]
        producers[0].acquire((16384, 14336), "uint8", timeout=TIMEOUT)
        with pytest.raises(rimlight.Error, match="raise --memory"):
            producers[1].acquire((16384, 16384), "uint8", timeout=TIMEOUT)
        producers[2].acquire((16384, 3072), "uint8", timeout=TIMEOUT)
        memory = daemon.status()["memory"]
        assert 480 * MIB < memory["leased_bytes"] <= memory["limit_bytes"] / 2 == 512 * MIB


def test_a_header_has_64_kib(capped):
    client = capped(64).client().subscribe()
    header = {"shape": [1, 1], "dtype": "u1", "meta": ""}
    header["meta"] = "x" * (65536 - len(json.dumps(header)))
    assert not reason(client, header, b"1") and client.receive().header["meta"] == header["meta"]
    assert "64 KiB" in reason(client, header | {"meta": header["meta"] + "x"}, b"1")


def test_64_streams_are_live(capped):
    client = capped(64).client()
    acks = [client.process(noise((1, 1), "uint8"), stream=f"s{i}") for i in range(65)]
    assert [ack["outcome"] for ack in acks] == ["processed"] * 64 + ["rejected"]
    assert "64 live streams" in acks[-1]["reason"]


def test_there_are_256_clients(capped):
    daemon = capped(128)
    daemon.wait_for(lambda status: not status["clients"]["connected"])
    clients = [daemon.client().subscribe() for _ in range(256)]
    late = daemon.client()
    late.send("hello")
    assert "256" in late.expect("error")["reason"]
    clients[0].send("bye")
    daemon.wait_for_subscribers(255)
    assert late.hello()["credit"]


def test_a_chain_has_32_stages(capped):
    chain = " | ".join(["convert type=uint8 offset=1"] * 32)
    client = capped(64, "--chain", chain).client().subscribe()
    client.process(np.zeros((3, 3), "uint8"))
    assert (client.receive().image == 32).all()
    done = run("rimlightd", "--check", "--chain", f"{chain} | copy")
    assert done.returncode == 2 and "32 stages" in done.stderr
