"""Sends the frames of a Basler camera to rimlightd, until Ctrl-C.

pip install pypylon
python3 basler.py --transport BaslerUsb --format Mono12 --stream cam1
PYLON_CAMEMU=1 python3 basler.py --transport BaslerCamEmu    # pylon's emulated camera
"""

import argparse
import sys
from contextlib import suppress

import rimlight
from pypylon import pylon


def send_frames(camera: pylon.InstantCamera, producer: rimlight.Producer) -> None:
    format = camera.PixelFormat.Value  # pylon and rimlight both use GenICam's names
    while camera.IsGrabbing():
        # Leaving the block gives the buffer back to pylon. A short wait lets Ctrl-C through.
        with camera.RetrieveResult(100, pylon.TimeoutHandling_Return) as result:
            if not result.IsValid():
                continue
            if not result.GrabSucceeded():
                print(f"a frame was lost: {result.ErrorDescription}", file=sys.stderr)
                continue
            # The bytes go as the camera packed them, and the daemon unpacks them on its device.
            producer.send(
                result.GetImageMemoryView().cast("B"),
                format=format,
                shape=(result.Height, result.Width),
                stride=result.GetStride()[1] if result.PaddingX else 0,
                frame=result.BlockID,  # the camera's own number, so a gap counts as a loss
                meta={"camera_ticks": result.TimeStamp},
            )


def main() -> None:
    parser = argparse.ArgumentParser(description="Sends a Basler camera to rimlightd.")
    parser.add_argument(
        "--transport", required=True, choices=["BaslerUsb", "BaslerGigE", "BaslerCamEmu"]
    )
    parser.add_argument("--format", help="the pixel format, such as Mono12p")
    parser.add_argument("--stream", default="default")
    parser.add_argument("--count", type=int, default=2**31 - 1, help="stop after this many frames")
    options = parser.parse_args()

    # Only this transport layer looks for cameras.
    transport = pylon.TlFactory.GetInstance().CreateTl(options.transport)
    devices = transport.EnumerateDevices()
    if not devices:
        raise SystemExit(f"{options.transport} finds no camera; check --transport and the cable")
    camera = pylon.InstantCamera(transport.CreateDevice(devices[0]))
    camera.Open()
    try:
        if options.format:
            camera.PixelFormat.Value = options.format
        # The producer finds the daemon through RIMLIGHT_AT, and waits for every frame at the end.
        with rimlight.Producer(stream=options.stream) as producer, suppress(KeyboardInterrupt):
            camera.StartGrabbingMax(options.count)
            send_frames(camera, producer)
    finally:
        camera.Close()


if __name__ == "__main__":
    main()
