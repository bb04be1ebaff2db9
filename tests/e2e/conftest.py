import functools
import os
from pathlib import Path

import pytest
import zmq
from running import Subscriber, sinoflow

START = Path.cwd()


@functools.cache
def why_no_gpu():
    lines = sinoflow("doctor").stdout.splitlines()
    return next((line for line in lines if line.startswith("absent")), None)


@pytest.fixture(params=["cpu", "cuda"])
def backend(request):
    if request.param == "cuda" and why_no_gpu():
        if os.environ.get("SINOFLOW_REQUIRE_GPU") == "1":
            pytest.fail(f"SINOFLOW_REQUIRE_GPU is 1, but: {why_no_gpu()}")
        pytest.skip("no GPU")
    return request.param


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("SINOFLOW_DATA"):
        pytest.skip("SINOFLOW_DATA is not set")
    return START / os.environ["SINOFLOW_DATA"]


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    for path in tmp_path.iterdir():  # pytest keeps the folder, and recordings are large
        if path.is_file() and path.stat().st_size > 1 << 20:
            path.unlink()


@pytest.fixture
def subscriber():
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.linger = 0
        yield Subscriber(socket)
