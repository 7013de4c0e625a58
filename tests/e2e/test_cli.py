"""The rimlight command, and the files that it reads and writes."""

import json
import os
import pty
import re
import signal
import struct
import subprocess
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import oracle
import pytest
import tifffile
from commands import assert_same, read_by_opencv, read_pages, sent_values
from harness import BIN, DEVICE, TIMEOUT, environment, noise, run, running, wait_until
from PIL import Image

CHAIN = "gray | median | sobel norm=l1"


def test_every_kind_of_tiff_gives_its_stored_values(start, tmp_path):
    daemon, gray, rgb = start("--chain", "copy"), noise((37, 45)), noise((37, 45, 3), "uint8")
    kinds = [
        *((gray.astype(dtype), {}) for dtype in ("u1", "u2", "i2", "u4", "i4", "f4")),
        (gray, {"byteorder": ">"}),
        (gray.astype("f4"), {"byteorder": ">", "compression": "zlib"}),
        (gray, {"compression": "zlib", "predictor": True, "rowsperstrip": 5}),
        (gray, {"tile": (16, 32)}),
        (gray, {"bigtiff": True}),
        (gray, {"photometric": "miniswhite"}),
        (rgb, {"tile": (16, 16)}),
        (noise((5, 7, 3)), {"photometric": "rgb"}),
    ]
    for number, (image, options) in enumerate(kinds):
        tifffile.imwrite(tmp_path / f"{number}.tif", image, **options)
    tifffile.imwrite(
        tmp_path / "98.tif", np.moveaxis(rgb, 2, 0), photometric="rgb", planarconfig="separate"
    )
    tifffile.imwrite(tmp_path / "99.TIFF", np.stack([gray, ~gray]))
    assert_same(sent_values(daemon, tmp_path), [*(image for image, _ in kinds), rgb, gray, ~gray])


def test_png_jpeg_pnm_and_bmp_give_their_stored_values(start, tmp_path):
    daemon, paths = start("--chain", "copy"), []
    for name, dtypes in {"png": "u1 u2", "pnm": "u1 u2", "bmp": "u1", "jpg": "u1"}.items():
        for dtype in dtypes.split():
            for shape in (13, 17), (13, 17, 3):
                paths.append(tmp_path / f"{len(paths)}.{name}")
                cv2.imwrite(str(paths[-1]), noise(shape, dtype))
    for name in "png", "bmp":
        paths.append(tmp_path / f"palette.{name}")
        Image.fromarray(noise((9, 11, 3), "uint8")).quantize(40).save(paths[-1])
    paths.append(tmp_path / "plain.pgm")
    paths[-1].write_bytes(b"P2\r\n# a comment\r\n2 1\r\n1000\r\n7 999")
    expected = [read_by_opencv(path)[0] for path in paths[:-1]] + [np.array([[7, 999]], "u2")]
    assert_same(sent_values(daemon, *paths), expected)


def write_stk(path, planes, **options):
    """As MetaMorph does: one directory, for the first plane, and the other planes behind that."""
    tag = (33629, "2I", len(planes), [1] * 2 * len(planes))
    tifffile.imwrite(path, planes[0], metadata=None, extratags=[tag], **options)
    with open(path, "ab") as file:
        file.write(planes[1:].tobytes())


def test_a_stack_with_one_directory_gives_every_frame(start, tmp_path):
    gray, rgb = noise((5, 11, 13)), noise((3, 11, 13, 3), "uint8")
    write_stk(tmp_path / "1.stk", gray, rowsperstrip=4)
    write_stk(tmp_path / "2.stk", rgb, photometric="rgb")
    tifffile.imwrite(tmp_path / "3.tif", gray, imagej=True, truncate=True, byteorder=">")
    tifffile.imwrite(tmp_path / "4.tif", gray, truncate=True)
    planar = {"photometric": "rgb", "planarconfig": "separate", "truncate": True}
    tifffile.imwrite(tmp_path / "5.tif", np.moveaxis(rgb, 3, 1), **planar)
    assert_same(sent_values(start("--chain", "copy"), tmp_path), [*gray, *rgb, *gray, *gray, *rgb])


def test_a_file_whose_frames_cannot_all_be_read_is_reported(start, tmp_path):
    planes = noise((5, 8, 8), "uint8")
    write_stk(tmp_path / "short.stk", planes)
    os.truncate(tmp_path / "short.stk", (tmp_path / "short.stk").stat().st_size - 70)
    write_stk(tmp_path / "zip.stk", planes, compression="zlib")
    first, *others = map(Image.fromarray, planes)
    first.save(tmp_path / "movie.png", save_all=True, append_images=others)
    done = run("rimlight", "send", tmp_path, env=start("--chain", "copy").at)
    assert done.returncode == 1 and "3 files unreadable" in done.stderr
    assert "should have 5 frames, but has 3" in done.stderr
    assert "compressed MetaMorph stack of 5" in done.stderr and "animated PNG of 5" in done.stderr


def test_a_display_table_leaves_the_stored_values_and_a_palette_is_applied(start, tmp_path):
    values, table = noise((3, 6, 7), "uint8"), noise((3, 256), "uint8", seed=1)
    wide = {"colormap": table.astype("u2") << 8, "photometric": "palette"}
    tifffile.imwrite(tmp_path / "1.tif", values, imagej=True, colormap=wide["colormap"])
    write_stk(tmp_path / "2.stk", values, **wide)
    tifffile.imwrite(tmp_path / "3.ome.tif", values, **wide)
    green = Image.fromarray(values[0])
    green.putpalette([level for value in range(256) for level in (0, value, 0)])
    for name in "4.tif", "5.png", "6.bmp":
        green.save(tmp_path / name)
    tifffile.imwrite(tmp_path / "7.tif", values[0], **wide)
    expected = [*values, *values, *values, *[values[0]] * 3, table.T[values[0]]]
    assert_same(sent_values(start("--chain", "copy"), tmp_path), expected)


def write_bmp(path, bits, width, height, levels, rows):
    palette = b"".join(bytes([level] * 3 + [0]) for level in levels)
    start = 54 + len(palette)
    header = struct.pack(
        "<2sI4xIIiiHH24x", b"BM", start + len(rows), start, 40, width, height, 1, bits
    )
    path.write_bytes(header + palette + rows)


def test_a_bmp_gives_only_colours_that_its_palette_has(start, tmp_path):
    daemon = start("--chain", "copy")
    write_bmp(tmp_path / "1.bmp", 1, 3, 2, [5, 9], b"\xa0\0\0\0\x40\0\0\0")
    write_bmp(tmp_path / "2.bmp", 4, 3, -2, [5, 9, 7], b"\x21\0\0\0\x01\x20\0\0")
    results = [image.tolist() for image in sent_values(daemon, tmp_path)]
    assert results == [[[5, 9, 5], [9, 5, 9]], [[7, 9, 5], [5, 9, 7]]]
    write_bmp(tmp_path / "3.bmp", 8, 4, 1, [5, 9], bytes([0, 1, 200, 1]))
    done = run("rimlight", "send", tmp_path / "3.bmp", env=daemon.at)
    assert done.returncode == 1 and "colour 200 of a palette of 2" in done.stderr


def test_a_folder_is_its_images_in_natural_order(start, tmp_path):
    for number in 10, 2, 1:
        cv2.imwrite(str(tmp_path / f"shot{number}.png"), np.full((1, 1), number, np.uint8))
    (tmp_path / "notes.txt").write_text("not an image")
    assert [image.item() for image in sent_values(start("--chain", "copy"), tmp_path)] == [1, 2, 10]


def test_real_camera_files_give_opencvs_result(start, frames_folder):
    daemons = {chain: start("--chain", chain) for chain in (CHAIN, "gray | median | sobel")}
    paths = [path for path in sorted(frames_folder.iterdir()) if path.suffix != ".md"]
    assert paths
    for path in paths:
        pages = read_by_opencv(path)
        if pages[0].itemsize > 2:
            continue
        assert_same(
            sent_values(daemons[CHAIN], path), [oracle.apply(CHAIN, page) for page in pages]
        )
        for page, result in zip(
            pages, sent_values(daemons["gray | median | sobel"], path), strict=True
        ):
            oracle.check("sobel", oracle.apply("gray | median", page), result)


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


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def child_named(parent, name):
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if match := re.match(rf"(\d+) \({name}\) . {parent} ", path.read_text()):
                return int(match[1])
    return None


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
    assert "\r" not in run("rimlight", *command).stderr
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
