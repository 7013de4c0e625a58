"""Measures rimlight.Chain, with numpy arrays in and out, beside OpenCV or CuPy in this process."""

import time
from collections import deque
from itertools import cycle, islice

import numpy as np
import opencv_peer
import rimlight
from harness import DEVICE, noise
from report import Row
from workloads import HEIGHT, MAIN, WIDTH

ROUNDS, SECONDS = 4, 0.2
STACK = 16  # frames for `map`: too many for the CPU's cache, as in real work


def median_ms(call, image, expected):
    times, end = [], time.monotonic() + SECONDS
    while time.monotonic() < end:
        start = time.perf_counter_ns()
        result = call(image)
        times.append(time.perf_counter_ns() - start)
    np.testing.assert_array_equal(result, expected)
    return np.median(times) / 1e6


def per_second(mapping, stack, expected, count):
    """`mapping` yields a result for each frame. The last one is checked."""
    start = time.perf_counter()
    (last,) = deque(mapping(islice(cycle(stack), count)), 1)
    rate = count / (time.perf_counter() - start)
    np.testing.assert_array_equal(last, expected[(count - 1) % len(stack)])
    return rate


def rows(bench):
    on_gpu = bench.kind == "gpu"
    chain, stack = rimlight.Chain(MAIN.chain, DEVICE), noise((STACK, HEIGHT, WIDTH))
    expected = [MAIN.expected(frame) for frame in stack]
    if on_gpu:
        import cupy_peer

        name, count, calls, mappings = "CuPy", 600, *cupy_peer.ways(stack[0])
    else:
        way = opencv_peer.fastest(MAIN.key, stack[0], SECONDS)[1]
        name, count, calls, mappings = "OpenCV", 200, [way], [lambda frames: map(way, frames)]
    for mapping in chain.map, *mappings:
        for result, right in zip(mapping(stack), expected, strict=True):
            assert np.array_equal(result, right)

    rounds = [
        [median_ms(call, stack[0], expected[0]) for call in (chain, *calls)] for _ in range(ROUNDS)
    ]
    ours, *peers = np.min(rounds, 0)
    ratio = min(peers) / ours
    target = () if on_gpu else ("5x", ratio >= 5)
    peer = f"{name}, {min(peers):.2f} ms"
    yield Row("`chain(image)`", f"{ours:.2f} ms", peer, f"{ratio:.2f}x", *target)

    rounds = [
        [per_second(mapping, stack, expected, count) for mapping in (chain.map, *mappings)]
        for _ in range(ROUNDS)
    ]
    ours, *peers = np.max(rounds, 0)
    ratio, wanted = ours / max(peers), 2 if on_gpu else 5
    peer = f"{name}, {max(peers):,.0f} frames/s"
    target = f"{wanted}x", ratio >= wanted
    yield Row("`chain.map`", f"{ours:,.0f} frames/s", peer, f"{ratio:.2f}x", *target)
    if on_gpu:
        ours = max(per_second(chain.map, stack, expected, 3000) for _ in range(ROUNDS))
        link = bench.run(MAIN.chain, stack[0], seconds=0.5, queues=2, link=True).facts["link_per_s"]
        peer, target = f"the link both ways, {link:,.0f} frames/s", ("70%", ours >= 0.7 * link)
        yield Row("`chain.map`", f"{ours:,.0f} frames/s", peer, f"{ours / link:.0%}", *target)

    image = noise((256, 256))
    small = min(median_ms(chain, image, MAIN.expected(image)) for _ in range(ROUNDS))
    yield Row("`chain(image)`, 256x256", f"{small:.3f} ms", "", "", "under 0.2 ms", small < 0.2)
