"""`edge_points` beside rimlight's own blur and Canny, which give whole pixels."""

import numpy as np
from comparison import compare, spots_frame
from device import our_ns
from scipy.spatial import KDTree
from table_oracle import edge_points


def row(bench, image, options):
    stage, peer = f"edge_points {options}".strip(), f"gaussian sigma=1 | canny {options}"
    expected = edge_points(image, *bench.run(stage, image).header["thresholds"])

    def check(table):
        for name, column in expected.items():
            np.testing.assert_allclose(abs(table[name]).sum(), abs(column[:65536]).sum(), 0.002)
        points = KDTree(np.column_stack([expected["x"], expected["y"]]))
        distances, _ = points.query(np.column_stack([table["x"], table["y"]]))
        assert np.mean(distances < 0.01) > 0.998  # rounding decides a few points differently

    return compare(bench, stage, image, check, "canny", lambda: our_ns(bench, peer, image)[0], 0.5)


def rows(bench):
    image = spots_frame()
    yield row(bench, image, "")
    yield row(bench, image, "high=300")
