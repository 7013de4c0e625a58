"""The settings file, and reloading it."""

import signal

import numpy as np
import pytest
import rimlight
from harness import TESTS, TIMEOUT, noise, run, running, wait_until

CLEAN = """\
[daemon]
memory = 64M
max-frame = 1M

[stream cam2]
overflow = drop

[output edges]
stream = cam1
chain = median | sobel norm=l1

[output all]
chain = bin
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a.ini").write_text(CLEAN)
    return tmp_path / "a.ini"


def reload(daemon, path, text):
    path.write_text(text)
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait_for_notice("RELOADING=1")
    daemon.wait_for_notice("READY=1")


def sections(daemon):
    return rimlight.config(daemon.serve).partition("\nmemory")[2]


@pytest.mark.parametrize(
    "example", sorted((TESTS.parent / "config").glob("*.ini")), ids=lambda p: p.name
)
def test_each_example_is_valid(example):
    assert run("rimlightd", "--config", example, "--check").returncode == 0


def test_files_as_people_save_them_load_like_clean_ones(start, path):
    expected = sections(start("--config", path))
    assert "[output edges]\nstream = cam1\nchain = median | sobel norm=l1\n" in expected
    messy = CLEAN.replace("memory = 64M", "\tMEMORY=\xa064M\xa0; enough").replace(
        "max-frame", "Max_Frame"
    )
    messy = messy.replace("[output edges]", "  [ Output  edges ]  # mine").replace("bin", '"bin"')
    messy = messy.replace("chain = median", "   chain = median" + " " * 100_000) + "#" * 100_000
    for end in "\r\n", "\r":
        path.write_bytes(("\ufeff" + messy.replace("\n", end)).encode())
        assert sections(start("--config", path)) == expected


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("memory", "memroy", 2, '"memory"'),
        ("64M", "lots", 2, "lots"),
        ("max-frame", "memory", 3, "line 2"),
        ("[stream cam2]", "[straem cam2]", 5, '"stream"'),
        ("[stream cam2]", "[stream]", 5, "[stream NAME]"),
        ("drop", "dorp", 6, '"drop"'),
        ("stream = cam1", "stream cam1", 9, "KEY = VALUE"),
        ("sobel", "sobol", 10, '"sobel"'),
        ("[output all]", "[output edges]", 12, "line 8"),
        ("[output all]", "[output raw]", 12, "another name"),
        ("chain = bin", "", 12, "no chain"),
        ("= bin", "= convolve width=3 weights=1,2,1 ; 2,4,2 ; 1,2,1", 13, "rows of a matrix"),
        ("= bin", "= convolve width=1 weights=1 ; 2 ; 1", 13, "rows of a matrix"),
        ("[daemon]", "", 2, "[daemon]"),
        ("max-frame = 1M", "ingest = tcp://*:5555", 3, "allow"),
        ("max-frame = 1M", "publish = ipc://x?topic=cam2/edges", 3, "does not take"),
    ],
)
def test_a_mistake_is_given_its_line_and_cure(path, old, new, line, cause):
    path.write_text(CLEAN.replace(old, new))
    done = run("rimlightd", "--config", path, "--check")
    assert done.returncode == 2 and f"{path}:{line}: " in done.stderr and cause in done.stderr


def test_flags_override_the_file_and_the_printed_settings_load_again(start, path):
    daemon = start("--config", path, "--memory", "32M", "--chain", "copy")
    rimlight.set(daemon.serve, "edges", "sobel.norm=l2")
    printed = run("rimlight", "config", env=daemon.at).stdout
    assert "memory = 32M" in printed and "sobel norm=l2" in printed and "[output main]" in printed
    path.write_text(printed)
    assert sections(start("--config", path)) == sections(daemon)


def test_each_stream_has_its_outputs_and_its_policy(start, path):
    path.write_text(CLEAN.replace("chain = bin", "chain = bin\nstream = cam1, cam2"))
    daemon = start("--config", path)
    plain, client = daemon.subscriber(), daemon.client()
    acks = [client.process(noise((8, 8)), stream=f"cam{n}") for n in (1, 2, 3)]
    assert [plain.receive().topic for _ in range(3)] == ["cam1/edges/", "cam1/all/", "cam2/all/"]
    assert acks[2]["outcome"] == "dropped" and "no output" in acks[2]["reason"]
    assert [stream["overflow"] for stream in daemon.status()["streams"]] == ["wait", "drop", "wait"]


def test_a_blocked_stream_and_a_flood_starve_no_other(start):
    daemon = start("--chain", "copy", "--memory", "16M", "--stall", "1h")
    daemon.client().subscribe("blocked", credit=0)
    with rimlight.Subscriber(daemon.serve, "slow") as frames, running_flood(daemon):
        pusher = daemon.pusher()
        for _ in range(100):
            pusher.send(noise((256, 256)), stream="blocked")
        daemon.wait_for(
            lambda s: any(x["name"] == "blocked" and x["waiting"] > 5 for x in s["streams"])
        )
        with rimlight.Producer(daemon.serve, "slow") as producer:
            for number in range(20):
                producer.send(noise((9, 9)))
                assert frames.read(TIMEOUT).frame == number


def running_flood(daemon):
    return running("traffic", "send", 256, 256, "uint16", 10**9, 0, "stamp", env=daemon.at)


def test_a_reload_changes_what_it_can_and_names_the_rest(start, path):
    daemon = start("--config", path)
    plain, client, image = daemon.subscriber("cam1/all"), daemon.client(), noise((8, 8))
    gone = daemon.client().subscribe("cam1/edges")
    client.process(image, stream="cam1")
    reload(
        daemon, path, CLEAN.replace("64M", "128M").replace("edges", "lines").replace("cam2", "cam1")
    )
    client.process(image, stream="cam1")
    reload(daemon, path, CLEAN.replace("bin", "copy"))
    client.process(image, stream="cam1")
    results = [plain.receive() for _ in range(3)]
    assert [(r.header["seq"], r.header["revision"]) for r in results] == [(0, 1), (1, 1), (2, 2)]
    np.testing.assert_array_equal(results[2].image, image)
    assert "need a restart: memory\n" in daemon.log and daemon.log.count("need a restart") == 1
    assert "cam1/edges has no more results" in gone.expect("error")["reason"]


@pytest.mark.parametrize(("new", "cause"), [("bni", "a.ini:13"), ("debayer", "Bayer")])
def test_a_bad_reload_changes_nothing(start, path, new, cause):
    daemon = start("--config", path)
    before = sections(daemon)
    daemon.client().process(noise((8, 8)), stream="cam1")
    reload(daemon, path, CLEAN.replace("bin", new).replace("l1", "l2"))
    assert cause in daemon.log and sections(daemon) == before
    assert daemon.client().process(noise((8, 8)), stream="cam1")["outcome"] == "processed"


def test_a_reload_takes_up_a_users_changed_stage(start, tmp_path):
    stage = "#pragma rimlight radius 0\nSTAGE { return %d; }\n"
    (tmp_path / "mine.cl").write_text(stage % 1)
    daemon = start("--stages", tmp_path, "--chain", "mine")
    client = daemon.client().subscribe()
    for value in 1, 2:
        reload(daemon, tmp_path / "mine.cl", stage % value)
        client.process(noise((2, 2)))
        result = client.receive()
        assert result.image[0, 0] == result.header["revision"] == value


def test_the_watchdog_is_fed_and_the_status_told(start):
    daemon = start("--chain", "copy", env={"WATCHDOG_USEC": "100000"})
    daemon.client().process(noise((2, 2)))
    daemon.wait_for_notice("WATCHDOG=1")
    wait_until(
        lambda: [line for line in daemon.notices if "STATUS=frames: 1 received, 1 proc" in line]
    )


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--ingest", "tcp://127.0.0.1:5556"], "another endpoint"),
        (["--ingest", "tcp://localhost:5555"], "write 127.0.0.1"),
        (
            ["--serve", "tcp://*:5558", "--allow", "10.0.0.0/8", "--client-key", "a.pub"],
            "secret-key",
        ),
    ],
)
def test_endpoints_that_cannot_work_as_meant_fail_the_check(flags, cause, tmp_path):
    run("rimlight", "keygen", "a", cwd=tmp_path)
    done = run("rimlightd", "--check", *flags, cwd=tmp_path)
    assert done.returncode == 2 and cause in done.stderr


def test_a_path_with_a_comment_sign_survives_being_printed(start, tmp_path):
    state = tmp_path / "run #1 ;b"
    state.mkdir()
    printed = run("rimlight", "config", env=start("--state", state).at).stdout
    (tmp_path / "saved.ini").write_text(printed.replace("\n", " # noted\n"))
    again = run("rimlight", "config", env=start("--config", tmp_path / "saved.ini").at).stdout
    assert str(state) in again
