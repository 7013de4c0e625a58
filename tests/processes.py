"""Looks at other processes through /proc."""

import re
from contextlib import suppress
from pathlib import Path


def stat_of(pid):
    """The fields of /proc/PID/stat from the state on, or none if the process is gone."""
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return []


def has_ended(pid):
    return stat_of(pid)[:1] in ([], ["Z"])


def child_named(parent, name):
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if match := re.match(rf"(\d+) \({name}\) . {parent} ", path.read_text()):
                return int(match[1])
    return None
