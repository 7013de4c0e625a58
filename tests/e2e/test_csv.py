"""Tables in files and on the terminal, from rimlight recv and rimlight run."""

import csv
import json
import resource

import numpy as np
import pytest
from commands import recording
from harness import DEVICE, finish, noise, run, running
from table_frames import send_table, start_table_maker

FACTS = ["frame", "time_ns", "revision", "rows", "truncated"]
XY = {"columns": ["x", "y"]}
CELLS = np.array([[0.1, 2], [np.nan, -np.inf], [2.0**53 + 2, 1 / 3]])


@pytest.fixture
def daemon(start, tmp_path):
    return start_table_maker(start, tmp_path)


def record(daemon, path, tables, *flags, status=0, others=0, **options):
    """Returns what recv printed."""
    with recording(
        daemon, path, "cam1/main", "--count", len(tables), *flags, **options
    ) as recorder:
        daemon.wait_for_subscribers(1 + others)
        client = daemon.client()
        for cells, keys in tables:
            send_table(client, cells, keys)
        return finish(recorder, status)


def read_lines(path):
    with open(path, newline="") as file:
        return list(csv.reader(file))


def test_a_csv_has_a_line_for_each_row_and_for_each_empty_table(daemon, tmp_path, transport):
    tables = [(CELLS, XY | {"truncated": 7}), (CELLS[:0], XY), (CELLS[:1].astype("f4"), XY)]
    other = daemon.client().subscribe("cam1/raw")
    record(daemon, tmp_path / "out.CSV", tables, others=1)
    times = [other.receive().header["time_ns"] for _ in tables]
    assert (tmp_path / "out.CSV").read_text().splitlines() == [
        "frame,time_ns,revision,rows,truncated,x,y",
        f"0,{times[0]},1,3,7,0.1,2",
        f"0,{times[0]},1,3,7,,-inf",
        f"0,{times[0]},1,3,7,9007199254740994,0.33333333333333331",
        f"1,{times[1]},1,0,0,,",
        f"2,{times[2]},1,1,0,0.10000000149011612,2",
    ]


def test_every_number_reads_back_exactly(daemon, tmp_path):
    cells = noise((3000, 2), "uint64").view("f8")
    cells[:2] = [[-0.0, 5e-324], [np.finfo("f8").max, 1e22]]
    cells[np.isnan(cells)] = np.nan
    record(daemon, tmp_path / "out.csv", [(cells, XY)])
    read = np.genfromtxt(tmp_path / "out.csv", delimiter=",", skip_header=1, usecols=(5, 6))
    assert read.tobytes() == cells.tobytes()


def test_a_change_of_columns_begins_a_new_file_and_overwrites_none(daemon, tmp_path):
    tables = [(CELLS[:1], XY), (CELLS[:1], {"columns": ["-y", "x"]}), (CELLS[:1], XY)]
    (tmp_path / "out-0002.csv").write_text("old")
    assert "continuing in" in record(daemon, tmp_path / "out.csv", tables)[1]
    parts = [read_lines(tmp_path / f"out{part}.csv") for part in ("", "-0003", "-0004")]
    assert [names[5:] for names, _ in parts] == [["x", "y"], ["'-y", "x"], ["x", "y"]]
    assert [line[0] for _, line in parts] == ["0", "1", "2"]
    assert (tmp_path / "out-0002.csv").read_text() == "old"


def test_a_change_of_the_unit_begins_a_new_file(daemon, tmp_path):
    tables = [(CELLS[:1], XY | unit) for unit in ({}, {"unit": "um"}, {"unit": "um"})]
    record(daemon, tmp_path / "out.csv", tables)
    assert [len(read_lines(tmp_path / name)) for name in ("out.csv", "out-0002.csv")] == [2, 3]


def test_a_split_csv_has_every_row(daemon, tmp_path):
    record(daemon, tmp_path / "out.csv", [(CELLS, XY)] * 20, "--split", "1K")
    paths = sorted(tmp_path.glob("out-*.csv"))
    assert len(paths) > 2 and all(path.stat().st_size <= 1024 for path in paths)
    frames = [int(line[0]) for path in paths for line in read_lines(path)[1:]]
    assert frames == np.repeat(range(20), 3).tolist()


def test_recv_prints_csv_or_the_first_row_as_json(daemon):
    tables = [(CELLS[1:], XY), (CELLS[:0], XY), (CELLS[:1, :1], {"columns": ["z"]})]
    with running("rimlight", "recv", "cam1/table", "--count", 3, env=daemon.at) as other:
        daemon.wait_for_subscribers(1)
        with recording(daemon, "-", "cam1/main", "--count", 3) as printer:
            daemon.wait_for_subscribers(2)
            for cells, keys in tables:
                send_table(daemon.client(), cells, keys)
            lines = [line.split(",")[5:] for line in finish(printer)[0].splitlines()]
        headers = [json.loads(line) for line in finish(other)[0].splitlines()]
    assert (lines[0], lines[3:]) == (["x", "y"], [["", ""], [], ["z"], ["0.1"]])
    assert [each["values"] for each in headers] == [{"x": None, "y": None}, {}, {"z": 0.1}]
    assert headers[0]["columns"] == ["x", "y"]


def test_a_npy_file_gets_a_structured_array_and_images_go_to_the_next(daemon, tmp_path):
    image = noise((3, 5), "uint8")
    tables = [(CELLS, XY | {"truncated": 7}), (CELLS[:0], XY), (image, {}), (CELLS, XY)]
    record(daemon, tmp_path / "out.npy", tables)
    array = np.load(tmp_path / "out.npy")
    assert list(array.dtype.names) == [*FACTS, "x", "y"]
    assert array[["frame", "rows", "truncated"]].tolist() == [(0, 3, 7)] * 3 + [(1, 0, 0)]
    np.testing.assert_array_equal(array["y"], [*CELLS[:, 1], np.nan])
    np.testing.assert_array_equal(np.load(tmp_path / "out-0002.npy"), image)
    assert np.load(tmp_path / "out-0003.npy")["frame"].tolist() == [3, 3, 3]


@pytest.mark.parametrize("name", ["out.tif", "out.png"])
def test_an_image_file_refuses_a_table(daemon, tmp_path, name):
    said = record(daemon, tmp_path / name, [(CELLS, XY)], status=1)[1]
    assert "end the name in .csv" in said and not (tmp_path / name).exists()


def test_a_csv_refuses_an_image_and_keeps_the_earlier_rows(daemon, tmp_path):
    said = record(daemon, tmp_path / "out.csv", [(CELLS, XY), (noise((2, 2)), {})], status=1)[1]
    assert "write a .tif or .npy file" in said and len(read_lines(tmp_path / "out.csv")) == 4


def test_a_full_disk_ends_a_csv_with_a_message(daemon, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    tables = [(CELLS, XY), (np.ones((1000, 2)), XY)]
    said = record(daemon, tmp_path / "out.csv", tables, status=1, preexec_fn=limit)[1]
    assert "free some space" in said and read_lines(tmp_path / "out.csv")[3][3] == "3"


def measure(folder, *arguments, chain="stats", status=0):
    done = run("rimlight", "run", "--device", DEVICE, "--chain", chain, *arguments, cwd=folder)
    assert done.returncode == status, done.stderr
    return done


def test_run_writes_what_recv_does_with_the_files_name_as_text(start, tmp_path):
    names = ["=1+1", "+a", "-a", "@a", " =a", "'a", 'a,"b"', "a\r\nb", "a;=b", "µ\x1b"]
    cells = [*(f"'{name}" for name in names[:6]), *names[6:9], "µ?"]
    images = noise((len(names), 9, 11))
    for name, image in zip(names, images, strict=True):
        np.save(tmp_path / f"{name}.npy", image)
    paths = [f"{name}.npy" for name in names]
    measure(tmp_path, "--", *paths, "run.csv")
    daemon = start("--chain", "stats")
    with recording(daemon, tmp_path / "recv.csv", "--count", len(names)) as recorder:
        daemon.wait_for_subscribers(1)
        run("rimlight", "send", "--", *paths, cwd=tmp_path, env=daemon.at)
        finish(recorder)
    (header, *lines), received = read_lines(tmp_path / "run.csv"), read_lines(tmp_path / "recv.csv")
    assert header == ["file", *received[0]]
    assert [line[0] for line in lines] == [f"{cell}.npy" for cell in cells]
    assert [[line[1], *line[3:]] for line in lines] == [[one[0], *one[2:]] for one in received[1:]]
    assert [int(line[header.index("sum")]) for line in lines] == images.sum((1, 2)).tolist()


def test_run_writes_tables_to_a_folder_an_array_or_the_terminal(tmp_path):
    stack = noise((3, 9, 11))
    np.save(tmp_path / "in.npy", stack)
    measure(tmp_path, "in.npy", "out/")
    measure(tmp_path, "in.npy", "out.npy")
    assert np.load(tmp_path / "out.npy")["max"].tolist() == stack.max((1, 2)).tolist()
    for text in measure(tmp_path, "in.npy", "-").stdout, (tmp_path / "out/in.csv").read_text():
        rows = csv.DictReader(text.splitlines())
        assert [int(row["max"]) for row in rows] == stack.max((1, 2)).tolist()
    assert "end the name in .csv" in measure(tmp_path, "in.npy", "a.tif", status=1).stderr
    assert "such as stats" in measure(tmp_path, "in.npy", "a.csv", chain="copy", status=1).stderr
    assert {path.name for path in tmp_path.iterdir()} == {"in.npy", "out", "out.npy"}
