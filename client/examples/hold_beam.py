"""Holds a drifting beam on a target with a mirror. The daemon must run the chain `beam`.

Usage: python hold_beam.py [FRAMES], which takes so many frames with the loop open, and then closed.
"""

import sys

import numpy as np
import rimlight
from simulated_mirror import Bench

TARGET = np.array([320, 240])
GAIN = 0.7  # the share of the error that each step corrects
TEST_VOLTS = 0.5
FRAMES = int(sys.argv[1]) if sys.argv[1:] else 100

bench = Bench(drift=12)
with (
    rimlight.Subscriber(topic="laser/main") as results,
    rimlight.Producer(stream="laser") as camera,
):

    def measure() -> np.ndarray:
        """Triggers the camera, and returns the beam's position, which is NaN without a beam."""
        camera.send(bench.take_frame())
        beam = results.read().values
        return np.array([beam["x"], beam["y"]])

    # Move each axis of the mirror in turn, to learn how many pixels a volt moves the beam.
    response = np.zeros((2, 2))
    for axis, volts in enumerate(TEST_VOLTS * np.eye(2)):
        before = measure()
        bench.move_mirror(volts)
        response[:, axis] = (measure() - before) / TEST_VOLTS
        bench.move_mirror([0, 0])

    for name, gain in ("open", 0), ("closed", GAIN):
        errors, true_errors = [], []
        for _ in range(FRAMES):
            error = measure() - TARGET
            if np.isfinite(error).all():  # the mirror stays where it is while the beam is blocked
                bench.move_mirror(bench.volts - gain * np.linalg.solve(response, error))
            errors.append(np.hypot(*error))
            true_errors.append(np.hypot(*(bench.true_position - TARGET)))
        print(
            f"loop {name}: the median distance from the target is {np.nanmedian(errors):.2f} pixels"
            f" (true {np.median(true_errors):.2f})"
        )
