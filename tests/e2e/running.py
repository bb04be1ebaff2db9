"""Runs the built programs, and reads what they leave."""

import collections
import contextlib
import json
import os
import random
import shlex
import socket
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SINOFLOW_BUILD", ROOT / "build")).resolve()
PROGRAM = BUILD / "bin" / "sinoflow"
os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # tests share the cores
WITH_PLUGIN = {**os.environ, "GST_PLUGIN_PATH": str(BUILD / "lib" / "gstreamer-1.0")}
PATIENCE_S = 600  # only a hang should reach it
CLAIMS = collections.deque()
TOPICS = {"detection", "observation", "preview", "status"}


def words(line, *more):
    return [*shlex.split(line), *map(str, more)]


def finish(command, status=0, piped=b"", env=None):
    done = subprocess.run(command, input=piped, capture_output=True, timeout=PATIENCE_S, env=env)
    done.stdout, done.stderr = (
        text.decode(errors="replace") for text in (done.stdout, done.stderr)
    )
    assert done.returncode == status, done.stderr
    assert "CRITICAL" not in done.stderr
    return done


def sinoflow(line, *more, status=0, piped=b""):
    return finish([PROGRAM, *words(line, *more)], status, piped)


def launch(graph, status=0):
    return finish(["gst-launch-1.0", *words(graph)], status, env=WITH_PLUGIN)


@contextlib.contextmanager
def started(line, *more, **streams):
    with subprocess.Popen([PROGRAM, *words(line, *more)], **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def refused(line, *more, naming, piped=b""):
    """Exit status 2, one line that names the cause, and no trace."""
    before = set(Path().iterdir())
    done = sinoflow(line, *more, status=2, piped=piped)
    assert len(done.stderr.splitlines()) == 1, done.stderr
    assert naming in done.stderr
    assert not done.stdout
    assert set(Path().iterdir()) == before


def info(path, options=""):
    return json.loads(sinoflow(f"info --json {options}", path).stdout)


def detections(folder="out"):
    return [json.loads(line) for line in Path(folder, "detections.jsonl").read_text().splitlines()]


def summary(folder="out"):
    return json.loads(Path(folder, "summary.json").read_text())


def is_free(port):
    with socket.socket() as probe, contextlib.suppress(OSError):
        probe.bind(("127.0.0.1", port))
        return True
    return False


def claim(port):
    """A port is free until a job binds it, so every worker holds a name for each that it chose."""
    CLAIMS.append(socket.socket(socket.AF_UNIX))
    if len(CLAIMS) > 64:
        CLAIMS.popleft().close()
    with contextlib.suppress(OSError):
        CLAIMS[-1].bind(f"\0sinoflow-test-port-{port}")
        return True
    return False


def free_endpoint():
    """The next port is free too, for replay. Both are below those that the kernel hands out."""
    while True:
        port = random.SystemRandom().randrange(12000, 32000, 2)
        if claim(port) and is_free(port) and is_free(port + 1):
            return f"tcp://127.0.0.1:{port}"


class Subscriber:
    def __init__(self, zmq_socket):
        self.endpoint = free_endpoint()
        self.socket = zmq_socket
        self.socket.rcvtimeo = 1000 * PATIENCE_S
        self.socket.subscribe(b"")
        self.socket.connect(self.endpoint)

    def receive(self, skipping=("status",)):
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            topic, body, *attachments = self.socket.recv_multipart()
            if topic.decode() not in skipping:
                return topic.decode(), json.loads(body), attachments
        raise TimeoutError

    def next_of(self, topic):
        return self.receive(skipping=TOPICS - {topic})[1]

    def until_end(self):
        messages = [self.receive()]
        while messages[-1][1].get("event") != "end":
            messages.append(self.receive())
        return messages
