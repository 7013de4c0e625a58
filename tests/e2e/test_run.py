"""rimlight run, which processes files without a daemon."""

import os
import pty
import shutil
import signal
import subprocess
from contextlib import suppress

import cv2
import numpy as np
import oracle
import pytest
import tifffile
from commands import assert_same, read_pages
from harness import (
    BIN,
    DEVICE,
    TESTS,
    TIMEOUT,
    environment,
    finish,
    noise,
    run,
    running,
    wait_until,
)

CHAIN = "gray | median | sobel norm=l1"


@pytest.fixture(autouse=True)
def _work_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def process(*arguments, status=0, **options):
    """Returns the messages."""
    done = run("rimlight", "run", "--device", DEVICE, *arguments, **options)
    assert done.returncode == status, done.stderr
    return done.stderr


@pytest.mark.parametrize("suffix", ["tif", "png", "pgm"])
def test_run_filters_a_file_and_overwrites_only_when_forced(tmp_path, suffix):
    image, source, target = noise((30, 40)), tmp_path / "in.tif", tmp_path / f"out.{suffix}"
    tifffile.imwrite(source, image)
    command = "run", "--chain", CHAIN, "--device", DEVICE, source, target
    assert run("rimlight", *command).returncode == 0
    assert "--force" in run("rimlight", *command, "--chain", "copy").stderr
    assert_same(read_pages(target), [oracle.apply(CHAIN, image)])
    assert run("rimlight", *command, "--chain", "copy", "--force").returncode == 0
    assert_same(read_pages(target), [image])


@pytest.mark.parametrize("suffix", ["tif", "png", "pgm", "bmp", "jpg"])
def test_a_file_cut_short_is_named_and_the_others_are_kept(tmp_path, suffix):
    image, good, bad = noise((60, 80), "uint8"), tmp_path / "good.png", tmp_path / f"bad.{suffix}"
    for path in good, bad:
        cv2.imwrite(str(path), image)
    os.truncate(bad, bad.stat().st_size // 2)
    done = run("rimlight", "run", "--chain", "copy", bad, good, tmp_path / "out.tif")
    assert done.returncode == 1 and bad.name in done.stderr
    assert_same(read_pages(tmp_path / "out.tif"), [image])


def test_a_stack_keeps_its_order_and_needs_no_rimlightd(tmp_path):
    stack, alone = noise((11, 30, 40)), shutil.copy(BIN / "rimlight", tmp_path)
    np.save("in.npy", stack)
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/ld").symlink_to(shutil.which("ld"))  # PoCL needs a linker
    arguments = "run", "--device", DEVICE, "--chain", CHAIN, "in.npy", "out.npy"
    assert run(alone, *arguments, env={"PATH": str(tmp_path / "tools")}).returncode == 0
    assert_same(np.load("out.npy"), [oracle.apply(CHAIN, image) for image in stack])


def test_a_frame_that_the_chain_refuses_is_named_and_the_others_are_kept(tmp_path):
    images = [noise((9, 9)), noise((2, 2)), noise((8, 8))]
    for image in images:
        tifffile.imwrite("in.tif", image, append=True)
    said = process("--chain", "crop x=4", "in.tif", "out.tif", status=1)
    assert "in.tif: page 2: rejected" in said and "1 frame rejected" in said
    assert_same(read_pages(tmp_path / "out.tif"), [images[0][:, 4:], images[2][:, 4:]])
    assert "end the name in .tif" in process("--chain", "copy", "in.tif", "out.npy", status=1)
    assert sorted(os.listdir()) == ["in.tif", "out.tif"]


def test_a_stage_that_does_not_compile_is_tried_once(tmp_path):
    (tmp_path / "broken.cl").write_text("#pragma rimlight radius 0\nSTAGE { return oops; }")
    np.save("in.npy", noise((5000, 2, 2)))
    said = process("--stages", ".", "--chain", "broken", "in.npy", "out.npy", status=1)
    assert "in.npy: page 1: rejected" in said and "oops" in said
    assert said.count("error generated") <= 1 and "no frame gave a result" in said


def test_a_folder_gets_a_file_for_each_input_with_its_name(tmp_path):
    image, stack = noise((6, 7), "uint8"), noise((5, 6, 7))
    os.mkdir("in")
    for name in "a.png", "b.bmp", "c.PGM":
        cv2.imwrite(f"in/{name}", image)
    tifffile.imwrite("in/a.tif", stack)
    np.save("in/d.npy", stack)
    (tmp_path / "in/e.pgm").write_bytes(2 * (b"P5 7 6 255\n" + image.tobytes()))
    assert "15 frames to 6 files" in process("--chain", "copy", "in", "out/")
    expected = {"a.png": [image], "a.tif": stack, "b.tif": [image], "c.PGM": [image]}
    for name, pages in (expected | {"e.tif": [image, image]}).items():
        assert_same(read_pages(tmp_path / "out" / name), pages)
    assert_same(np.load("out/d.npy"), stack)
    assert len(os.listdir("out")) == 6
    os.remove("out/a.png")
    assert "out/a.tif exists" in process("--chain", "copy", "in", "out", status=1)
    assert not os.path.exists("out/a.png")
    process("--chain", "convert type=float32", "--force", "in/a.png", "out")
    assert_same(read_pages(tmp_path / "out/a.tif"), [image.astype("f4")])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["in", "other", "out/"], "in/a.png and other/a.png would both be written to out/a.png"),
        (["--chain", "convert type=float32", "in", "out/"], "would both be written to out/a.tif"),
        (["in", "in/"], "in/ holds the input"),
        (["link.png", "in"], "in holds the input"),
        (["in", "in/a.tif"], "one of the inputs"),
        (["in", "out"], "or in / for a folder"),
    ],
)
def test_nothing_is_written_if_names_collide(tmp_path, arguments, message):
    for name in "in/0.png", "in/a.png", "in/a.tif", "other/a.png":
        os.makedirs(os.path.dirname(name), exist_ok=True)
        cv2.imwrite(name, noise((6, 7), "uint8"))
    os.symlink("in/a.png", "link.png")
    before = {path: path.stat().st_ino for path in tmp_path.rglob("*")}
    assert message in process("--force", "--chain", "copy", *arguments, status=2)
    assert {path: path.stat().st_ino for path in tmp_path.rglob("*")} == before


def test_a_settings_file_gives_the_chain_with_its_stages_state_and_device(start):
    settings, image = TESTS / "released/1/settings.ini", noise((6, 8)) >> 4
    np.save("in.npy", image)
    daemon = start("--config", settings)
    for output, flags in {"flat": ["--output", "flat"], "main": []}.items():
        client = daemon.client().subscribe(f"cam1/{output}")
        client.process(image, stream="cam1")
        process("--config", settings, *flags, "in.npy", f"{output}.npy")
        assert_same([np.load(f"{output}.npy")], [client.receive().image])
    arguments = "--config", settings, "-o", "flat", "--state", ".", "in.npy", "out.npy"
    assert "no cam1-dark.tif" in process(*arguments, status=2)


def test_the_only_output_is_chosen_and_a_flag_overrides_the_files_device(tmp_path):
    text = "\ufeff[Daemon]\r\nDevice = nonesuch\r\n\r\n[output a]\r\nChain = 'copy' ; same\r\n"
    (tmp_path / "my.ini").write_text(text)
    np.save("in.npy", noise((6, 8)))
    assert "nonesuch" in run("rimlight", "run", "--config=my.ini", "in.npy", "out.npy").stderr
    process("--config", "my.ini", "in.npy", "out.npy")
    assert_same([np.load("out.npy")], [noise((6, 8))])


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("[output edges]\nchain=copy", ["--output=egdes"], 'did you mean "edges"'),
        ("[output a]\nchain=copy\n[output b]\nchain=copy", [], "my.ini needs --output"),
        ("[daemon]\nchain=copy\n[output a]", ["--output=a"], "my.ini:3: this output has no chain"),
        ("[daemon]\nchian=copy", [], 'my.ini:2: chian: this key is unknown; did you mean "chain"'),
        ("[daemon]\nchain=copy\n[output main]\nchain=gray", [], "on line 2 already"),
        ("[daemon]\nchain=blur", [], ">>blur<<"),
        ("[daemon]", ["--output=main", "--chain=copy"], "give only one"),
        (None, ["-o", "main"], "as the last argument, without -o"),
    ],
)
def test_a_mistake_in_the_settings_is_named(tmp_path, text, flags, message):
    np.save("in.npy", noise((6, 8)))
    if text:
        (tmp_path / "my.ini").write_text(text)
        flags = [*flags, "--config", "my.ini"]
    assert message in process(*flags, "in.npy", "out.npy", status=2)
    assert not os.path.exists("out.npy")


def save_endless_stack(path):
    """Its frames take no disk space, and minutes to process."""
    np.lib.format.open_memmap(path, "w+", "uint8", (30_000_000, 1, 5))


@pytest.mark.parametrize("target", ["out.npy", "out/"])
@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 1), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_stopped_run_leaves_no_incomplete_file(tmp_path, target, how, status):
    np.save("1.npy", noise((1, 5), "uint8"))
    save_endless_stack("2.npy")
    with running("rimlight", "run", "--chain=copy", "1.npy", "2.npy", target) as command:

        def is_writing():
            with suppress(FileNotFoundError):
                sizes = [path.stat().st_size for path in tmp_path.rglob(".rimlight-*")]
                return any(sizes) and (target != "out/" or os.path.exists("out/1.npy"))

        wait_until(is_writing)
        command.send_signal(how)
        finish(command, status)
    expected = {"1.npy", "2.npy"} | ({"out", "out/1.npy"} if target == "out/" else set())
    wait_until(lambda: {str(p.relative_to(tmp_path)) for p in tmp_path.rglob("*")} == expected)


def test_a_long_run_shows_its_progress_on_a_terminal():
    save_endless_stack("in.npy")
    screen, terminal = pty.openpty()
    command = [BIN / "rimlight", "run", "--chain=copy", "in.npy", "out.npy"]
    with subprocess.Popen(command, stderr=terminal, env=environment()) as process:
        os.close(terminal)
        shown = os.read(screen, 4096)
        process.terminate()
        process.wait(TIMEOUT)
    os.close(screen)
    assert b"of 30,000,000 frames" in shown and b"s left" in shown


def test_without_an_opencl_driver_only_run_fails(start, tmp_path):
    daemon = start("--chain", "copy")
    env = {"OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": "", **daemon.at}
    np.save("in.npy", noise((6, 8)))
    assert run("rimlight", "send", "in.npy", env=env).returncode == 0
    assert "OpenCL" in process("in.npy", "out.npy", status=1, env=env)
    assert os.listdir() == ["in.npy"]


def test_run_names_a_skipped_file_and_the_file_that_it_would_replace(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "notes.txt").write_text("not an image")
    for name in "in/a.png", "b.png":
        cv2.imwrite(name, noise((4, 4), "uint8"))
    said = process("--chain", "copy", "in", "b.png", status=1)
    assert "beginning with notes.txt" in said and "file to write: b.png exists" in said
