#!/usr/bin/python3
"""tests/driver/traffic.c in Python, for uint16 frames and `median | sobel`."""

import json
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "client" / "python"))

import numpy as np
import rimlight


def send(width, height, dtype, count, _fps, how, path):
    image, filled = np.fromfile(path, dtype).reshape(int(height), int(width)), set()
    with rimlight.Producer() as producer:
        for number in range(int(count)):
            slot = producer.acquire(image.shape, dtype)
            if how == "copy" or slot.ctypes.data not in filled:
                slot[...] = image
                filled.add(slot.ctypes.data)
            slot[:4, :2], slot[:4, 2:4] = number % 61, 0
            producer.commit(slot)


def read(mode, count, _pause, _chain, path):
    count, wrong, lost = int(count), 0, 0
    with rimlight.Subscriber(mode=mode) as frames:
        for number in range(count):
            with frames.borrow() as frame:
                wrong += int(frame.array[0, 1]) != number % 61 * 4
                lost += frame.lost_before
                if number == count // 5:
                    began = time.monotonic()
                if number == count - 1:
                    rate = (number - count // 5) / (time.monotonic() - began)
                    frame.array.tofile(path)
    print(json.dumps({"read": count, "wrong": wrong, "lost": lost, "per_s": rate}))


globals()[sys.argv[1]](*sys.argv[2:])
