"""tests/structure.py finds each kind of violation, and accepts what its table allows."""

import subprocess

import pytest
import structure

CLEAN = {
    "proto/base/base.h": "struct error { int code; };\n",
    "proto/wire/header.h": '#include "proto/base/base.h"\nstruct header {\n    int size;\n};\n',
    "daemon/net/socket.h": '#include <zmq.h>\n#include "proto/wire/header.h"\nstruct header;\n',
    "daemon/streams/stream.h": '#include "daemon/net/socket.h"\n/* struct header { */\n',
    "client/lib/include/rimlight.h": "#include <stdint.h>\n",
    "client/cli/commands/send.c": '#include <rimlight.h>\nchar *text = "enum error {";\n',
}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def test_a_tree_that_follows_the_table_passes(tmp_path):
    assert subprocess.run([structure.__file__, write(tmp_path, CLEAN)]).returncode == 0


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("proto/wire/a.c", '#include "daemon/net/socket.h"', "may not include daemon/net"),
        ("proto/base/a.c", '#include "../wire/header.h"', "may not include proto/wire"),
        ("daemon/settings/a.c", "#include <daemon/streams/stream.h>", "include daemon/streams"),
        ("daemon/net/a.c", "#include <rimlight.h>", "may not include client/lib/include"),
        ("client/cli/commands/a.c", "#include <zmq.h>", "client/cli may not include ZeroMQ"),
        ("kernels/runtime/a.c", "#  include <uv.h>", "may not include libuv"),
        ("daemon/engine/a.c", "#include <CL/cl.h>", "may not include OpenCL"),
        ("daemon/net/new/a.c", "", "daemon/net/new has C files, but is missing"),
        ("proto/wire/z.c", "struct header {};", "already defined at proto/wire/header.h:2"),
        ("proto/wire/z.c", "union header {};", "z.c:1: the tag header"),
        ("proto/wire/z.c", "/*\n*/ typedef enum error\n{ A } b;", "z.c:2: the tag error"),
    ],
)
def test_a_violation_is_reported_and_fails_the_check(tmp_path, name, text, expected):
    root = write(tmp_path, CLEAN | {name: text})
    done = subprocess.run([structure.__file__, root], capture_output=True, text=True)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert expected in line


def test_a_cycle_in_the_table_is_reported(tmp_path):
    [line] = structure.check(tmp_path, structure.ALLOWED | {"daemon/log": "daemon/net"})
    assert "cycle" in line
    assert "daemon/log -> daemon/net" in line
