"""A measurement after a flip or a quarter turn is that of the frame as it came."""

import numpy as np
import oracle
import pytest
from cases import seeded
from measuring import gaussian_spot

SHAPE = 120, 164
TURNS = [
    "flip",
    "flip axis=y",
    "rotate degrees=180",
    "rotate degrees=90",
    "rotate degrees=270",
    "rotate degrees=90 | flip",
    "rotate degrees=90 | flip axis=y",
]


def scene():
    """A slanted beam and two small spots, with one greatest pixel."""
    light = sum(gaussian_spot(SHAPE, 70.3 + 2 * i, 50.6 + i, 6, 8000) for i in range(-4, 5))
    light += gaussian_spot(SHAPE, 30.2, 90.4, 1.5, 3000) + gaussian_spot(SHAPE, 130, 25.5, 2, 3000)
    light[51, 70] += 50
    return (light + seeded().normal(500, 5, SHAPE)).astype("uint16")


def in_order(table):
    """Spots and edge points come in the reading order of the image that the stage sees."""
    order = np.lexsort([table["y"].round(2), table["x"].round(2)])
    return {name: column[order] for name, column in table.items()}


@pytest.mark.parametrize(
    "stage",
    [
        "stats above=600",
        "beam",
        "profile axis=x",
        "profile axis=y",
        "histogram",
        "windows list=20,80,21,17,60,30,41,30,150,100,40,40",
        "windows grid=3,5,17.5,6,5",
        "spots level=1000",
        "edge_points high=300 low=200",
        "caliper from=30,20 to=120,85 width=7 level=200",
    ],
)
def test_a_turn_does_not_change_a_measurement(bench, stage):
    arrange = in_order if stage.startswith(("spots", "edge_points")) else dict
    image = scene()
    expected = arrange(bench.run(stage, image).table)
    assert len(next(iter(expected.values()))) > 0
    for turn in TURNS:
        table = arrange(bench.run(f"{turn} | {stage}", image).table)
        for name, column in expected.items():
            np.testing.assert_allclose(table[name], column, 1e-5, 2e-3, err_msg=f"{turn}: {name}")


def test_a_measurement_after_another_angle_is_in_the_rotated_image(bench):
    rotated = bench.run("flip | rotate degrees=30", scene()).image
    oracle.check("rotate degrees=30", oracle.flip(scene()), rotated)
    table = bench.run("flip | rotate degrees=30 | stats above=600", scene()).table
    np.testing.assert_equal(table, bench.run("stats above=600", rotated).table)
