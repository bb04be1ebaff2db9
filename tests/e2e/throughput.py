"""Feeds a long filterbank stream from memory to a search, and prints its speed.

    python3 tests/e2e/throughput.py [HOPS]

It is a benchmark, not a test. The first eight hops fill the window.
"""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np
from recordings import sigproc_header
from running import PROGRAM, summary

NCHANS, TSAMP_S, HOP_S, FILLING = 1024, 64e-6, 720, 8
SEARCH = (
    "pulsar - --dm 0:100 --dm-trials 100 --spin 50:500 --pb 60m:190m --a1-max 0.05 --harmonics 4 "
    "--window 95m --hop 12m --memory 5G"
)


def feed(pipe, hops, hop_s=HOP_S):
    """Yields after each hop. Pieces of one pool of noise, from random places, do not repeat."""
    rng = np.random.default_rng(0)
    levels = np.clip(rng.normal(128, 16, 1 << 16).round(), 0, 255).astype("u1")
    pool = memoryview(levels[rng.integers(0, 1 << 16, 1 << 28, "u2")])
    piece = 1000 * NCHANS
    os.write(
        pipe, sigproc_header(nchans=NCHANS, nbits=8, tsamp=TSAMP_S, fch1=1599.8, foff=-400 / NCHANS)
    )
    for _ in range(hops):
        for start in rng.integers(0, len(pool) - piece, round(hop_s / TSAMP_S / 1000)):
            os.write(pipe, pool[start : start + piece])
        yield


def main():
    hops = int(sys.argv[1]) if len(sys.argv) > 1 else FILLING + 2
    with tempfile.TemporaryDirectory() as folder:
        with subprocess.Popen(
            [PROGRAM, *SEARCH.split(), "--out", folder], stdin=subprocess.PIPE
        ) as search:
            last = time.monotonic()
            for hop, _ in enumerate(feed(search.stdin.fileno(), hops), 1):
                now = time.monotonic()
                if hop > FILLING:
                    print(f"hop {hop}: {HOP_S / (now - last):.1f} times real time", flush=True)
                last = now
        result = summary(folder)
    print(result["counts"], result["seconds"], sep="\n")
    print(f"peak of buffers: {result['device']['peak_bytes'] / 2**30:.2f} GiB")


if __name__ == "__main__":
    main()
