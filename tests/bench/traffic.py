#!/usr/bin/python3
"""tests/driver/traffic.c in Python, for uint16 frames, and for `median | sobel` or a table."""

import json
import os
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "client" / "python"))

import numpy as np
import rimlight

SOURCES = 8


def stamp(pixels, number):
    pixels[:4, :2], pixels[:4, 2:4] = number % 61, 0


def wait_until(due):
    while (left := due - time.monotonic()) > 0:
        if not os.environ.get("RIMLIGHT_SPIN"):
            time.sleep(left)


def send(width, height, dtype, count, fps, how, path):
    image, filled = np.fromfile(path, dtype).reshape(int(height), int(width)), set()
    sources, due = [image.copy() for _ in range(SOURCES)], 0
    with rimlight.Producer() as producer:
        for number in range(int(count)):
            if how == "copy":
                pixels = sources[number % SOURCES]
            elif (pixels := producer.acquire(image.shape, dtype)).ctypes.data not in filled:
                pixels[...] = image
                filled.add(pixels.ctypes.data)
            stamp(pixels, number)
            if int(fps):
                wait_until(due := max(due + 1 / int(fps), time.monotonic()))
            (producer.send if how == "copy" else producer.commit)(pixels, time_ns=time.time_ns())


def read(mode, count, _pause, kind, path):
    count, wrong, lost, times, tables = int(count), 0, 0, [], {}

    def look_at(frame, number):
        nonlocal wrong, lost
        read_ns = time.time_ns()
        times.append((frame.time_ns, frame.header["received_ns"], read_ns))
        if kind == "table":
            wrong += tables.setdefault(number % 61, frame.array.tobytes()) != frame.array.tobytes()
        else:
            wrong += int(frame.array[0, 1]) != number % 61 * 4
        lost += frame.lost_before
        if number == count - 1:
            frame.array.tofile(path)

    with rimlight.Subscriber() as frames:
        for number in range(count):
            if mode == "copy" or kind == "table":
                look_at(frames.read(), number)
                continue
            with frames.borrow() as frame:
                look_at(frame, number)
    np.array(times, np.uint64).tofile(f"{path}.times")
    timed = np.array(times[count // 5 :], np.uint64)
    rate = 1e9 * (len(timed) - 1) / int(timed[-1, 2] - timed[0, 2])
    print(json.dumps({"read": count, "wrong": wrong, "lost": lost, "per_s": rate}))


globals()[sys.argv[1]](*sys.argv[2:])
