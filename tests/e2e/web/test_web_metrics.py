"""The metrics that rimlight web gives to Prometheus."""

import os
import re
import subprocess

import numpy as np
import pytest
import rimlight
from browser import site
from harness import noise


def test_metrics_pass_promtool_and_count_what_happened(daemon, web):
    client = daemon.client()
    for number in 0, 1, 5:
        client.process(noise((4, 4)), stream="cam1", frame=number)
    client.process(np.zeros((4, 4)), stream="cam1")
    text = web.ask("/metrics")[1].decode()
    for line in (
        "rimlight_up 1",
        'rimlight_stream_frames_total{stream="cam1",outcome="processed"} 3',
        'rimlight_stream_losses_total{stream="cam1",reason="malformed"} 1',
        'rimlight_stream_skipped_frames_total{stream="cam1"} 3',
        'rimlight_stream_latency_seconds_bucket{stream="cam1",le="+Inf"} 3',
    ):
        assert line in text.splitlines()
    assert re.search(r"^rimlight_pool_bytes [1-9]", text, re.M)
    daemon.stop()
    assert web.ask("/metrics")[1].endswith(b"\nrimlight_up 0\n")
    if not os.environ.get("PROMTOOL"):
        pytest.skip("PROMTOOL names no program")
    subprocess.run([os.environ["PROMTOOL"], "check", "metrics"], input=text.encode(), check=True)


def test_metrics_have_the_newest_row_of_each_table_of_one_row(start):
    daemon = start("--chain", "stats pixel=2um")
    rimlight.add(daemon.serve, "many", "profile")
    rimlight.add(daemon.serve, "beam", "beam", streams=["a"])
    client = daemon.client()
    for stream, value in ("a", 1), ("a", 5), ("b", 7):
        client.process(np.full((40, 40), value, "uint8"), stream=stream)

    def values(text):
        pattern = r'^rimlight_value{stream="(.*)",output="(.*)",column="(.*)"} (.*)$'
        return {tuple(key): value for *key, value in re.findall(pattern, text, re.M)}

    with site(daemon.serve) as web:
        found = values(text := web.ask("/metrics")[1].decode())
        assert (found["a", "main", "mean"], found["b", "main", "x"]) == ("5", "39")
        assert found["a", "beam", "x"] == "NaN"
        assert {key[:2] for key in found} == {("a", "main"), ("b", "main"), ("a", "beam")}
        assert 'rimlight_value_age_seconds{stream="b",output="main"} ' in text
        rimlight.remove(daemon.serve, "beam")
        rimlight.set(daemon.serve, "main", "copy")
        client.process(np.zeros((40, 40), "uint8"), stream="a")
        assert {key[0] for key in values(web.ask("/metrics")[1].decode())} == {"b"}
    if os.environ.get("PROMTOOL"):
        subprocess.run(
            [os.environ["PROMTOOL"], "check", "metrics"], input=text.encode(), check=True
        )
