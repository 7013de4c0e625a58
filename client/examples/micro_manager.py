"""Sends the frames of a Micro-Manager camera to rimlightd, until Ctrl-C.

pip install pymmcore-plus mm-test-adapters    # the second has the demo camera
python3 micro_manager.py --config MMConfig_demo.cfg --stream cam1
"""

import argparse
import time
from contextlib import suppress

import rimlight
from pymmcore_plus import CMMCorePlus


def send_frames(core: CMMCorePlus, producer: rimlight.Producer) -> None:
    while core.isSequenceRunning() or core.getRemainingImageCount():
        if not core.getRemainingImageCount():
            time.sleep(0.001)
            continue
        image, tags = core.popNextImageAndMD()
        # With the camera's own number, a frame that is missing counts as lost.
        producer.send(image, frame=int(tags["ImageNumber"]), meta=dict(tags))
    if core.isBufferOverflowed():
        raise SystemExit("Micro-Manager's buffer overflowed; lower the frame rate")


def main() -> None:
    parser = argparse.ArgumentParser(description="Sends a Micro-Manager camera to rimlightd.")
    parser.add_argument("--config", default="MMConfig_demo.cfg", help="the hardware configuration")
    parser.add_argument("--stream", default="default")
    parser.add_argument("--count", type=int, default=2**31 - 1, help="stop after this many frames")
    options = parser.parse_args()

    core = CMMCorePlus()
    core.loadSystemConfiguration(options.config)
    # The producer finds the daemon through RIMLIGHT_AT. Leaving the block waits for every frame.
    with rimlight.Producer(stream=options.stream) as producer, suppress(KeyboardInterrupt):
        core.startSequenceAcquisition(options.count, 0, True)  # True: stop if the buffer overflows
        try:
            send_frames(core, producer)
        finally:
            core.stopSequenceAcquisition()


if __name__ == "__main__":
    main()
