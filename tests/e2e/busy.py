"""Prints how much of a steady stream's time each graph keeps the GPU or its host link at work.

    python3 tests/e2e/busy.py [GRAPH...]

It is a benchmark, not a test. The graphs are those of throughput.py, with an eighth of its window,
and of throughput_ct.py. Each is fed as fast as it takes data, and is timed once its window is full.
"""

import os
import subprocess
import sys
import tempfile

import running
import throughput
import throughput_ct
import timeline

HOP_S, HOPS, FRAMES = 90, throughput.FILLING + 4, 8000
SEARCH = throughput.SEARCH.replace("95m", "12m").replace("--hop 12m", f"--hop {HOP_S}")


def run_pulsar(folder, env):
    command = [running.PROGRAM, *SEARCH.replace("60m:190m", "8m:24m").split(), "--out", folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env={**os.environ, **env}) as search:
        for _ in throughput.feed(search.stdin.fileno(), HOPS, HOP_S):
            pass
    return (throughput.FILLING + 1) / HOPS, (HOPS - 1) / HOPS


def run_ct(name, folder, env):
    running.WITH_PLUGIN.update(env)
    throughput_ct.run(FRAMES, *throughput_ct.CASES[name], folder)
    return 0.3, 0.95


def steady(spans, shares):
    """What starts while the stream goes from one share of its bytes to the other."""
    uploads = [span for span in spans if span.name == "upload" and span.size > 1 << 20]
    first, last = (uploads[int(share * len(uploads))].start_s for share in shares)
    return [span for span in spans if first <= span.start_s < last]


def main(names):
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            path = f"{folder}/timeline"
            env, out = timeline.recording(path), f"{folder}/out"
            shares = run_pulsar(out, env) if name == "pulsar" else run_ct(name, out, env)
            timeline.report(name, steady(timeline.read(path), shares))


if __name__ == "__main__":
    main(sys.argv[1:] or ["pulsar", *throughput_ct.CASES])
