"""Daemons and their sources on separate hosts, some of which fail."""

import json
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack

from harness import finish, running, wait_until
from hosts import hosts, ip, needs_root

FARM = """
import json, sys, zmq
context = zmq.Context()
source, collector = context.socket(zmq.PUSH), context.socket(zmq.PULL)
source.bind("tcp://*:6000")
collector.bind("tcp://*:6001")
print(flush=True)
number = 0
for line in sys.stdin:
    for number in range(number, number + int(line)):
        source.send_multipart([b'{"shape":[1,1],"dtype":"u1","frame":%d}' % number, b"1"])
    number += 1
    got = []
    while len(got) < int(line) and collector.poll(3000):
        got.append(json.loads(collector.recv_multipart()[1]))
    print(json.dumps(got), flush=True)
context.destroy(0)
"""


@needs_root
def test_three_daemons_share_a_stream_and_two_carry_on(start, tmp_path):
    (tmp_path / "a.ini").write_text("[stream default]\nshared = yes")
    with ExitStack() as stack:
        hub, *workers = stack.enter_context(hosts(4))
        farm = stack.enter_context(running(sys.executable, "-c", FARM, prefix=hub.prefix, stdin=-1))
        farm.stdout.readline()
        ends = {
            "ingest": f"pull+connect:tcp://{hub.address}:6000",
            "publish": f"push+connect:tcp://{hub.address}:6001",
        }
        daemons = [
            start("--config", tmp_path / "a.ini", "--chain", "copy", prefix=host.prefix, **ends)
            for host in workers
        ]

        def stream(count):
            print(count, file=farm.stdin, flush=True)
            return json.loads(farm.stdout.readline())

        wait_until(lambda: len({header["instance"] for header in stream(3)}) == 3)
        headers = stream(600)
        first = min(header["frame"] for header in headers)
        assert sorted(header["frame"] for header in headers) == list(range(first, first + 600))
        assert not any(header["missing"] for header in headers)

        daemons[0].process.send_signal(signal.SIGSTOP)  # so that it dies with frames in its socket
        short = stream(30)
        daemons[0].kill()
        lost = set(range(first + 600, first + 630)) - {header["frame"] for header in short}
        assert len(lost) == 30 - len(short) == 10
        wait_until(lambda: len(stream(30)) == 30)
        assert sorted(Counter(header["instance"] for header in stream(600)).values()) == [300, 300]
        finish(farm)


SOURCE = """
import sys, zmq
source = zmq.Context().socket(zmq.PUSH)
source.bind("tcp://*:6000")
source.send_multipart([b'{"shape":[1,1],"dtype":"u1"}', b"1"])
sys.stdin.read()
"""


@needs_root
def test_a_source_that_loses_its_power_is_found_again(start):
    with hosts(3) as (near, source, reborn):
        probes = [*near.prefix, "tee", "/proc/sys/net/ipv4/tcp_keepalive_probes"]
        subprocess.run(probes, input=b"1", capture_output=True, check=True)
        daemon = start(
            "--chain",
            "copy",
            prefix=near.prefix,
            ingest=f"pull+connect:tcp://{source.address}:6000",
        )
        with running(sys.executable, "-c", SOURCE, prefix=source.prefix, stdin=-1):
            daemon.settle(1)
            ip(f"-n {source.name} link delete lan")
        time.sleep(11)  # a break that two unanswered probes must not end
        assert ":6000" in subprocess.check_output([*near.prefix, "ss", "-tn"], text=True)
        ip(f"-n {reborn.name} address add {source.address}/24 dev lan")
        ip(f"-n {near.name} neighbour flush all")
        with running(sys.executable, "-c", SOURCE, prefix=reborn.prefix, stdin=-1):
            assert daemon.settle(2)["frames"]["processed"] == 2
