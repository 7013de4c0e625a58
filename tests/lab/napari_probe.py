"""Runs the napari script that the arguments name, and reports what its window shows.

It prints a line of JSON whenever that changes, and closes the window when stdin is closed.
"""

import json
import runpy
import select
import sys

import napari
from napari.qt import get_qapp
from qtpy.QtCore import QTimer

reported = None


def report():
    global reported
    if not (viewer := napari.current_viewer()):
        return
    if select.select([sys.stdin], [], [], 0)[0]:
        application.quit()
        return
    canvas = viewer.screenshot(canvas_only=True, flash=False)
    state = {
        "layers": {layer.name: layer.data.tolist() for layer in viewer.layers},
        "centre": canvas[len(canvas) // 2, canvas.shape[1] // 2, :3].tolist(),
        "status": str(viewer.status),
    }
    if state != reported:
        print(json.dumps(reported := state), flush=True)


application = get_qapp()
timer = QTimer(interval=100)
timer.timeout.connect(report)
timer.start()
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
