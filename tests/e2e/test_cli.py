"""The rimlight command: its command line, its progress and its demo."""

import json
import os
import pty
import re
import signal
import subprocess

import cv2
import numpy as np
import pytest
from commands import read_pages
from harness import BIN, DEVICE, TESTS, TIMEOUT, environment, noise, run, running, wait_until
from processes import child_named, has_ended


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["sned"], 2, 'did you mean "send"'),
        (["--zzzz", "3", "send"], 2, 'unknown option "--zzzz"'),
        (["send", "--patern"], 2, 'did you mean "--pattern"'),
        (["send", "--pattern", "--fps", "fast"], 2, "--fps"),
        (["demo", "--beam", "a.tif"], 2, "files or --beam"),
        (["send", "--spots", "a.tif"], 2, "files or --spots"),
        (["send", "--spots", "--part"], 2, "--part or --spots, not both"),
        (["demo", "-o", "-"], 2, "names the picture"),
        (["demo", "--chain", "blur"], 2, ">>blur<<"),
        (["run", "nothing.tif", "out.tif"], 1, "nothing.tif"),
        (["status", "--at", "ipc://nobody", "--timeout", "50ms"], 1, "rimlightd"),
    ],
)
def test_mistakes_are_named(tmp_path, arguments, status, message):
    done = run("rimlight", *arguments, cwd=tmp_path)
    assert done.returncode == status and message in done.stderr and not done.stdout


@pytest.mark.parametrize(
    "arguments",
    [["recv", "--zzzz"], ["--zzzz", "run"], ["recv", "--patern"], ["camera", "--zzzz", "--help"]],
)
def test_an_unknown_option_lists_only_those_of_its_command(arguments):
    command = next(word for word in arguments if word[0] != "-")
    usage = run("rimlight", command, "--help")
    if "rimlight-camera is neither" in usage.stderr:
        pytest.skip("built without Aravis")
    done = run("rimlight", *arguments)
    listed = re.findall(r"--[\w-]+", done.stderr.partition("choose from")[2].partition(";")[0])
    assert done.returncode == 2
    assert listed == re.findall(r"^  (?:-\w, )?(--[\w-]+)", usage.stdout, re.MULTILINE)


def test_a_killed_demo_leaves_no_daemon_and_no_temporary_file(daemon):
    folder = daemon.folder / "work"  # a short name, as sockets are made in it
    folder.mkdir()
    with running("rimlight", "demo", cwd=folder, env={"TMPDIR": str(folder)}) as command:
        private = wait_until(lambda: child_named(command.pid, "rimlightd"))
        os.kill(private, signal.SIGSTOP)  # like one that is busy, it cannot act on a request to end
        try:
            command.kill()
            wait_until(lambda: has_ended(private))
        except AssertionError:
            os.kill(private, signal.SIGKILL)
            raise
    wait_until(lambda: os.listdir(folder), lambda names: not names)
    assert daemon.client().process(noise((8, 8)))["outcome"] == "processed"


def test_demo_prints_a_beams_position_beside_the_true_one(tmp_path):
    flags = "--beam", "--size", "321x201", "--count", 20, "--device", DEVICE
    done = run("rimlight", "demo", *flags, cwd=tmp_path)
    assert done.returncode == 0 and "a table of 1 row" in done.stdout, done.stderr
    lines = re.findall(r"position +x +(\S+) +y +(\S+) +true x +(\S+) +y +(\S+)", done.stdout)
    measured, true = np.split(np.array(lines, float), 2, axis=1)
    assert len(lines) == 8 and abs(measured - true).max() < 0.1 and np.ptp(true[:, 0]) > 10
    assert 0 < float(re.search(r"(\S+) at worst \(20 frames\)", done.stdout)[1]) < 0.1
    assert cv2.imread(str(tmp_path / "rimlight-demo.png")).shape[:2] == (201, 321)


def test_send_recv_and_status_find_the_daemon_by_the_environment(daemon, tmp_path):
    env, target = {"RIMLIGHT_AT": daemon.serve}, tmp_path / "out.tif"
    command = [BIN / "rimlight", "recv", "cam/raw", "--count", "5", "-o", target]
    with subprocess.Popen(command, env=environment(**env)) as receiver:
        daemon.wait_for(lambda status: status["clients"]["subscribers"])
        run("rimlight", "send", "--pattern", "--size=320x200", "--stream=cam", "--count=5", env=env)
        assert receiver.wait(TIMEOUT) == 0
    pages = read_pages(target)
    assert len(pages) == 5 and pages[0].shape == (200, 320) and (pages[0] != pages[4]).any()
    assert (pages[0] == 65535).any()
    assert (
        json.loads(run("rimlight", "status", "--json", env=env).stdout)["frames"]["processed"] == 5
    )
    assert "cam" in run("rimlight", "status", env=env).stdout


def test_long_work_shows_progress_only_on_a_terminal(daemon):
    command = ["send", "--pattern", "--size=8x8", "--count=15", "--fps=10", "--at", daemon.serve]
    piped = run("rimlight", *command).stderr
    assert "sent 15 frames" in piped and "of 15" not in piped and "\x1b" not in piped
    screen, terminal = pty.openpty()
    subprocess.run(
        [BIN / "rimlight", *command], stderr=terminal, env=environment(TERM="xterm"), check=True
    )
    assert b"of 15" in os.read(screen, 65536)


def test_demo_reports_and_leaves_a_stretched_picture(tmp_path):
    done = run(
        "rimlight", "demo", "--size", "300x200", "--count", 20, "--device", DEVICE, cwd=tmp_path
    )
    assert all(word in done.stdout for word in ("frames/s", "latency", "losses    0 of"))
    picture = cv2.imread(str(tmp_path / "rimlight-demo.png"), cv2.IMREAD_GRAYSCALE)
    assert all(
        half.min() == 0 and half.max() == 255 for half in (picture[:, :300], picture[:, -300:])
    )


def test_the_shell_completes_commands_and_options():
    script = f"""source '{TESTS.parent}/packaging/rimlight.bash'
        for line in 'rimlight cal' 'rimlight hi' 'rimlight set --n' 'rimlight recv --spl' \
            'rimlightd --max'; do
            read -ra COMP_WORDS <<<"$line"; COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _rimlight "{BIN}/${{COMP_WORDS[0]}}"; echo "${{COMPREPLY[@]}}"
        done"""
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == [
        "calibrate",
        "history",
        "--new",
        "--split",
        "--max-frame",
    ]
