"""`beam` beside one pass of moments in CuPy, or beside laserbeamsize."""

import numpy as np
from comparison import compare, host_ns
from workloads import HEIGHT, WIDTH

X, Y = 760.3, 700.8


def beam_frame(d_major, d_minor):
    """A tilted beam with a peak of 4,000, on a background of 100 with shot noise."""
    rows, columns = np.ogrid[:HEIGHT, :WIDTH]
    turned = (columns - X + 1j * (rows - Y)) * np.exp(-0.5j)
    light = 4000 * np.exp(-8 * ((turned.real / d_major) ** 2 + (turned.imag / d_minor) ** 2))
    return np.random.default_rng(0).poisson(100 + light).astype("uint16")


def cupy_ns(image):
    """The raw moments up to the second, with the frame and the results on the device."""
    import cupy
    from npp_peer import device_ns

    frame, x, y = cupy.array(image), cupy.arange(WIDTH, dtype="f8"), cupy.arange(HEIGHT, dtype="f8")
    xx, yy = x * x, y * y

    def moments():
        across, down = frame.sum(0, dtype="f8"), frame.sum(1, dtype="f8")
        return across.sum(), across @ x, down @ y, across @ xx, down @ yy, y @ (frame @ x)

    assert moments()[1].item() == (image * np.arange(WIDTH)).sum()
    return device_ns([moments])


def row(bench, d_major, d_minor):
    image, label = beam_frame(d_major, d_minor), f"beam, {d_major} by {d_minor} pixels"

    def check(table, expected=(X, Y, d_major, d_minor), tolerance=0.02 * d_major):
        ours = [table[name][0] for name in ("x", "y", "d_major", "d_minor")]
        np.testing.assert_allclose(ours, expected, 0, tolerance)
        assert table["converged"][0]

    if bench.kind == "gpu":
        return compare(bench, "beam", image, check, "CuPy", lambda: cupy_ns(image), 4, label)
    from laserbeamsize import beam_size

    def peer():
        return beam_size(image, iso_noise=False)[:4]

    def check_peer(table):
        check(table, peer(), 0.5)

    return compare(
        bench, "beam", image, check_peer, "laserbeamsize", lambda: host_ns(peer), 50, label
    )


def rows(bench):
    for diameters in (480, 360), (120, 80):
        yield row(bench, *diameters)
