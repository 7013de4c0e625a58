#!/usr/bin/python3
"""Checks which folder includes which, and that no struct, union or enum tag is defined twice.

Usage: tests/structure.py [ROOT]
"""

import graphlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

TOP_FOLDERS = ["client", "daemon", "kernels", "proto"]

# The outside libraries whose use is restricted, by the start of their headers' names.
LIBRARIES = {
    "zmq": "ZeroMQ",
    "uv.h": "libuv",
    "uv/": "libuv",
    "CL/": "OpenCL",
    "hdf5.h": "HDF5",
    "gst/": "GStreamer",
}

# These folders count as a part of their parent.
SUBFOLDERS = {"client/cli/commands", "client/engine/include"}

PROTO = "proto/value proto/wire proto/files proto/dialects"
KERNELS = "kernels/graph kernels/stages kernels/schedules"
SUPPORT = "daemon/log daemon/loop"
DAEMON = f"{SUPPORT} daemon/engine daemon/net kernels/runtime {KERNELS} {PROTO}"
PUBLIC = "client/lib/include"
CLIENT = f"client/lib {PUBLIC} {PROTO}"
PROGRAM = f"client/common client/record {CLIENT}"

# What each folder may include, besides itself and proto/base.
ALLOWED = {
    "proto/base": "",
    "proto/value": "",
    "proto/wire": "proto/value",
    "proto/files": "proto/value proto/wire",
    "proto/dialects": "proto/value proto/wire proto/files",
    "kernels/graph": "proto/value",
    "kernels/parts": "kernels/graph proto/value",
    "kernels/stages": "kernels/graph kernels/parts proto/value",
    "kernels/schedules": "kernels/graph proto/value",
    "kernels/runtime": f"{KERNELS} proto/value proto/files OpenCL",
    "daemon/log": "",
    "daemon/loop": "libuv",
    "daemon/engine": f"{SUPPORT} kernels/runtime kernels/graph proto/value proto/wire libuv",
    "daemon/net": f"{SUPPORT} {PROTO} ZeroMQ libuv",
    "daemon/settings": DAEMON,
    "daemon/streams": f"{DAEMON} daemon/settings",
    "daemon/control": f"{DAEMON} daemon/settings daemon/streams",
    "daemon": f"{DAEMON} daemon/settings daemon/streams daemon/control libuv",
    "client/lib/include": "",
    "client/result": f"{PUBLIC} proto/value proto/wire",
    "client/lib": f"{PUBLIC} client/result proto/value proto/wire ZeroMQ",
    "client/examples": f"{PUBLIC} client/engine",
    "client/engine": f"{PUBLIC} client/result kernels/graph kernels/runtime proto/value proto/wire",
    "client/common": CLIENT,
    "client/hdf5": f"{PUBLIC} {PROTO} HDF5",
    "client/record": f"client/common client/hdf5 {CLIENT}",
    "client/recorder": f"{PROGRAM} client/hdf5",
    "client/web": PROGRAM,
    "client/camera": PROGRAM,
    "client/video": f"{PROGRAM} GStreamer",
    "client/cli": f"{PROGRAM} client/web client/engine client/hdf5",
}

# What single files may include in addition.
ALLOWED_IN_FILE = {
    "client/cli/commands/keygen.c": "ZeroMQ",  # for zmq_curve_keypair
    "daemon/control/calibration.c": "libuv",  # for uv_fs_copyfile
}

COMMENT_OR_LITERAL = re.compile(
    r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.DOTALL
)
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">]+)[">]', re.MULTILINE)
TAG = re.compile(r"\b(?:struct|union|enum)\s+(?:__attribute__\s*\(\(.*?\)\)\s*)?(\w+)\s*\{")


def folder_of(file: Path) -> str:
    folder = file.parent
    return str(folder.parent if str(folder) in SUBFOLDERS else folder)


def owner_of(header: str, file: Path, sources: dict[Path, str]) -> str | None:
    """Returns the folder or restricted library that provides a header, or None for any other."""
    public = [source.parent for source in sources if source.parent.name == "include"]
    for base in [file.parent, Path(), *public]:
        if (path := Path(os.path.normpath(base / header))) in sources:
            return folder_of(path)
    return next((name for start, name in LIBRARIES.items() if header.startswith(start)), None)


def place(file: Path, match: re.Match[str]) -> str:
    line = match.string.count("\n", 0, match.start()) + 1
    return f"{file}:{line}"


def check_table(allowed: dict[str, str], sources: dict[Path, str]) -> Iterator[str]:
    graph = {folder: {"proto/base", *names.split()} - {folder} for folder, names in allowed.items()}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield f"the table ALLOWED has a cycle: {' -> '.join(reversed(error.args[1]))}"
    for folder in sorted({folder_of(file) for file in sources} - allowed.keys()):
        yield f"{folder} has C files, but is missing from the table ALLOWED in tests/structure.py"


def check_includes(allowed: dict[str, str], sources: dict[Path, str]) -> Iterator[str]:
    for file, text in sources.items():
        folder = folder_of(file)
        if folder not in allowed:
            continue
        names = f"{folder} proto/base {allowed[folder]} {ALLOWED_IN_FILE.get(str(file), '')}"
        for match in INCLUDE.finditer(text):
            owner = owner_of(match[1], file, sources)
            if owner and owner not in names.split():
                yield f"{place(file, match)}: {folder} may not include {owner} ({match[1]})"


def check_tags(sources: dict[Path, str]) -> Iterator[str]:
    first: dict[str, str] = {}
    for file, text in sources.items():
        code = COMMENT_OR_LITERAL.sub(lambda match: " " + "\n" * match[0].count("\n"), text)
        for match in TAG.finditer(code):
            tag = match[1]
            if tag in first:
                yield f"{place(file, match)}: the tag {tag} is already defined at {first[tag]}"
            first.setdefault(tag, place(file, match))


def check(root: Path, allowed: dict[str, str] = ALLOWED) -> list[str]:
    """Returns one line for each violation in the source tree at `root`."""
    files = sorted(file for top in TOP_FOLDERS for file in (root / top).rglob("*.[ch]"))
    sources = {file.relative_to(root): file.read_text() for file in files}
    return [*check_table(allowed, sources), *check_includes(allowed, sources), *check_tags(sources)]


if __name__ == "__main__":
    violations = check(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[1])
    sys.exit("\n".join(violations) or None)
