"""Live jobs, and the ways to watch one while it runs."""

import contextlib
import json
import socket
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
from recordings import Pulsar, series, sigproc_header
from running import PATIENCE_S, started

SEARCH = "--spin 5:60 --a1-max 0 --harmonics 2 --false-alarms 1e-6 --out out"
TSAMP_S, WINDOW = 0.004, 16384
STREAM = f"pulsar - {SEARCH} --window {WINDOW * TSAMP_S} --hop {WINDOW * TSAMP_S}"
HEADER = sigproc_header(tsamp=TSAMP_S)
GREY = "video/x-raw,format=GRAY8,width=64,height=16,framerate=200/1"
CAMERA = (
    f"ct 'gst:videotestsrc is-live=true ! {GREY}' --angle-step 9 --window 20 --flat 255 "
    "--center 31 --backend cpu --out out"
)


def window_of(*frequencies_hz, seed=0):
    """Float32 samples of noise and these pulsars."""
    t_s = np.arange(WINDOW) * TSAMP_S
    pulses = sum(Pulsar(hz, duty=0.45).pulses(t_s, 25) for hz in frequencies_hz)
    return (series(Pulsar(1), 0, WINDOW, TSAMP_S, seed) + pulses).astype("f4")


def until(is_met):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := is_met()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


class Service:
    def __init__(self, process, control):
        self.process, self.control, self.lines = process, Path(control), []
        self.reader = threading.Thread(target=self.read_log, daemon=True)
        self.reader.start()

    def read_log(self):
        for line in self.process.stderr:
            self.lines.append(line.decode(errors="replace"))

    def said(self):
        if self.process.poll() is not None:
            self.reader.join(PATIENCE_S)
        return "".join(self.lines)

    def until(self, is_met):
        def is_met_in_time():
            has_ended, result = self.process.poll() is not None, is_met()
            assert result or not has_ended, self.said()
            return result

        return until(is_met_in_time)

    def await_words(self, words):
        self.until(lambda: words in self.said())

    def connect(self):
        self.until(self.control.is_socket)
        client = socket.socket(socket.AF_UNIX)
        client.settimeout(PATIENCE_S)
        client.connect(str(self.control))
        return client

    def order(self, line):
        with self.connect() as client, client.makefile("rb") as replies:
            client.sendall(line.encode() + b"\n")
            return json.loads(replies.readline())

    def status(self):
        return self.order("status")["status"]

    def feed(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def end(self, signal=None, status=0):
        """By a signal, or else by closing its input. Returns how long that took."""
        begun = time.monotonic()
        self.process.send_signal(signal) if signal else self.process.stdin.close()
        assert self.process.wait(PATIENCE_S) == status, self.said()
        assert "CRITICAL" not in self.said()
        return time.monotonic() - begun


@contextlib.contextmanager
def serving(line, *more, control="out/control.sock", **how):
    with started(line, *more, stdin=subprocess.PIPE, stderr=subprocess.PIPE, **how) as process:
        yield Service(process, control)
