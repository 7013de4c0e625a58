"""numpy's .npy files, as the commands read and write them."""

import os

import numpy as np
import pytest
from commands import assert_same, recording, send, sent_values
from harness import finish, noise, run


@pytest.fixture
def daemon(start):
    return start("--chain", "copy")


def test_every_layout_and_version_gives_its_stored_values(daemon, tmp_path):
    gray, rgb, stack, movie = map(noise, [(5, 7), (5, 7, 3), (3, 5, 7), (2, 5, 7, 3)])
    narrow = noise((2, 5, 3))
    cases = [
        *((gray.astype(t), [gray.astype(t)]) for t in ("u1", "u2", "i2", "u4", "i4", "f4")),
        *((gray.astype(f">{t}"), [gray.astype(t)]) for t in ("u2", "i4", "f4")),
        (rgb, [rgb]),
        (stack, list(stack)),
        (movie, list(movie)),
        (gray[..., None], [gray]),
        (narrow[..., None], list(narrow)),
    ]
    cases += [(np.asfortranarray(array), frames) for array, frames in cases]
    for number, (array, _) in enumerate(cases):
        with open(tmp_path / f"{number}.npy", "wb") as file:
            np.lib.format.write_array(file, array, (1 + number % 3, 0))
    with open(tmp_path / "98.NPY", "wb") as file:
        np.save(file, stack.T.copy().T)
        np.save(file, rgb)
    python_2 = b'{"shape": (5L, 7L), "fortran_order": False, "descr": "<u2"}\n'
    start = b"\x93NUMPY\1\0" + bytes([len(python_2), 0])
    (tmp_path / "99.npy").write_bytes(start + python_2 + gray.tobytes())
    expected = [frame for _, frames in cases for frame in frames]
    assert_same(sent_values(daemon, tmp_path), [*expected, *stack, rgb, gray])


def test_an_array_that_cannot_be_read_gets_the_cause_and_the_cure(daemon, tmp_path):
    cases = {
        'float64 is not supported; save array.astype("float32")': np.zeros((2, 2)),
        'int64 is not supported; save array.astype("int32")': np.zeros((2, 2), ">i8"),
        'bool is not supported; save array.astype("uint8")': np.zeros((2, 2), bool),
        "Python objects is not supported": np.zeros((2, 2), object),
        "<c8 is not supported": np.zeros((2, 2), "c8"),
        "a structured array is not an image": np.zeros((2, 2), [("x", "u2")]),
        "a 1-dimensional array": noise(5),
        "a 5-dimensional array": noise((1, 1, 2, 2, 1)),
        "last axis has length 4": noise((5, 5, 4)),
        "holds no frames": noise((0, 5, 5)),
        "ends in frame 3 of 3": noise((3, 5, 5)),
        "ends early": np.asfortranarray(noise((3, 5, 5))),
        "header is not valid": noise((1, 1)),
    }
    for number, (message, array) in enumerate(cases.items()):
        np.save(path := tmp_path / f"{number}.npy", array)
        if message.startswith(("ends", "header")):
            os.truncate(path, path.stat().st_size - 10)
    done = run("rimlight", "send", tmp_path, env=daemon.at)
    lines = done.stderr.splitlines()
    for number, message in enumerate(cases):
        assert f"/{number}.npy: " in lines[number] and message in lines[number]
    assert done.returncode == 1 and daemon.status()["frames"]["processed"] == 2


def test_a_recording_continues_in_a_new_file_when_the_frames_change(daemon, tmp_path):
    parts = [
        noise((12, 5, 7)),
        noise((5, 7)).astype("f4"),
        noise((2, 5, 7, 3), "uint8"),
        noise((2, 5, 3, 1), "int16"),
    ]
    frames = [*parts[0], parts[1], *parts[2], *parts[3][..., 0]]
    with recording(daemon, tmp_path / "run.npy", "--count", len(frames)) as recorder:
        send(daemon, frames)
        assert "continuing in" in finish(recorder)[1]
    paths = [tmp_path / f"run{part}.npy" for part in ("", "-0002", "-0003", "-0004")]
    assert_same([np.load(path) for path in paths], parts)
    assert_same(sent_values(daemon, *paths), frames)
