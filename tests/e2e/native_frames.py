"""A sender of projections in the native protocol, written from docs/live.md."""

import contextlib
import json
import subprocess

import zmq
from running import PATIENCE_S, free_endpoint, started


class FrameSender:
    def __init__(self, socket):
        self.socket, self.common = socket, {}
        socket.linger = socket.sndtimeo = 1000 * PATIENCE_S

    def send(self, kind, number, frame, **more):
        rows, columns = frame.shape
        header = {"sino": 1, "type": kind, "first": int(number), "count": 1, "rows": rows}
        header |= {"columns": columns, "dtype": frame.dtype.name, **self.common, **more}
        self.socket.send_multipart([json.dumps(header).encode(), frame.tobytes()])

    def send_all(self, kind, frames, numbers=None):
        for number in range(len(frames)) if numbers is None else numbers:
            self.send(kind, number, frames[number])

    def end(self):
        self.socket.send_json({"sino": 1, "type": "end"})


@contextlib.contextmanager
def receiving(options):
    """Yields a sender and its job, which must end well by itself."""
    endpoint = free_endpoint()
    line = f"ct {endpoint.replace('tcp', 'sino')} --out out {options}"
    with zmq.Context() as context, context.socket(zmq.PUSH) as socket:
        socket.bind(endpoint)
        with started(line, stderr=subprocess.PIPE, text=True) as job:
            try:
                while not socket.poll(50, zmq.POLLOUT):
                    assert job.poll() is None, job.stderr.read()
                yield FrameSender(socket), job
                said = job.communicate(timeout=PATIENCE_S)[1]
            finally:
                socket.linger = 0
            assert job.returncode == 0, said
            assert "CRITICAL" not in said
