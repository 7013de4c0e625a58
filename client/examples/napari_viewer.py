"""Shows rimlightd's images live in napari, with one layer for each topic.

pip install napari PyQt6
python3 napari_viewer.py cam1/raw cam1/main
"""

import argparse
from contextlib import ExitStack

import napari
import rimlight
from qtpy.QtCore import QTimer


def show_newest(viewer: napari.Viewer, topic: str, subscriber: rimlight.Subscriber) -> None:
    try:
        frame = subscriber.read(timeout=0)
    except rimlight.Timeout:  # there is no new image, or the daemon is restarting
        return
    if frame.table is not None:
        viewer.status = f"{topic}: {frame.values}"
        return
    # A layer cannot change between gray and colour, and its contrast limits suit one type.
    if topic in viewer.layers:
        shown = viewer.layers[topic].data
        if (shown.ndim, shown.dtype) == (frame.array.ndim, frame.array.dtype):
            viewer.layers[topic].data = frame.array
            return
        viewer.layers.remove(topic)
    viewer.add_image(frame.array, name=topic, rgb=frame.array.ndim == 3)


def main() -> None:
    parser = argparse.ArgumentParser(description="Shows rimlightd's images in napari.")
    parser.add_argument("topics", nargs="+", metavar="TOPIC", help="such as cam1/main")
    topics = parser.parse_args().topics

    with ExitStack() as stack:
        # In the mode "sampled", a slow viewer skips images and never slows the stream.
        subscribers = {
            topic: stack.enter_context(rimlight.Subscriber(topic=topic, mode="sampled"))
            for topic in topics
        }
        viewer = napari.Viewer(title="rimlight")

        def refresh() -> None:
            for topic, subscriber in subscribers.items():
                show_newest(viewer, topic, subscriber)

        # Layers may only be changed on Qt's own thread, which is where a timer runs.
        timer = QTimer(interval=33)
        timer.timeout.connect(refresh)
        timer.start()
        napari.run()


if __name__ == "__main__":
    main()
