"""Simulates machines on a private network. Each is a namespace, and the first has the bridge."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import pytest

needs_root = pytest.mark.skipif(
    not shutil.which("ip") or subprocess.run(["unshare", "-nm", "true"]).returncode != 0,
    reason="it needs iproute2, and the right to make namespaces",
)


@dataclass
class Host:
    name: str
    address: str

    @property
    def prefix(self):
        """The words to put before a command to run it on this host."""
        return ["ip", "netns", "exec", self.name]


def ip(words):
    subprocess.run(["ip", *words.split()], check=True)


@contextmanager
def hosts(count):
    made = [Host(f"rimlight-{os.getpid()}-{n}", f"192.0.2.{n + 1}") for n in range(count)]
    hub = f"-n {made[0].name}"
    with ExitStack() as stack:
        for number, host in enumerate(made):
            ip(f"netns add {host.name}")
            stack.callback(ip, f"netns delete {host.name}")
            if number:
                ip(f"{hub} link add port{number} type veth peer name lan netns {host.name}")
                ip(f"{hub} link set port{number} master lan up")
            else:
                ip(f"{hub} link add lan type bridge")
            ip(f"-n {host.name} address add {host.address}/24 dev lan")
            ip(f"-n {host.name} link set lan up")
            ip(f"-n {host.name} link set lo up")
        yield made
