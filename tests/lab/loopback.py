"""Keeps EPICS, which searches by broadcast, away from real networks."""

import os
import socket


def confine_epics():
    """Exits unless loopback is the only interface. Otherwise makes EPICS search there."""
    names = [name for _, name in socket.if_nameindex()]
    if names != ["lo"]:
        raise SystemExit(
            f"EPICS must not run with the network interfaces {names}; use tests/lab/run"
        )
    for name in [name for name in os.environ if name.startswith("EPICS_")]:
        del os.environ[name]
    for start in "EPICS_CA_{}", "EPICS_PVA_{}", "EPICS_CAS_{}BEACON_":
        os.environ[start.format("AUTO_") + "ADDR_LIST"] = "NO"
        os.environ[start.format("") + "ADDR_LIST"] = "127.255.255.255"
