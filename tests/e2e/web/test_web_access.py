"""Who may use rimlight web, and which requests and flags it refuses."""

import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from browser import site
from harness import TIMEOUT, run
from hosts import hosts, needs_root

TOKEN = "0123456789abcdef"


def revision(daemon):
    return daemon.status()["outputs"][0]["revision"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://example.org"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "example.org", "Origin": "http://example.org"},
        {"Host": "127.0.0.1.example.org"},
    ],
)
def test_another_sites_page_can_neither_change_nor_see(daemon, web, headers):
    assert web.ask("/set", "gray", headers)[0] == web.ask("/status", None, headers)[0] == 403
    assert web.ask("/set")[0] == 405 and revision(daemon) == 1
    tunnel = {"Host": "localhost:9", "Origin": "http://localhost:9"}
    assert web.ask("/set", "gray", tunnel) == (200, b'{"revision":2}')


def test_with_a_token_changes_need_it(daemon, tmp_path):
    (tmp_path / "token").write_bytes(f"\ufeff {TOKEN}\r\n\r\n".encode())
    with site(daemon.serve, "--token-file", tmp_path / "token") as web:
        for guess in "", "Bearer ", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN * 2}", TOKEN:
            assert web.ask("/set", "gray", {"Authorization": guess})[0] == 401
        for route in "/add", "/remove", "/reset", "/calibrate":
            assert (web.ask(route, "", output="main")[0], web.ask(route)[0]) == (401, 405)
        assert revision(daemon) == 1
        assert web.ask("/set", "gray", {"Authorization": f"Bearer {TOKEN}"})[0] == 200


@needs_root
def test_on_another_address_it_is_read_only_without_a_token(daemon):
    fetch = """
import http.client, sys
for method, path in ("GET", "/status"), ("POST", "/set"):
    connection = http.client.HTTPConnection(sys.argv[1], 80)
    connection.request(method, path, "gray")
    print(connection.getresponse().status)
"""
    with hosts(1) as (host,), site(daemon.serve, listen="0.0.0.0:80", prefix=host.prefix):
        command = [*host.prefix, "/usr/bin/python3", "-c", fetch, host.address]
        assert subprocess.check_output(command).split() == [b"200", b"403"]
    assert revision(daemon) == 1


def test_bad_requests_and_those_past_a_limit_are_refused_by_name(web):
    for (status, text), expected, cause in (
        (web.ask("/set", "sobl"), 400, b'did you mean "sobel"'),
        (web.ask("/set", "copy".ljust(65536)), 200, b"revision"),
        (web.ask("/set", "", {"Content-Length": "65537"}), 413, b"64 KiB"),
        (web.ask("/", None, {"Cookie": "x" * 17000}), 431, b""),
        (web.ask("/remove", ""), 400, b"name the output"),
        (web.ask("/calibrate", "", kind="drak"), 400, b'"dark"'),
        (web.ask("/rows", row=-1), 400, b"row: "),
        (web.ask("/picture", tables="a," * 17), 400, b"more than 16"),
        (web.ask("/picture", x="nan"), 400, b"x: "),
        (web.ask("/picture", topic="<b>"), 400, b"stream"),
        (web.ask("/picture", topic="default/mian"), 503, b'"main"'),
        (web.ask("/../index.html"), 404, b"no such page"),
    ):
        assert status == expected and cause in text


def test_topics_and_connections_are_limited(web):
    with ThreadPoolExecutor(9) as pool:
        answers = list(pool.map(lambda n: web.ask("/picture", topic=f"cam{n}"), range(9)))
    assert [text for _, text in answers if b"limit of 8 topics" in text]
    with ExitStack() as stack:
        address = "127.0.0.1", web.port
        for _ in range(64):
            stack.enter_context(socket.create_connection(address))
        assert stack.enter_context(socket.create_connection(address, TIMEOUT)).recv(1) == b""


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        (["--listen", "5580"], 2, "HOST:PORT"),
        (["--listen", "127.0.0.1:99999"], 2, "HOST:PORT"),
        (["--token-file", "/dev/null/x"], 2, "/dev/null/x"),
        (["--token-file", __file__], 2, "at most 1 KiB"),
        (["--at", "nonsense"], 2, "nonsense"),
        (["--listen", "127.0.0.1:{port}"], 1, "another --listen"),
    ],
)
def test_what_cannot_be_served_is_named(web, flags, status, cause):
    done = run("rimlight", "web", "--at", "ipc:///none", *(f.format(port=web.port) for f in flags))
    assert done.returncode == status and cause in done.stderr
