"""Each configuration for a real instrument plans within an Orin Nano's memory, at full size."""

import contextlib
import re
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zmq
from monitoring import monitored
from native_frames import FrameSender
from running import ROOT, free_endpoint, sinoflow

NANO_BYTES = 4 << 30  # half of its memory. The system and CUDA need the rest
GIB = {"MiB": 1 / 1024, "GiB": 1}


def config(name):
    return ROOT / "config" / f"{name}.conf"


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("globular-cluster", "--nchans 4096 --nbits 8 --tsamp 64us --fch1 1712 --foff=-0.209"),
        ("survey-beam", ""),
    ],
)
def test_a_search_fits(backend, name, header):
    said = sinoflow("run", config(name), *f"--plan --backend {backend} {header}".split()).stdout
    print(said)
    size, unit, allowed = re.search(r"memory +([\d.]+)\s(\w+) of the ([\d.]+)\sGiB", said).groups()
    assert float(size) * GIB[unit] <= float(allowed) <= NANO_BYTES / 2**30


@contextlib.contextmanager
def streaming(frame):
    """Gives the operand of a native stream, and a way to send its first frames."""
    endpoint = free_endpoint()
    with zmq.Context() as context, context.socket(zmq.PUSH) as socket:
        socket.bind(endpoint)
        sender = FrameSender(socket)
        socket.linger = 0
        yield (
            endpoint.replace("tcp", "sino"),
            lambda: [sender.send(kind, 0, frame) for kind in ("flat", "view")],
        )


@contextlib.contextmanager
def following(frame):
    Path("scan").mkdir()
    for name in ["flat_0000", *(f"view_{view:04}" for view in range(5))]:
        tifffile.imwrite(f"scan/{name}.tif", frame)
    yield "scan", lambda: None


@pytest.mark.parametrize(
    ("name", "source", "shape", "window_bin"),
    [
        ("beamline-eiger", streaming, (2162, 2068), 8),
        ("lab-cone-beam", following, (2048, 2048), 1),
        ("helical-line", streaming, (64, 1024), 1),
        ("trial", streaming, (64, 192), 1),
    ],
)
def test_a_live_scan_fits(backend, name, source, shape, window_bin):
    with source(np.full(shape, 1000, "u2")) as (operand, send):
        line = f"run {config(name)} {operand} --publish tcp://127.0.0.1:* --out out"
        with monitored(f"{line} --backend {backend}") as monitor:
            send()
            plan = monitor.until(lambda state: "summary" in state)["summary"]["settings"]
    print(plan)
    assert plan["planned_bytes"] <= min(plan["memory_bytes"], NANO_BYTES)
    assert plan["window_bin"] <= window_bin


def test_every_example_is_tested():
    tests = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*.py"))
    assert all(f'"{path.stem}' in tests for path in (ROOT / "config").iterdir())
