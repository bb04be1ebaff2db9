"""Records and sums up what the GPU does while a program runs.

    python3 tests/e2e/timeline.py COMMAND...

prints where its time went. It needs CUPTI, which comes with the CUDA toolkit.
"""

import collections
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from running import BUILD

Span = collections.namedtuple("Span", "start_s end_s size stream name")
LINK = {"upload", "download"}


def recording(path):
    """The environment in which a program writes its timeline to `path`."""
    library = BUILD / "tests" / "libgpu-timeline.so"
    return {"CUDA_INJECTION64_PATH": str(library), "SINOFLOW_TIMELINE": str(path)}


def plain_name(mangled):
    """The function's own name, with its template's numbers."""
    found = re.match(r"_Z[LN]?(\d+)", mangled)
    if not found:
        return mangled
    end = found.end() + int(found[1])
    numbers = re.findall(r"L[a-z](\d+)E", mangled[end:])[:3]
    return " ".join([mangled[found.end() : end], *numbers])


def read(path):
    lines = [line.split() for line in Path(path).read_text().splitlines()]
    names = {name: plain_name(name) for name in {line[4] for line in lines}}
    origin = min(int(line[0]) for line in lines if int(line[0]))
    return sorted(
        Span((int(start) - origin) / 1e9, (int(end) - origin) / 1e9, int(size), stream, names[name])
        for start, end, size, stream, name in lines
        if int(start)
    )


def covered_s(spans):
    """How long at least one of them lasted."""
    total, reached = 0, 0
    for span in spans:
        total += max(span.end_s - max(span.start_s, reached), 0)
        reached = max(reached, span.end_s)
    return total


def report(name, spans, most=12):
    length_s = max(span.end_s for span in spans) - spans[0].start_s
    kernels = covered_s(span for span in spans if span.name not in LINK)
    link = [span for span in spans if span.name in LINK]
    print(
        f"{name}: {covered_s(spans) / length_s:.1%} of {length_s:.2f} s busy; "
        f"kernels {kernels / length_s:.1%}, host link {covered_s(link) / length_s:.1%} "
        f"at {sum(span.size for span in link) / covered_s(link) / 1e9:.1f} GB/s"
    )
    seconds, counts = collections.Counter(), collections.Counter(span.name for span in spans)
    for span in spans:
        seconds[span.name] += span.end_s - span.start_s
    for each, spent_s in seconds.most_common(most):
        print(f"  {1e3 * spent_s:9.2f} ms in {counts[each]:6} of {each}", flush=True)


if __name__ == "__main__":
    with tempfile.NamedTemporaryFile() as file:
        subprocess.run(sys.argv[1:], env={**os.environ, **recording(file.name)}, check=True)
        report("all", read(file.name))
