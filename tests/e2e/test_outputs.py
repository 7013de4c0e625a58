"""Adding and removing outputs, reloading, and the history, while other streams keep flowing."""

import hashlib
import json
import re
import shlex
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import numpy as np
import pytest
import rimlight
import tifffile
from harness import TIMEOUT, noise, run
from rimlight._connection import Connection, deadline_after
from steady_stream import steady_stream

IMAGE = noise((4, 4), "uint8")
STAGE = "#pragma rimlight radius 0\nSTAGE { return %d; }\n"
SETTINGS = (
    "[output steady]\nstream = other\nchain = copy\n[output main]\nstream = default\nchain = %s\n"
)


@pytest.fixture
def configured(start, tmp_path):
    """Starts a daemon whose settings, stages and calibrations are in tmp_path."""

    def start_with(chain, *flags):
        (tmp_path / "a.ini").write_text(SETTINGS % chain)
        folders = "--stages", tmp_path, "--state", tmp_path
        return start("--config", tmp_path / "a.ini", *folders, *flags)

    return start_with


def another_stream(daemon):
    """Sends frames to other/steady during the block, and checks that every result arrives."""
    return steady_stream(
        daemon,
        "other/steady",
        lambda number: np.full((4, 4), number % 256, "uint8"),
        lambda frame: frame.revision == 1 and (frame.array == frame.frame % 256).all(),
    )


def command(daemon, line, status=0):
    """Runs a `rimlight` command. Returns its stdout, or its stderr if it is expected to fail."""
    done = run("rimlight", *shlex.split(line), env=daemon.at)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


@contextmanager
def local_connection(daemon):
    """A connection that may make changes, and that sends messages as they are given."""
    with closing(Connection(daemon.serve, "read")) as connection:
        assert connection.receive(deadline_after(TIMEOUT))["type"] == "connected"
        yield connection


def result_of(daemon, output):
    with rimlight.Subscriber(daemon.serve, f"default/{output}") as subscriber:
        assert daemon.client().process(IMAGE)["outcome"] == "processed"
        return subscriber.read(TIMEOUT)


def definitions(daemon):
    return [(each["name"], each["chain"], each["streams"]) for each in daemon.status()["outputs"]]


def test_a_new_output_takes_its_streams_and_is_printed_so_that_it_loads(
    configured, start, tmp_path
):
    daemon = configured("copy")
    with another_stream(daemon):
        said = command(daemon, "set --new cut 'crop x=1' --stream default --stream cam2")
        assert said == "cut is at revision 1\n"
        np.testing.assert_array_equal(result_of(daemon, "cut").array, IMAGE[:, 1:])
        with pytest.raises(rimlight.Error, match="does not take the stream other"):
            rimlight.Subscriber(daemon.serve, "other/cut")
        command(daemon, "remove main")
    (tmp_path / "saved.ini").write_text(command(daemon, "config"))
    expected = [("steady", "copy", ["other"]), ("cut", "crop x=1", ["default", "cam2"])]
    assert definitions(daemon) == definitions(start("--config", tmp_path / "saved.ini")) == expected


def test_what_cannot_be_added_removed_or_reset_is_refused_with_the_cause(configured, tmp_path):
    daemon = configured("copy", "--publish", f"ipc://{tmp_path}/one?topic=default/main")
    before = definitions(daemon)
    with another_stream(daemon):
        for line, status, cause in [
            ("set --new main copy", 1, "without --new"),
            ("set --new raw copy", 1, "choose another name"),
            ("set --new a crop.x=1", 1, "needs a whole chain"),
            ("set --new a sobol", 1, '"sobel"'),
            ("set --new a debayer", 1, "cannot take the frames of other"),
            ("set --new a/b copy", 2, "not a valid output name"),
            ("set --new a copy" + "".join(f" --stream s{i}" for i in range(17)), 2, "16 streams"),
            ("set fresh copy", 1, "set --new"),
            ("set main copy --stream other", 2, "--stream needs --new"),
            ("remove raw", 1, "raw cannot be removed"),
            ("remove main", 1, f"the publish endpoint ipc://{tmp_path}/one sends it"),
            ("remove mian", 1, '"main"'),
            ("reset mian", 1, '"main"'),
            ("reset main --stream other", 1, "does not take the stream other"),
            ("history raw", 1, "never changes"),
        ]:
            assert cause in command(daemon, line, status), line
    assert definitions(daemon) == before
    for number in range(14):
        rimlight.add(daemon.serve, f"o{number}", "copy", "absent")
    assert "the limit is 16 outputs" in command(daemon, "set --new a copy", 1)


def test_the_only_output_stays_and_malformed_messages_are_refused(start):
    daemon = start("--chain", "copy")
    assert "it is the only one" in command(daemon, "remove main", 1)
    for keys, cause in [
        ({}, 'needs the "name"'),
        ({"name": "a", "streams": "cam1"}, "a list of names"),
        ({"name": "a", "streams": [None]}, "a list of names"),
        ({"name": "a", "streams": ["a\nb"]}, "not a valid stream name"),
    ]:
        with local_connection(daemon) as connection:
            connection.send("add", b"copy", **keys)
            assert cause in connection.receive(deadline_after(TIMEOUT))["reason"]


def test_a_whole_chain_sees_the_stages_as_they_are_now(configured, tmp_path):
    (tmp_path / "mine.cl").write_text(STAGE % 1)
    daemon = configured("mine")
    with another_stream(daemon):
        (tmp_path / "mine.cl").write_text(STAGE % 2)
        (tmp_path / "later.cl").write_text(STAGE % 3)
        (tmp_path / "mask.cl").write_text("STAGE { return 4; }")
        (tmp_path / "crop.cl").write_text(STAGE % 5)
        command(daemon, "set --new second mine --stream default")
        assert "later" in [stage["name"] for stage in rimlight.stages(daemon.serve)]
        command(daemon, "set main mine.border=mirror")
        assert [result_of(daemon, name).array[0, 0] for name in ("main", "second")] == [1, 2]

        assert "mask.cl: add a line" in command(daemon, "set main mask", 1)
        rimlight.add(daemon.serve, "third", "later | crop x=1", "absent")
    assert len(re.findall(r"would not reload or start again .*(mask|crop)\.cl", daemon.log)) == 2


def test_a_calibration_leaves_a_running_users_stage_as_it_is(configured, tmp_path):
    tifffile.imwrite(tmp_path / "dark.tif", IMAGE)
    (tmp_path / "mine.cl").write_text(STAGE % 1)
    daemon = configured("copy")
    rimlight.add(daemon.serve, "own", "flatfield dark=dark | mine", "absent")
    stage_hash = sha256(tmp_path / "mine.cl")
    (tmp_path / "mine.cl").unlink()
    rimlight.set(daemon.serve, "main", "copy")  # the daemon now knows that the file is gone
    with ThreadPoolExecutor() as pool:
        report = pool.submit(rimlight.calibrate, daemon.serve, "default", "dark", 1)
        daemon.wait_for(lambda status: status["calibrating"])
        daemon.client().process(IMAGE // 2)
        assert "keep the old one" not in report.result()
    last = rimlight.history(daemon.serve, "own")["revisions"][-1]
    assert (last["revision"], last["cause"]) == (2, "calibrate")
    assert [file["sha256"] for file in last["files"]] == [sha256(tmp_path / "dark.tif"), stage_hash]


@pytest.mark.parametrize("way", ["local", "zeromq"])
def test_subscribers_of_a_removed_output_get_every_result_and_then_the_cause(
    configured, monkeypatch, way
):
    daemon = configured("copy")
    with another_stream(daemon), ThreadPoolExecutor() as pool:
        for revision in range(1, 11):
            assert rimlight.add(daemon.serve, "extra", "copy", "other") == revision
            with monkeypatch.context() as patch:
                patch.setenv("RIMLIGHT_TRANSPORT", way)
                subscriber = rimlight.Subscriber(daemon.serve, "other/extra")
            with subscriber:
                assert subscriber.is_local == (way == "local")
                frames = [subscriber.read(TIMEOUT)]
                removal = pool.submit(rimlight.remove, daemon.serve, "extra")
                with pytest.raises(rimlight.Error, match="other/extra has no more results"):
                    while True:
                        frames.append(subscriber.read(TIMEOUT))
                removal.result()
                rimlight.set(daemon.serve, "main", "copy")
                with pytest.raises(rimlight.Timeout):  # neither a late result nor a second error
                    subscriber.read(0.02)
            assert {(frame.revision, frame.lost_before) for frame in frames} == {(revision, 0)}


def test_a_frame_on_the_device_gives_its_result_before_its_output_is_removed(configured):
    daemon = configured("copy")
    rimlight.add(daemon.serve, "extra", "median size=5", "big")
    with (
        rimlight.Subscriber(daemon.serve, "big/extra") as subscriber,
        rimlight.Producer(daemon.serve, "big") as producer,
    ):
        producer.send(np.zeros((4096, 8192), "uint16"))
        daemon.wait_for(lambda status: status["engine"]["jobs"] or status["frames"]["processed"])
        rimlight.remove(daemon.serve, "extra")
        assert subscriber.read(TIMEOUT).frame == 0
        with pytest.raises(rimlight.Error, match="no more results"):
            subscriber.read(TIMEOUT)


def test_a_full_subscriber_of_a_removed_output_does_not_hold_up_its_stream(configured):
    daemon = configured("copy", "--memory", "16M", "--stall", "1h")
    rimlight.add(daemon.serve, "extra", "copy", "default")
    idle, producer = daemon.client().subscribe("default/extra", credit=0), daemon.client()
    image = noise((1024, 1024), "uint8")  # its one result fills the subscriber's backlog
    producer.process(image)
    with ThreadPoolExecutor() as pool:
        second = pool.submit(producer.process, image)
        daemon.wait_for(lambda status: status["frames"]["received"] == 2)
        assert daemon.status()["frames"]["processed"] == 1
        rimlight.remove(daemon.serve, "extra")
        assert second.result()["outcome"] == "processed"
    idle.send("credit", credit=1)
    np.testing.assert_array_equal(idle.receive().image, image)
    assert "error" not in [message["type"] for message in idle.unread]
    assert "no more results" in idle.expect("error")["reason"]


def test_a_reset_affects_only_its_output_and_stream_and_other_changes_keep_the_state(configured):
    daemon = configured("copy")
    for name in "one", "two":
        rimlight.add(daemon.serve, name, "smooth frames=100", ["a", "b"])
    producer = daemon.client()
    subscribers = [daemon.client().subscribe(f"{s}/{o}") for o in ("one", "two") for s in "ab"]

    def send(value):
        """Returns the value of the next result of a/one, b/one, a/two and b/two."""
        for stream in "ab":
            producer.process(np.full((4, 4), value, "uint16"), stream=stream)
        results = [subscriber.receive() for subscriber in subscribers]
        assert {(each.header["revision"], each.header["missing"]) for each in results} == {(1, 0)}
        return [each.image[0, 0] for each in results]

    with another_stream(daemon):
        assert send(0) == [0, 0, 0, 0]
        assert (
            command(daemon, "reset one --stream a") == "one starts again with the next frame of a\n"
        )
        assert send(600) == [600, 300, 300, 300]
        assert "each stream" in command(daemon, "reset two")
        command(daemon, "remove main")
        command(daemon, "set --new three copy --stream a")
        assert send(1200) == [900, 600, 1200, 1200]
        command(daemon, "reset one --stream a --stream b")
        assert send(0) == [0, 0, 600, 600]


def test_a_new_output_with_state_is_refused_for_a_shared_stream(start, tmp_path):
    (tmp_path / "a.ini").write_text("[stream cam]\nshared = yes\n")
    daemon = start("--config", tmp_path / "a.ini", "--chain", "copy")
    assert "shared" in command(daemon, "set --new mean smooth frames=9 --stream cam", 1)
    command(daemon, "set --new mean smooth frames=9 --stream other")
    assert "nothing to reset" in command(daemon, "reset main --stream cam")


def test_a_reload_says_which_live_changes_it_undid(configured, tmp_path):
    daemon = configured("crop x=1")
    lines = ["set main 'crop x=2'", "set --new extra 'copy' --stream cam1 --stream cam2"]
    with another_stream(daemon):
        for line in lines:
            command(daemon, line)
        undone = [f"undid the live change: rimlight {line}" for line in lines]
        assert command(daemon, "reload").splitlines() == ["reloaded the settings", *undone]
        assert [name for name, _, _ in definitions(daemon)] == ["steady", "main"]

        command(daemon, "remove main")
        daemon.process.send_signal(signal.SIGHUP)
        daemon.wait_for_notice("RELOADING=1")
        daemon.wait_for_notice("READY=1")
        logged = re.findall("undid .*", daemon.log)
        assert logged == [*undone, "undid the live change: rimlight remove main"]

        # A live change that was saved is not undone, and an edit of the file is no live change.
        command(daemon, "set main crop.x=3")
        (tmp_path / "a.ini").write_text(SETTINGS % "crop x=3")
        assert command(daemon, "reload") == "reloaded the settings\n"
        (tmp_path / "a.ini").write_text("[daemon]\nqueues = 1\n" + SETTINGS % "copy")
        assert command(daemon, "reload").splitlines()[1:] == [
            "these changes need a restart: queues"
        ]

        (tmp_path / "a.ini").write_text(SETTINGS % "cpoy")
        assert re.search(r"old settings run on: .*a\.ini:6.*copy", command(daemon, "reload", 1))
    revisions = rimlight.history(daemon.serve, "main")["revisions"]
    causes = ["start", "set", "reload", "reload", "set", "reload"]
    assert [(each["revision"], each["cause"]) for each in revisions] == list(enumerate(causes, 1))


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_the_history_has_the_hash_of_each_file_as_it_was_loaded(configured, tmp_path):
    dark, stage = tmp_path / "dark.TIFF", tmp_path / "mine.cl"
    tifffile.imwrite(dark, IMAGE)
    stage.write_bytes(b"\xef\xbb\xbf" + (STAGE % 1).replace("\n", "\r\n").encode())
    chain, began = "flatfield dark=dark | mine | mine", time.time_ns()
    daemon, hashes = configured(chain), [[sha256(dark), sha256(stage)]]

    tifffile.imwrite(dark, IMAGE, description="the same pixels in another file")
    assert rimlight.set(daemon.serve, "main", "flatfield.pedestal=1") == 2
    hashes.append(hashes[0])
    assert rimlight.set(daemon.serve, "main", "flatfield dark=dark pedestal=1 | mine | mine") == 3
    hashes.append([sha256(dark), sha256(stage)])
    stage.write_text(STAGE % 2)
    for _ in range(2):
        assert (
            rimlight.set(daemon.serve, "main", "flatfield dark=dark pedestal=1 | mine | mine") == 4
        )
    hashes.append([sha256(dark), sha256(stage)])

    history = json.loads(command(daemon, "history main --json"))
    revisions = history["revisions"]
    assert (history["instance"], history["forgotten"]) == (daemon.status()["instance"], 0)
    assert [[file["sha256"] for file in each["files"]] for each in revisions] == hashes
    assert [(file["kind"], file["name"], file["file"]) for file in revisions[0]["files"]] == [
        ("calibration", "dark", "dark.TIFF"),
        ("stage", "mine", "mine.cl"),
    ]
    times = [began, *(each["time_ns"] for each in revisions), time.time_ns()]
    assert times == sorted(times)
    printed = command(daemon, "history").splitlines()
    assert re.fullmatch(
        r"main revision 1, from start at [-\d]+ [:\d]+\.\d{3} [-+]\d{4}", printed[2]
    )
    files = [f"    {hashes[0][0]}  dark.TIFF", f"    {hashes[0][1]}  mine.cl"]
    assert printed[3:6] == [f"    {chain}", *files]


def test_the_history_has_the_hash_of_a_file_of_windows(configured, tmp_path):
    daemon, path = configured("copy"), tmp_path / "wells.csv"
    path.write_text("x,y,width,height\n0,0,2,2\n")
    rimlight.add(daemon.serve, "sums", "windows file=wells", "absent")
    assert rimlight.history(daemon.serve, "sums")["revisions"][0]["files"] == [
        {"kind": "windows", "name": "wells", "file": "wells.csv", "sha256": sha256(path)}
    ]


def test_past_8_mib_the_history_forgets_the_oldest_unused_revisions(configured):
    daemon, changes, zeros = configured("copy"), 150, 60_000
    with local_connection(daemon) as connection:
        for number in range(changes):
            connection.send("set", f"threshold level={number}.{'0' * zeros}".encode(), name="main")
            assert connection.receive(deadline_after(TIMEOUT))["type"] == "set"
    history = rimlight.history(daemon.serve, timeout=TIMEOUT)
    steady, *rest = history["revisions"]
    assert (steady["output"], steady["revision"]) == ("steady", 1)
    assert [each["revision"] for each in rest] == list(range(history["forgotten"] + 1, changes + 2))
    assert 8e6 < len(rest) * zeros < 8 << 20
    done = run("rimlight", "history", "steady", env=daemon.at)
    assert f"forgotten {history['forgotten']} older revisions" in done.stderr


def test_likely_mistakes_in_names_and_changes_are_pointed_out(configured):
    daemon = configured("gray | crop x=1")

    def said(*words):
        return run("rimlight", *words, env=daemon.at).stderr

    with another_stream(daemon):
        assert "write crop.x=50" in said("set", "main", "x=50")
        assert "its chain was: gray | crop x=1" in said("set", "main", "crop", "x=2")
        assert "stream othre has sent no" in said("set", "--new", "a", "copy", "--stream", "othre")
        assert said("set", "--new", "b", "copy", "--stream", "other") == ""
        assert "as in other/main" in said("recv", "main", "--duration", "10ms")
        assert "output    a of othre, revision 1" in command(daemon, "status")


@pytest.mark.parametrize("other", ["copy", "crop x=9"])
def test_a_rejection_names_the_output_if_the_stream_has_several(start, tmp_path, other):
    settings = f"[output main]\nchain = crop x=8\n[output second]\nchain = {other}\n"
    (tmp_path / "settings.ini").write_text(settings)
    daemon = start("--config", tmp_path / "settings.ini")
    assert daemon.client().process(IMAGE)["reason"].endswith("(output main)")
    command(daemon, "remove second")
    assert "(output" not in daemon.client().process(IMAGE)["reason"]
