"""Feeds 2048 x 2048 frames from pinned memory to the three-slice preview, and prints its speed.

    python3 tests/e2e/throughput_ct.py [FOLDER]

It is a benchmark, not a test. The rate is that of the frames which a long run has beyond a short
one, so it is of a full window. FOLDER keeps the last pictures. Every hop is previewed, but for the
last case: that is the command's live graph, which also makes volumes, and skips hops to keep up.
"""

import sys
import tempfile

from running import launch, summary

QUEUE = "queue max-size-bytes=0 max-size-time=0 max-size-buffers"
NEWEST = f"{QUEUE}=1 leaky=downstream"
SHORT, LONG = 4000, 12000
CASES = {"parallel": ("false", False), "cone": ("true", False), "cone-and-volume": ("true", True)}


def run(frames, cone, with_volume, folder):
    volume = f"views. ! {NEWEST} ! sinoreconstruct ! fakesink async=false" if with_volume else ""
    launch(
        f"sinophantomsrc frames={frames} cone={cone} memory=4G ! {QUEUE}=4 ! sinocorrect "
        f"! sinowindow window=1800 hop=200 ! tee name=views {volume} "
        f"views. ! {NEWEST if with_volume else QUEUE + '=1'} ! sinopreview ! {NEWEST} "
        f"! sinofilesink out={folder} overwrite=true"
    )
    return summary(folder)


def main(folder):
    for name, (cone, with_volume) in CASES.items():
        short, long = (run(count, cone, with_volume, f"{folder}/{name}") for count in (SHORT, LONG))
        rate = (LONG - SHORT) / (long["seconds"]["total"] - short["seconds"]["total"])
        peaks = (f"{each['device']['peak_bytes'] / 2**30:.2f}" for each in (short, long))
        print(f"{name}: {rate:.0f} frames a second, binned by {long['settings']['window_bin']}")
        print(
            f"  buffers: {' and '.join(peaks)} GiB; {long['counts']['windows']} volumes", flush=True
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1] if len(sys.argv) > 1 else scratch)
