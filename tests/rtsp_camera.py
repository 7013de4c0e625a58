"""A network camera on loopback. It speaks RTSP over TCP, and sends RGB frames as in RFC 4175."""

import base64
import math
import re
import socket
import struct
import threading
from contextlib import suppress

FPS = 50
SDP = """v=0
o=- 0 0 IN IP4 127.0.0.1
s=camera
t=0 0
m=audio 0 RTP/AVP 0
a=control:sound
m=video 0 RTP/AVP 96
a=control:video
a=rtpmap:96 raw/90000
a=fmtp:96 sampling=RGB; width={1}; height={0}; depth=8; colorimetry=SMPTE240M
"""


class RtspCamera:
    """Sends `images` in a loop. Its port refuses connections until `listen` is called."""

    def __init__(self, images, path="/live", login=""):
        self.images, self.path, self.login = images, path, login
        self.is_on = True  # if false, it closes every connection
        self.frames_max = math.inf  # after this many, a connection stays open but is silent
        self.connections = 0
        self._listener = socket.socket()
        self._listener.bind(("127.0.0.1", 0))
        self.host = f"127.0.0.1:{self._listener.getsockname()[1]}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.is_on = False
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def listen(self):
        self._listener.listen()
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def _accept(self):
        with suppress(OSError):
            while connection := self._listener.accept()[0]:
                self.connections += 1
                threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection):
        channel = 0
        with suppress(OSError), connection, connection.makefile("rb") as lines:
            while self.is_on and (request := b"".join(iter_request(lines)).decode("latin1")):
                if transport := re.search(r"SETUP \S+/video .*interleaved=(\d+)", request, re.S):
                    channel = int(transport[1])
                connection.sendall(self._answer(request).encode())
                if request.startswith("PLAY"):
                    self._play(connection, channel)

    def _answer(self, request):
        method, url = request.split()[:2]
        status, body = "200 OK", ""
        headers = [re.search(r"CSeq: \d+", request)[0], "Public: DESCRIBE, SETUP, PLAY, TEARDOWN"]
        if self.login and base64.b64encode(self.login.encode()).decode() not in request:
            status = "401 Unauthorized"
            headers.append('WWW-Authenticate: Basic realm="camera"')
        elif not url.startswith(f"rtsp://{self.host}{self.path}"):
            status = "404 Not Found"
        elif method == "DESCRIBE":
            body = SDP.format(*self.images[0].shape)
            headers += ["Content-Type: application/sdp", f"Content-Length: {len(body)}"]
        elif method == "SETUP":
            headers += [re.search(r"Transport: \S+", request)[0], "Session: 1"]
        return "\r\n".join([f"RTSP/1.0 {status}", *headers, "", body])

    def _play(self, connection, channel):
        """Sends one packet for each row, and ignores what the client sends."""
        connection.settimeout(1 / FPS)
        number = sequence = 0
        while self.is_on:
            with suppress(TimeoutError):
                if not connection.recv(4096):
                    return
            image = self.images[number % len(self.images)] if number < self.frames_max else []
            for y, row in enumerate(image):
                kind, time = 96 | (y == len(image) - 1) << 7, number * 90000 // FPS
                packet = struct.pack(">BBHII", 0x80, kind, sequence & 0xFFFF, time, 1)
                packet += struct.pack(">4H", sequence >> 16, row.nbytes, y, 0) + row.tobytes()
                connection.sendall(struct.pack(">cBH", b"$", channel, len(packet)) + packet)
                sequence += 1
            number += 1


def iter_request(lines):
    while (line := lines.readline()).strip():
        yield line
