"""Measures the rate against the frame's size, beside the link's limit and the peers."""

from dataclasses import replace

import cv2
import opencv_peer
import plot
from device import check_peer
from harness import Daemon, noise
from report import Row
from streaming import stream
from workloads import MAIN

SIDES = [64, 128, 256, 512, 1024, 2048, 4096, 8192]
WORK = replace(MAIN, dtype="uint8")
RUN_BYTES = 5 * 10**9  # so that the producer has filled each of its slots before the timing starts


def our_rate(image, on_gpu):
    """Returns rimlight's rate, and the daemon's peak memory."""
    with Daemon("--chain", WORK.chain, "--memory", "4G", quiet=True) as daemon:
        count = min(400_000, (4 if on_gpu else 1) * RUN_BYTES // image.size)
        return max(stream(daemon, image, count)["per_s"] for _ in range(2)), daemon.peak_bytes()


def peer_rates(bench, image):
    expected = WORK.expected(image)
    time_ns, result = opencv_peer.measure(WORK.key, image, 0.1)
    check_peer(WORK, result, expected)
    rates = {f"OpenCV {cv2.__version__}": 1e9 / time_ns}
    if bench.kind == "gpu":
        import npp_peer

        frames = min(5000, RUN_BYTES // image.size)
        trials = [npp_peer.host_to_host(WORK.key, image, n, frames) for n in (2, 3)]
        rates["NPP"], result = max(trials, key=lambda trial: trial[0])
        check_peer(WORK, result, expected)
    return rates


def rows(bench, path):
    curves, on_gpu = {}, bench.kind == "gpu"
    if on_gpu:
        large = noise((2048, 2048), WORK.dtype)
        link = (
            bench.run("copy", large, seconds=0.5, queues=2, link=True).facts["link_per_s"]
            * large.size
        )
    for side in SIDES:
        image = noise((side, side), WORK.dtype)
        ours, memory = our_rate(image, on_gpu)
        peers = peer_rates(bench, image) | ({"the link": link / image.size} if on_gpu else {})
        for name, rate in {"rimlight": ours, **peers}.items():
            curves.setdefault(name, []).append(rate)
        target = {256: 400_000, 1024: 0.9 * link / image.size}.get(side) if on_gpu else None
        yield Row(
            f"{side}x{side} uint8",
            f"{ours:,.0f} frames/s",
            "; ".join(f"{name} {rate:,.0f}" for name, rate in peers.items()),
            f"{1e9 / ours / image.size:.3f} ns a pixel, {memory >> 20:,} MiB",
            *((f"{target:,.0f} frames/s", ours >= target) if target else ()),
        )
    if path:
        path.write_text(plot.draw(f"{WORK.chain}, uint8, on {bench.name}", SIDES, curves))
