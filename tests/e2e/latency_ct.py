"""Sends a scan in real time, and prints the delay from a hop's last frame to its preview.

    python3 tests/e2e/latency_ct.py [SIDE]

It is a benchmark, not a test. Frames of SIDE x SIDE pixels come 100 a second. A window is 400 of
them and a hop 100, and a volume is made and saved at each hop too.
"""

import os
import sys
import tempfile
import threading
import time

import numpy as np
import zmq
from native_frames import receiving
from running import Subscriber, summary

RATE_HZ, WINDOW, HOP, HOPS = 100, 400, 100, 12


def ball(side):
    radii = np.hypot(*(np.indices((side, side)) - (side - 1) / 2)) / (0.4 * side)
    return np.round(40000 * np.exp(-np.sqrt(np.clip(1 - radii**2, 0, None)))).astype("u2")


def note_previews(subscriber, arrivals):
    while (message := subscriber.receive())[1].get("event") != "end":
        topic, body, _ = message
        if topic == "preview":
            arrivals[body["first_view"] + body["views"] - 1] = time.monotonic()


def main(side):
    frame, sent, arrivals = ball(side), {}, {}
    scan = f"--flat 40000 --angle-step 0.45 --window {WINDOW} --hop {HOP} --center {(side - 1) / 2}"
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        subscriber = Subscriber(socket)
        listener = threading.Thread(target=note_previews, args=(subscriber, arrivals))
        listener.start()
        with receiving(f"{scan} --observations 1 --publish {subscriber.endpoint}") as (sender, _):
            for number in range(HOP * HOPS):
                sender.send("view", number, frame)
                sent[number] = time.monotonic()
                time.sleep(max(sent[0] + (number + 1) / RATE_HZ - sent[number], 0))
            sender.end()
        listener.join()
    delays_ms = [1e3 * (at - sent[last]) for last, at in arrivals.items() if last >= WINDOW]
    print(f"{summary()['device']['name']}: {len(delays_ms)} previews of a full window")
    print(f"median {np.median(delays_ms):.0f} ms, longest {max(delays_ms):.0f} ms")
    print(f"a hop is {1e3 * HOP / RATE_HZ:.0f} ms; {summary()['counts']['views_lost']} views lost")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 512)
