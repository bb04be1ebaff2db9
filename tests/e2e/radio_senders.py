"""Sends spectra as docs/live-radio.md describes, with nothing of sinoflow's own."""

import contextlib
import json
import socket
import struct
from pathlib import Path

import zmq
from running import PATIENCE_S, free_endpoint
from services import until


def pieces(samples, each, origin=0):
    return [(origin + at, samples[at : at + each]) for at in range(0, len(samples), each)]


class Udp:
    """It watches the receiver's queue in the kernel, and so never makes that overflow."""

    BURST = 24

    def __init__(self, header="<Q"):
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.address = f"udp://127.0.0.1:{self.port}"
        self.header = header
        self.sent = 0

    def is_ready(self):
        rows = (line.split() for line in Path("/proc/net/udp").read_text().splitlines())
        place = f"0100007F:{self.port:04X}"
        return any(row[1] == place and int(row[4].split(":")[1], 16) == 0 for row in rows)

    def send_raw(self, datagram):
        if self.sent % self.BURST == 0:
            until(self.is_ready)
        self.sent += 1
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.sendto(datagram, ("127.0.0.1", self.port))

    def send(self, messages):
        for first, samples in messages:
            self.send_raw(struct.pack(self.header, first) + samples.tobytes())

    def end(self, counter):
        self.send_raw(struct.pack(self.header, counter))


class Native:
    def __init__(self, push, connects):
        endpoint = free_endpoint()
        self.address = endpoint.replace("tcp:", "sino:")
        self.socket = push
        push.linger, push.sndtimeo, push.sndhwm = 0, 1000 * PATIENCE_S, 16
        (push.connect if connects else push.bind)(endpoint)

    def send_raw(self, header, *parts):
        self.socket.send_multipart([json.dumps({"sino": 1, **header}).encode(), *parts])

    def send(self, messages, series=None, **description):
        header = {"type": "spectra", "series": series, "description": description}
        for first, samples in messages:
            self.send_raw({**header, "first": first, "count": len(samples)}, samples.tobytes())

    def end(self):
        self.send_raw({"type": "end"})


@contextlib.contextmanager
def native_sender(kind=zmq.PUSH, connects=False):
    with zmq.Context() as context, context.socket(kind) as push:
        yield Native(push, connects)
