"""Prints the delay from sending a hop's last sample to getting its trigger as a subscriber.

    python3 tests/e2e/trigger_delay.py [SEARCH OPTIONS]

It is a benchmark, not a test. Each hop is sent at once, but for its last message.
"""

import statistics
import sys
import tempfile
import time

import zmq
from radio_senders import native_sender, pieces
from recordings import Pulsar, series
from running import Subscriber, started

TSAMP_S, HOP_S, FILLING, HOPS, MESSAGE = 250e-6, 60, 8, 16, 4000
SEARCH = f"--window {FILLING * HOP_S} --hop {HOP_S} --spin 50:500 --pb 60m:190m --a1-max 0.05"
SETTLE_S = 0.5


def delays(native, subscriber):
    each = round(HOP_S / TSAMP_S)
    samples = series(Pulsar(287.3, 5722, 0.033), 100, HOPS * each, TSAMP_S)
    for hop in range(HOPS):
        *most, last = pieces(samples[hop * each :][:each], MESSAGE, hop * each)
        native.send(most, tsamp=TSAMP_S, refdm=0)
        time.sleep(SETTLE_S)
        sent = time.monotonic()
        native.send([last], tsamp=TSAMP_S, refdm=0)
        while True:
            topic, body, _ = subscriber.receive()
            if topic == "detection" and round(body["window_end_s"]) == (hop + 1) * HOP_S:
                break
        yield time.monotonic() - sent


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        native_sender() as native,
        zmq.Context() as context,
        context.socket(zmq.SUB) as socket,
    ):
        subscriber = Subscriber(socket)
        line = f"pulsar {native.address} {SEARCH} --publish {subscriber.endpoint} --out {folder}"
        with started(line, *sys.argv[1:]):
            full = list(delays(native, subscriber))[FILLING:]
    print(
        f"last sample to trigger: median {statistics.median(full):.3f} s, "
        f"longest {max(full):.3f} s, which is {max(full) / HOP_S:.2%} of a hop of {HOP_S} s"
    )


if __name__ == "__main__":
    main()
