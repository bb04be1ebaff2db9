"""Feeds a live job for a long time, and prints what it holds as it goes.

    python3 tests/e2e/soak.py [OBSERVATIONS] [BACKEND] [JOB]

It is a benchmark, not a test. Each job gets that many observations of two windows, and then one of
that many windows. It publishes, journals and runs a program for each detection meanwhile.
"""

import contextlib
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import zmq
from native_frames import FrameSender
from parts import MIDDLE, project
from running import free_endpoint, summary
from services import SEARCH, TSAMP_S, WINDOW, serving, window_of


class Pulsars:
    line = f"pulsar {SEARCH} --window {WINDOW * TSAMP_S} --hop {WINDOW * TSAMP_S / 2}"
    samples = window_of(11.3).tobytes()

    def send(self, sender, window):
        header = {"sino": 1, "type": "spectra", "first": window * WINDOW, "count": WINDOW}
        header["description"] = {"nchans": 1, "nbits": 32, "tsamp": TSAMP_S}
        sender.socket.send_multipart([json.dumps(header).encode(), self.samples])


class Scans:
    degrees = np.arange(120) * 3.0
    line = f"ct --angle-step 3 --window 60 --hop 30 --center {MIDDLE} --out out"
    line += " --values attenuation --detect void"
    views = project("cylinder", [(np.array([0.5, 38, 36]), 12)], degrees, 2).astype("f4")

    def send(self, sender, window):
        for number in range(60 * window, 60 * window + 60):
            sender.send("view", number, self.views[number % 120])


JOBS = {"pulsar": Pulsars(), "ct": Scans()}


class Holding(NamedTuple):
    resident_mib: float
    device_mib: float
    descriptors: int
    threads: int


class Soak:
    def __init__(self, kind, sender, job):
        self.kind, self.sender, self.job, self.observations = kind, sender, job, 0

    def observe(self, count, windows=2):
        """Returns what the job holds once it has finished these observations."""
        for _ in range(count):
            for window in range(windows):
                self.kind.send(self.sender, window)
            self.sender.end()
        self.observations += count
        self.job.until(self.has_finished)
        process = Path(f"/proc/{self.job.process.pid}")
        status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
        return Holding(
            int(status["VmRSS"].split()[0]) / 2**10,
            summary()["device"]["peak_bytes"] / 2**20,
            len(list((process / "fd").iterdir())),
            int(status["Threads"]),
        )

    def has_finished(self):
        is_there = Path("out/summary.json").exists()
        return is_there and summary()["totals"]["observations"] == self.observations


@contextlib.contextmanager
def soaking(name, backend):
    endpoint = free_endpoint()
    more = f"--backend {backend} --overload wait --buffer 1M"
    more += " --publish tcp://127.0.0.1:* --on-detection true"
    with zmq.Context() as context, context.socket(zmq.PUSH) as socket:
        sender = FrameSender(socket)
        socket.linger = 0
        socket.bind(endpoint)
        with serving(f"{JOBS[name].line} {more}", endpoint.replace("tcp", "sino")) as job:
            yield Soak(JOBS[name], sender, job)


def main(scratch, observations=1000, backend="auto", *jobs):
    def show(label, held):
        print(f"  {label:>20}{held[0]:14.1f}{held[1]:12.2f}{held[2]:13}{held[3]:9}", flush=True)

    tenth = int(observations) // 10
    for name in jobs or JOBS:
        print(f"{name:22}  resident MiB  device MiB  descriptors  threads")
        os.chdir(tempfile.mkdtemp(dir=scratch))
        with soaking(name, backend) as soak:
            for done in range(1, 11):
                show(f"{done * tenth} observations", soak.observe(tenth))
            for windows in tenth, 10 * tenth:
                show(f"one of {windows} windows", soak.observe(1, windows))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder, *sys.argv[1:])
