"""The commands and the code of docs/recipes.md, as they are written there."""

import re

import numpy as np
import pytest
from harness import TESTS
from recipes import SECTIONS, Recipe, blocks
from scipy import ndimage

pytestmark = pytest.mark.slow

NUMBER = r"-?\d+(?:\.\d+)?(?:e-\d+)?"


@pytest.fixture
def follow(tmp_path):
    """Runs a recipe, which must print what the page shows, apart from the values of the numbers.
    Returns the folder and the printed text."""

    def follow(title):
        with Recipe(title, tmp_path) as recipe:
            printed = recipe.run()
        shown = "".join(text for language, text in blocks(title) if language == "text")
        assert re.sub(NUMBER, "N", printed).endswith(re.sub(NUMBER, "N", shown))
        return recipe.folder, printed

    return follow


def numbers(text):
    return [float(number) for number in re.findall(NUMBER, text)]


def read_csv(path):
    return np.genfromtxt(path, delimiter=",", names=True)


def test_the_page_has_a_picture_for_each_recipe_and_links_only_to_files_that_exist():
    assert len(SECTIONS) == 7
    for text in SECTIONS.values():
        assert re.search(r"^!\[.*\]\(recipes/\w+\.png\)$", text, re.MULTILINE)
        for link in re.findall(r"\]\(([^)#]+)", text):
            assert (TESTS.parent / "docs" / link).is_file()


def test_the_closed_loop_holds_the_beam_on_target(follow):
    _, printed = follow("Hold a beam on target")
    drifting, truly_drifting, held, truly_held = numbers(printed)
    assert truly_drifting > 20 and truly_held < 0.7
    assert [drifting, held] == pytest.approx([truly_drifting, truly_held], abs=0.05)


def test_the_pin_is_gauged_to_micrometres_while_it_shifts(follow):
    folder, printed = follow("Gauge a part in millimetres")
    mean, deviation = numbers(printed)
    assert mean == pytest.approx(6, abs=0.0005) and 0 < deviation < 0.001
    right_edges = read_csv(folder / "pin.csv")[1::2]
    assert len(right_edges) == 100 and np.ptp(right_edges["x"]) > 0.3
    true_edges = 319.5 * 0.025 + 3 + 0.4 * np.sin(0.043 * right_edges["frame"])
    assert right_edges["x"] == pytest.approx(true_edges, abs=0.002)


def test_each_track_follows_one_true_spot_through_all_frames(follow):
    folder, printed = follow("Count and follow spots in low light")
    assert numbers(printed) == [24, 24, 100, 24]
    tracks = read_csv(folder / "tracks.csv").reshape(24, 100)
    spots = (tracks["x"][:, :1] * 6 // 640 + 6 * (tracks["y"][:, :1] * 4 // 480)).astype(int)
    assert sorted(spots.ravel()) == list(range(24))
    across = np.sin((0.010 + 0.0007 * spots) * tracks["frame"] + 2.4 * spots)
    down = np.cos((0.027 - 0.0006 * spots) * tracks["frame"] + 1.1 * spots)
    x, y = (spots % 6 + 0.5 + 0.35 * across) * 640 / 6, (spots // 6 + 0.5 + 0.35 * down) * 480 / 4
    errors = np.hypot(tracks["x"] - x, tracks["y"] - y)
    assert errors.mean() < 0.4 and errors.max() < 2


def test_the_wavefront_is_recovered_from_the_grid(follow):
    _, printed = follow("Read a Shack-Hartmann grid")
    assert numbers(printed) == pytest.approx([0.8, -0.3, 0], abs=0.005)


def test_the_corrected_dots_lie_on_a_square_grid(follow):
    folder, printed = follow("Correct a lens")
    k, error_before = numbers(printed)
    assert k == pytest.approx(-6e-7, rel=0.01) and error_before > 20
    light = np.maximum(np.load(folder / "corrected.npy") - 100.0, 0)
    labels, count = ndimage.label(light)
    dots = ndimage.center_of_mass(light, labels, range(1, count + 1))
    places = (np.array(dots) - [239.5, 319.5]) / 48
    assert count == 13 * 9 and 48 * abs(places - places.round()).max() < 0.1


def test_each_point_of_the_scan_holds_the_frames_of_its_voltage(follow):
    h5py = pytest.importorskip("h5py")
    folder, printed = follow("Record a scan")
    assert numbers(printed) == pytest.approx([27, 40], abs=0.05)
    volts = np.linspace(-2, 2, 9).repeat(3)
    with h5py.File(folder / "scan.h5") as file:
        beam, frames = file["entry/laser.main"], file["entry/laser.raw/data"][:]
        assert list(beam["point_volts"]) == list(volts)
        assert beam["x"][:] == pytest.approx(290 + 40 * volts, abs=0.1)
        assert frames.sum(axis=1).argmax(axis=1) == pytest.approx(290 + 40 * volts, abs=4)


def test_the_daemon_gives_the_notebooks_table_of_the_true_spots(follow):
    folder, printed = follow("Take a chain from a notebook to a service")
    counts = numbers(printed)[1::2]
    assert counts[0] > 100 and counts[-1] == 12
    table = np.load(folder / "notebook.npy")
    assert table["x"] == pytest.approx(50 + 49 * np.arange(12), abs=0.6)
    assert table["y"] == pytest.approx(100 + 25 * np.arange(12), abs=0.6)
