"""The monitor's routes and guards. test_browser.py has its page."""

import contextlib
import io
import re
import signal
import socket
from pathlib import Path

import numpy as np
import pytest
from monitoring import monitored
from PIL import Image
from running import free_endpoint, launch, sinoflow
from services import CAMERA, HEADER, STREAM, WINDOW, window_of

TRACK = (77, 230, 255)


@pytest.fixture
def camera():
    with monitored(CAMERA) as monitor:
        monitor.until(lambda state: state["preview"]["serial"])
        yield monitor
        monitor.service.end(signal.SIGTERM)


def pixels(reply):
    assert (reply.status, reply.getheader("Content-Type")) == (200, "image/png")
    return np.asarray(Image.open(io.BytesIO(reply.body)).convert("RGB")).astype(int)


def test_a_search_shows_its_detections_and_their_tracks(backend):
    with monitored(f"{STREAM} --backend {backend}") as monitor:
        assert monitor.state()["status"]["state"] == "waiting"
        assert monitor.ask("/preview.png").status == 404
        monitor.service.feed(HEADER + window_of(23.1).tobytes() + window_of(23.1).tobytes())
        state = monitor.until(lambda state: state["detections"] and state["preview"]["serial"])
        assert "live" in state["status"], "the status is from before the job began"
        (found,) = state["detections"]
        assert found["f0_hz"] == pytest.approx(23.1, abs=0.01)
        assert pixels(monitor.ask(f"/detections/{found['id']}.png")).std() > 10
        is_track = abs(pixels(monitor.ask("/preview.png")) - TRACK).max(axis=2) < 90
        assert is_track[40:400].any(axis=1).all()
        assert monitor.ask("/set", "slice=1").status == 409
        monitor.service.end()


def test_metrics_are_prometheus_text():
    parser = pytest.importorskip("prometheus_client.parser")
    with monitored(STREAM) as monitor:
        assert b"sinoflow_observing 0" in monitor.ask("/metrics").body
        monitor.service.feed(HEADER + window_of(23.1).tobytes() * 2)
        monitor.until(lambda state: state["status"]["counts"].get("detections"))
        reply = monitor.ask("/metrics")
        monitor.service.end()
    assert reply.getheader("Content-Type").startswith("text/plain; version=0.0.4")
    families = {
        each.name: each for each in parser.text_string_to_metric_families(reply.body.decode())
    }
    value = {name: family.samples[0].value for name, family in families.items()}
    assert families["sinoflow_samples_in"].type == "counter"
    assert value["sinoflow_samples_in"] >= WINDOW
    assert (value["sinoflow_samples_lost"], value["sinoflow_detections"]) == (0, 1)
    assert 0 < value["sinoflow_memory_bytes"] < value["sinoflow_memory_budget_bytes"]


def test_counters_start_before_the_sender_does():
    address = free_endpoint().replace("tcp", "sino")
    with monitored(f"ct {address} --window 10 --shard 1/2 --out out") as monitor:
        text = monitor.ask("/metrics").body.decode()
    assert "\nsinoflow_views_in_total 0\n" in text
    assert 'kind="ct",shard="1/2"' in text


def test_settings_reach_the_preview(camera):
    for setting in ("slice=3", "center=30.5", "black=50", "white=100"):
        assert camera.ask("/set", setting).status == 200
    serial = camera.until(lambda state: state["preview"]["center"] == 30.5)["preview"]["serial"]
    state = camera.until(lambda state: state["preview"]["serial"] > serial + 2)
    assert state["preview"]["slices"][0] == 3
    assert pixels(camera.ask("/preview.png"))[100:700, 50:650].max() == 0
    assert camera.ask("/click", "0.1 0.2").status == 200
    assert camera.state()["status"]["live"]["slice-row"] == 7


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("/set", "slice=99", 400, b"from 0 to 15"),
        ("/set", "window=5", 400, b"fixed at the start"),
        ("/set", "\xff", 400, b"KEY=VALUE"),
        ("/set", "x" * 5000, 413, b"too long"),
        ("/click", "0.5", 400, b"two numbers"),
        ("/click", "nan nan", 400, b"two numbers"),
        ("/click", "0 0", 400, b"No slice"),
        ("/state", "", 404, b"Only /set"),
        ("/detections/../summary.json", None, 404, b"no such page"),
        ("/detections/.png", None, 404, b"no such picture"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_told_why(camera, path, body, status, words):
    reply = camera.ask(path, body)
    assert reply.status == status
    assert words in reply.body


def test_other_origins_and_hosts_change_nothing(camera):
    own = f"127.0.0.1:{camera.port}"
    for headers in [
        {"Origin": "http://example.invalid"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": f"http://{own}.example.invalid"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Host": "example.invalid", "Origin": "http://example.invalid"},
        {"Host": "localhost.example.invalid"},
    ]:
        assert camera.ask("/set", "slice=1", **headers).status == 403
        assert camera.ask("/click", "0.1 0.2", **headers).status == 403
    assert camera.ask("/state", Host="example.invalid").status == 403
    assert camera.ask("/set", "slice=1", method="PUT").status == 405
    assert camera.ask("/set?slice=1").status == 404
    assert set(camera.state()["status"]["live"].values()) == {31, None}
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert camera.ask("/set", "slice=1", **tunnel).status == 200


def test_it_listens_on_loopback_alone_and_loads_nothing_from_elsewhere(camera):
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    listening = [
        row[1] for row in rows if row[3] == "0A" and row[1].endswith(f":{camera.port:04X}")
    ]
    assert listening == [f"0100007F:{camera.port:04X}"]
    for path in ("/", "/monitor.js", "/monitor.css"):
        reply = camera.ask(path)
        assert "default-src 'self'" in reply.getheader("Content-Security-Policy")
        assert not re.search(rb"https?:|innerHTML", reply.body)


def test_clients_that_never_read_hold_up_nothing(camera):
    with contextlib.ExitStack() as clients:
        for request in [
            b"GET /preview.png HTTP/1.1\r\nHost: localhost\r\n\r\n" * 200,
            b"GET /sta",
        ] * 8:
            client = clients.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            client.connect(("127.0.0.1", camera.port))
            client.sendall(request)
        serial = camera.state()["preview"]["serial"]
        camera.until(lambda state: state["preview"]["serial"] > serial + 20)
        camera.service.end(signal.SIGTERM)


def test_a_port_in_use_is_named():
    sinoflow("simulate ct in.h5 --columns 16 --rows 2 --views 20")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        said = sinoflow(f"ct in.h5 --monitor {taken.getsockname()[1]}", status=1).stderr
    assert "cannot listen there" in said
    assert not Path("sinoflow-results").exists()


@pytest.mark.launch
def test_the_element_needs_a_port():
    done = launch("sinophantomsrc ! sinocorrect ! sinowindow ! sinopreview ! sinomonitorsink", 255)
    assert "needs a port" in done.stderr
