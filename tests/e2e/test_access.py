"""Who may connect and make changes."""

import subprocess
import sys
from contextlib import contextmanager

import pytest
import rimlight
import zmq
from harness import noise, run, wait_until
from hosts import hosts, needs_root

PLAIN_PEER = """
import contextlib, sys, zmq
context = zmq.Context()
sub, push = context.socket(zmq.SUB), context.socket(zmq.PUSH)
sub.subscribe("")
sub.connect(f"tcp://{sys.argv[1]}:5556")
push.connect(f"tcp://{sys.argv[1]}:5555")
for _ in range(int(sys.argv[2])):
    with contextlib.suppress(zmq.Again):
        push.send_multipart([b'{"shape":[1,1],"dtype":"u1"}', b"1"], zmq.DONTWAIT)
    if sub.poll(100):
        print("a result")
        break
context.destroy(0)
"""


@pytest.fixture
def keys(tmp_path):
    for name in "daemon", "client", "admin", "stranger":
        assert run("rimlight", "keygen", tmp_path / name).returncode == 0
    return [
        f"--secret-key={tmp_path}/daemon.key",
        f"--client-key={tmp_path}/client.pub",
        f"--admin-key={tmp_path}/admin.pub",
    ]


def with_key(address, folder, name):
    return f"{address}?key={folder}/{name}.key&server={folder}/daemon.pub"


@contextmanager
def exposed(start, *flags):
    """A daemon on the first of three hosts."""
    with hosts(3) as three:
        yield (
            start(
                "--chain",
                "copy",
                "--serve",
                "tcp://*:5557",
                *flags,
                ingest="tcp://*:5555",
                publish="tcp://*:5556",
                prefix=three[0].prefix,
            ),
            *three,
        )


def plain_peer(host, server, tries):
    return subprocess.run(
        [*host.prefix, sys.executable, "-c", PLAIN_PEER, server.address, str(tries)],
        capture_output=True,
        text=True,
        check=True,
    ).stdout


def status_from(host, at, timeout):
    return run("rimlight", "status", "--at", at, "--timeout", timeout, prefix=host.prefix)


@needs_root
def test_a_peer_outside_the_list_gets_nothing(start):
    with exposed(start, "--allow", "192.0.2.2/32, 2001:db8::/32") as (
        daemon,
        server,
        listed,
        outsider,
    ):
        at = f"tcp://{server.address}:5557"
        assert status_from(outsider, at, 1).returncode == 1
        assert plain_peer(outsider, server, 10) == ""
        status = daemon.status()
        assert status["frames"]["received"] == status["publish"]["subscriptions"] == 0
        assert f"refused a peer at {outsider.address}" in daemon.log
        assert status_from(listed, at, 60).returncode == 0
        assert plain_peer(listed, server, 600) == "a result\n"


@needs_root
def test_a_wrong_key_or_none_gets_nothing(start, keys, tmp_path):
    with exposed(start, *keys) as (daemon, server, peer, _):
        at = f"tcp://{server.address}:5557"
        for address in at, with_key(at, tmp_path, "stranger"):
            done = status_from(peer, address, 1)
            assert done.returncode == 1 and "check the keys" in done.stderr
        assert plain_peer(peer, server, 10) == "" and daemon.status()["frames"]["received"] == 0
        assert status_from(peer, with_key(at, tmp_path, "client"), 60).returncode == 0


def test_a_change_needs_the_local_socket_or_an_admin_key(start, keys, tmp_path, monkeypatch):
    daemon = start(
        "--chain",
        "copy",
        "--serve",
        "tcp://127.0.0.1:*?curve=on",
        "--serve",
        "tcp://127.0.0.1:*",
        *keys,
    )
    _, curve, plain = daemon.status()["endpoints"]["serve"]
    assert (daemon.folder / "local").stat().st_mode & 0o777 == 0o660
    monkeypatch.setenv("RIMLIGHT_TRANSPORT", "zeromq")
    for at in plain, daemon.serve, with_key(curve, tmp_path, "client"):
        with pytest.raises(rimlight.Error, match="admin key"):
            rimlight.set(at, "main", "bin")
        for command in "calibrate dark", "set --new a bin", "remove main", "reset main", "reload":
            assert "admin key" in run("rimlight", *command.split(), "--at", at).stderr
        assert len(rimlight.history(at)["revisions"]) == 1
    admin = with_key(curve, tmp_path, "admin")
    assert rimlight.add(admin, "a", "bin") == 1 and "nothing" in rimlight.reset(admin, "a")
    rimlight.remove(admin, "a")
    assert rimlight.reload(admin) == "reloaded the settings"
    assert rimlight.set(with_key(curve, tmp_path, "admin"), "main", "bin") == 2
    assert (
        run(
            "rimlight", "set", "main", "copy", "--at", with_key(curve, tmp_path, "admin")
        ).returncode
        == 0
    )
    with rimlight.Producer(with_key(curve, tmp_path, "client")) as producer:
        producer.send(noise((2, 2)))

    stranger = daemon.connect(
        zmq.DEALER,
        curve,
        curve_serverkey=(tmp_path / "daemon.pub").read_bytes().split()[1],
        **dict(zip(("curve_publickey", "curve_secretkey"), zmq.curve_keypair(), strict=True)),
    )
    wait_until(lambda: "no `client-key` lists" in daemon.log)
    assert not stranger.poll(0)


@pytest.mark.parametrize("flag", ["ingest", "publish", "serve"])
@pytest.mark.parametrize("host", ["*", "0.0.0.0", "[::]", "192.0.2.1", "eth0", "127.example.org"])
def test_an_unguarded_address_is_refused(flag, host):
    done = run("rimlightd", "--check", f"--{flag}=tcp://{host}:5555")
    assert done.returncode == 2 and "open to other machines" in done.stderr


def test_keys_are_private_never_replaced_and_not_mixed_up(keys, tmp_path):
    assert (tmp_path / "daemon.key").stat().st_mode & 0o077 == 0
    assert run("rimlight", "keygen", tmp_path / "daemon").returncode == 1
    for flags, cause in [
        ([f"--secret-key={tmp_path}/daemon.pub"], "NAME.key"),
        ([keys[0], "--ingest=tcp://*:1"], "client-key"),
        ([*keys, "--ingest=tcp://*:1?curve=off"], "open to other machines"),
        (["--allow=lab-pc"], "numeric"),
    ]:
        assert cause in run("rimlightd", "--check", *flags).stderr
