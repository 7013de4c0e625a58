"""Starting and stopping, flags, caches, and the user's folders."""

import re
import socket

import numpy as np
import oracle
import pytest
import tifffile
from harness import DEVICE, TIMEOUT, noise, run, running
from kernel_bench import STAGES


def serve_on(folder, *flags, **options):
    """For a daemon that is expected not to start. Later flags replace --serve."""
    endpoints = [f"--{name}=ipc://{folder}/{name}" for name in ("ingest", "publish", "serve")]
    return run("rimlightd", *endpoints, *flags, **options)


def test_sigterm_finishes_accepted_frames_whatever_subscribers_do(start):
    daemon = start("--chain", "median size=5")
    daemon.subscriber(rcvhwm=1)
    daemon.client().subscribe(credit=0)
    reader, pusher = daemon.subscriber(), daemon.pusher()
    for _ in range(40):
        pusher.send(noise((500, 500)))
    daemon.wait_for(lambda status: status["frames"]["received"] == 40)
    daemon.stop()
    assert [reader.receive().header["seq"] for _ in range(40)] == list(range(40))
    assert "40 received, 40 processed" in daemon.log


@pytest.mark.parametrize(
    ("hang", "watchdog_s", "start_s"), [("10min", 900, 9000), ("10s", 30, 150)]
)
def test_systemds_limits_are_made_longer_than_hang(tmp_path, hang, watchdog_s, start_s):
    env = {"NOTIFY_SOCKET": str(tmp_path / "notify"), "WATCHDOG_USEC": "30000000"}
    flags = [f"--{name}=ipc://{tmp_path}/{name}" for name in ("ingest", "publish", "serve")]
    flags += ["--local", tmp_path / "local", "--device", DEVICE, "--hang", hang]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(env["NOTIFY_SOCKET"])
        systemd.settimeout(TIMEOUT)
        with running("rimlightd", *flags, env=env):
            notices = list(iter(lambda: systemd.recv(4096).decode(), "READY=1"))
    assert f"WATCHDOG_USEC={watchdog_s * 10**6}" in notices
    assert f"EXTEND_TIMEOUT_USEC={start_s * 10**6}" in notices


def test_the_log_tells_which_device_and_why(daemon):
    device = daemon.status()["device"]
    assert f"using {device['name']} ({device['kind']}): {device['reason']}" in daemon.log
    assert device["name"] in run("rimlightd", "--list-devices").stdout


def test_no_device_names_the_cure(tmp_path):
    done = serve_on(tmp_path, env={"OCL_ICD_VENDORS": str(tmp_path)})
    assert done.returncode == 1 and "pocl-opencl-icd" in done.stderr
    done = serve_on(tmp_path, "--device", "abacus")
    assert done.returncode == 1 and "--list-devices" in done.stderr


def test_a_busy_port_names_the_cure(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        done = serve_on(tmp_path, "--serve", f"tcp://127.0.0.1:{busy.getsockname()[1]}")
    assert done.returncode == 1 and "choose another address" in done.stderr


def test_an_ipc_path_in_use_is_left_alone(daemon, tmp_path):
    done = serve_on(tmp_path, "--serve", daemon.serve)
    assert done.returncode == 1 and "another program listens there" in done.stderr
    assert daemon.client().status()["instance"] == daemon.status()["instance"]
    (tmp_path / "ingest").write_text("precious")
    assert "not a socket" in serve_on(tmp_path).stderr
    assert (tmp_path / "ingest").read_text() == "precious"


def test_a_daemon_starts_on_the_path_of_one_that_crashed(start):
    first = start()
    first.kill()
    assert start(serve=first.serve).status()["frames"]["received"] == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--chian", "copy"], 'did you mean "--chain"'),
        (["--queues", "0"], "--queues"),
        (["--overflow", "block"], "wait, drop"),
        (["--memory", "12"], "512M"),
        (["--ingest", "localhost:5555"], "tcp://"),
        (["--ingest", "tcp://127.0.0.1:70000"], "1 to 65535"),
        (["--ingest", "pull+connect:tcp://*:5555"], "name one peer"),
        (["--ingest", "pull+connect:tcp://127.0.0.1:0"], "port 0"),
        (["--size", "4x4"], "--bench"),
        (["--stages", "/nonexistent"], "No such file"),
        (["--chain", "gray | meidan"], '>>meidan<<.*did you mean "median"'),
        (["--chain", "dark | beam"], ">>dark<<.*dark= is an option of flatfield"),
        (["--chain", "median sise=3"], '>>sise=3<<.*did you mean "size"'),
        (["--chain", "gaussian sigma=40"], ">>sigma=40<<.*32"),
        (["--chain", "gaussian"], "sigma="),
        (["--chain", "convolve weights=1,2,3,4"], "odd sides"),
        (["--chain", "convolve weights=1,2,3,4 width=3"], "rows of 3"),
        (["--chain", "flatfield dark=d"], "--state"),
        (["--chain", "|".join(["copy"] * 33)], "32"),
    ],
)
def test_bad_settings_exit_2_and_name_the_cause(flags, message):
    done = run("rimlightd", "--check", *flags)
    assert done.returncode == 2 and re.search(message, done.stderr) and not done.stdout


@pytest.mark.parametrize(
    ("chain", "shape", "keys", "message"),
    [
        ("sobel", (4, 4, 3), {}, ">>sobel<<.*gray"),
        ("median", (4, 4), {"format": "BayerRG16"}, ">>median<<.*debayer"),
        ("debayer", (4, 4), {}, ">>debayer<<.*BayerRG8"),
        ("crop x=2 width=3 height=1", (4, 4), {}, ">>crop<<.*4x4"),
        ("flatfield dark=d", (4, 4), {}, ">>flatfield<<.*6x5.*4x4"),
    ],
)
def test_a_stage_that_cannot_take_a_frame_says_why(start, tmp_path, chain, shape, keys, message):
    tifffile.imwrite(tmp_path / "d.tif", noise((5, 6)))
    ack = start("--chain", chain, "--state", tmp_path).client().process(noise(shape), **keys)
    assert ack["outcome"] == "rejected" and re.search(message, ack["reason"])


def test_a_calibration_with_nan_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "d.tif", np.array([[1, np.nan]], np.float32))
    done = run("rimlightd", "--check", "--chain", "flatfield dark=d", "--state", tmp_path)
    assert done.returncode == 2 and "x=1 y=0" in done.stderr


def test_explain_shows_passes_schedule_and_source():
    text = run("rimlightd", "--explain", "--format", "RGB8", "--device", DEVICE).stdout
    assert re.search(r"pass 1: gray.*median.*sobel.*: (bands|tiled)", text)
    assert "pass 2" not in text and "void run(" in text


def test_a_users_stage_is_listed_and_works_however_its_file_was_saved(start, tmp_path):
    text = (STAGES / "unsharp.cl").read_text().replace("#pragma", "\t#pragma").rstrip()
    (tmp_path / "Unsharp.CL").write_text(text, "utf-8-sig", newline="\r\n")
    assert "amount=1" in run("rimlightd", "--list-stages", "--stages", tmp_path).stdout
    results = []
    for folder in STAGES, tmp_path:
        client = start("--stages", folder, "--chain", "unsharp").client().subscribe()
        client.process(noise((9, 9)))
        results.append(client.receive().image)
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("STAGE {\n  return nothing;\n}\n", r"mine\.cl:4.*nothing"),
        ("STAGE {\n  return 1;\n", r'mine\.cl may lack a "}"'),
    ],
)
def test_a_compile_error_shows_the_users_file_and_line(start, tmp_path, code, cause):
    (tmp_path / "mine.cl").write_text("#pragma rimlight radius 1\n\n" + code)
    ack = start("--stages", tmp_path, "--chain", "median | mine").client().process(noise((9, 9)))
    assert re.search(cause, ack["reason"])


def test_a_tuning_is_cached_and_a_damaged_cache_is_rebuilt(start, tmp_path):
    env, chain, image = {"CACHE_DIRECTORY": str(tmp_path)}, "threshold level=9", noise((9, 9))

    def first_frame():
        daemon = start("--chain", chain, env=env)
        client = daemon.client().subscribe()
        client.process(image)
        np.testing.assert_array_equal(client.receive().image, oracle.apply(chain, image))
        return daemon.log

    bench = ["bench", "--chain", chain, "--size", "64x48", "--device", DEVICE]
    report = run("rimlight", *bench, env=env).stdout
    assert re.search(r"64x48.*tuning +took.*pass 1 .*frames/s.*limit", report, re.S)
    again = run("rimlight", *bench, "--spin", "yes", env=env).stdout
    assert "from the cache" in again and re.search(
        r"^latency +[1-9][\d.]+ us .* with --spin", again, re.M
    )
    assert "1 pass, tuned" in first_frame()

    files = {path: path.read_bytes()[:-9] + b"damaged!!" for path in tmp_path.iterdir()}
    for path, damaged in files.items():
        path.write_bytes(damaged)
    assert "default tuning" in first_frame()
    assert any(path.read_bytes() != damaged for path, damaged in files.items())
