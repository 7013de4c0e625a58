"""A well-tuned pyzmq and OpenCV service. Usage: opencv_service.py INGEST PUBLISH"""

import json
import sys

import numpy as np
import zmq
from opencv_peer import fastest, median_sobel
from workloads import MAIN

OUTPUTS = 16  # more buffers than frames in flight, so that none is copied or overwritten

context = zmq.Context(2)
ingest, publish = context.socket(zmq.PULL), context.socket(zmq.PUB)
ingest.bind(sys.argv[1])
publish.bind(sys.argv[2])
fastest(MAIN.key, MAIN.frame(), 0.1)  # chooses the count of threads
ways = [median_sobel(MAIN.frame())[0] for _ in range(OUTPUTS)]
while True:
    for way in ways:
        header, pixels = ingest.recv_multipart(copy=False)
        keys = json.loads(header.bytes)
        image = np.frombuffer(pixels, keys["dtype"]).reshape(keys["shape"])
        publish.send_multipart([b"default/main/", header, way(image)], copy=False)
