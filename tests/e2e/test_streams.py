"""Pipes in, messages out, and signals."""

import io
import json
import os
import pty
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from recordings import series, sigproc_header, write_scan, write_sigproc
from running import PATIENCE_S, detections, free_endpoint, sinoflow, started, summary
from test_pulsar import NARROW, PB_S, SAMPLES, SMALL, SMALL_BOUNDS, TSAMP_S, is_narrow_case

SMALL_STREAM = sigproc_header(tsamp=TSAMP_S) + series(SMALL, 50, SAMPLES, TSAMP_S).tobytes()


@pytest.mark.full_size
@pytest.mark.slow
def test_a_subscriber_gets_the_narrow_case_while_input_is_open(backend, subscriber):
    search = f"pulsar - --dm 24.36 {NARROW} --window {PB_S} --out out --backend {backend}"
    with started(search, "--publish", subscriber.endpoint, stdin=subprocess.PIPE) as process:
        # This process keeps the pipe open, whether or not the simulator has finished.
        with started("simulate pulsar - --nchans 32 --snr 25", stdout=process.stdin):
            while True:
                topic, found, _ = subscriber.receive()
                if topic == "detection" and found["orbit"] == "measured":
                    break
        print({key: found[key] for key in ("f0_hz", "pb_s", "a1_lts", "window_end_s", "revision")})
        assert is_narrow_case(found)
        assert process.poll() is None


def test_a_detection_keeps_its_id_from_hop_to_hop(backend, subscriber):
    search = f"pulsar - {SMALL_BOUNDS} --window 400 --hop 100 --out out --backend {backend}"
    sinoflow(search, "--publish", subscriber.endpoint, piped=SMALL_STREAM)
    start, *found, end = [one for one in subscriber.until_end() if one[0] != "preview"]
    assert (start[0], start[1]["event"], end[1]["seq"]) == ("observation", "start", 2)
    assert end[1]["counts"]["samples_out"] == SAMPLES

    records = [body for _, body, _ in found]
    assert [record["window_end_s"] for record in records] == [100, 200, 300, 400, 500, 524.288]
    assert [record["state"] for record in records] == ["new"] + 5 * ["updated"]
    assert [(record["seq"], record["revision"]) for record in records] == [
        (i, i) for i in range(1, 7)
    ]
    assert len({(record["id"], record["source"], record["schema"]) for record in records}) == 1
    assert records[-1]["window_start_s"] == pytest.approx(124.288)
    assert records[-1].items() >= detections()[0].items()
    assert found[-1][2] == [
        Path(f"out/{records[0]['id']}.{kind}").read_bytes() for kind in ("png", "par")
    ]


def test_memory_does_not_grow_with_the_stream(backend):
    peaks = []
    for repeats in (2, 8):
        noise = np.random.default_rng(0).standard_normal(repeats * SAMPLES, np.float32)
        search = (
            f"pulsar - --tsamp 2ms --a1-max 0 --window 100 --hop 50 --out out --backend {backend}"
        )
        sinoflow(search, piped=noise.tobytes())
        peaks.append(summary()["device"]["peak_bytes"])
        assert peaks[-1] <= summary()["settings"]["planned_bytes"]
    assert peaks[1] < peaks[0] + (1 << 20)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_drains_the_graph_and_writes_the_outputs(subscriber, number):
    search = f"pulsar - {SMALL_BOUNDS} --window 1000 --hop 500 --out out"
    with started(search, "--publish", subscriber.endpoint, stdin=subprocess.PIPE) as process:
        process.stdin.write(SMALL_STREAM)
        process.stdin.flush()
        while subscriber.receive()[0] != "detection":
            pass
        process.send_signal(number)
        time.sleep(0.01)
        process.send_signal(number)  # as timeout(1) does
        assert process.wait(PATIENCE_S) == 0
    assert "interrupted" in summary()["warnings"][0]
    counts = summary()["counts"]
    assert counts["samples_out"] == counts["samples_in"] >= 250000
    assert detections()[0]["window_end_s"] == pytest.approx(counts["samples_in"] * TSAMP_S)


def test_a_scan_publishes_a_preview_at_each_hop(backend, subscriber):
    write_scan("in.h5", np.arange(180.0))
    sinoflow(f"ct in.h5 --hop 60 --out out --backend {backend} --publish {subscriber.endpoint}")
    previews = [message for message in subscriber.until_end() if message[0] == "preview"]
    assert [body["views"] for _, body, _ in previews] == [60, 120, 180]
    last, saved = (
        np.asarray(Image.open(png), float)
        for png in (io.BytesIO(previews[-1][2][0]), "out/preview.png")
    )
    assert np.abs(last - saved).mean() < 0.5


def test_listen_prints_json_lines(subscriber):
    Path("in.tim").write_bytes(SMALL_STREAM)
    with started(
        f"listen {subscriber.endpoint} --topic detection --count 1", stdout=subprocess.PIPE
    ) as listener:
        sinoflow(
            f"pulsar in.tim {SMALL_BOUNDS} --pace 400 --out out --publish {subscriber.endpoint}"
        )
        message = json.loads(listener.communicate(timeout=PATIENCE_S)[0])
        assert listener.returncode == 0
    assert (message["topic"], message["id"]) == ("detection", detections()[0]["id"])
    sinoflow(f"listen {free_endpoint()} --count 1 --timeout 0.1", status=1)


def test_pace_holds_a_file_back_and_a_terminal_gets_a_progress_bar():
    write_sigproc("in.tim", series(SMALL, 0, 65536, 1e-3), tsamp=1e-3)
    ours, theirs = pty.openpty()
    begun = time.monotonic()
    with started("pulsar in.tim --pace 65.536 --a1-max 0 --out out", stderr=theirs) as process:
        assert process.wait(PATIENCE_S) == 0
    assert time.monotonic() - begun >= 1
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert "#" in shown
    assert "real time" in shown
    assert "\r" not in sinoflow("pulsar in.tim --pace 300 --a1-max 0 --out out").stderr


def test_a_second_run_cannot_take_the_folder_or_the_socket(subscriber):
    Path("in.tim").write_bytes(SMALL_STREAM)
    endpoint = f"ipc://{Path.cwd()}/socket"
    subscriber.socket.connect(endpoint)
    with started(f"pulsar in.tim --pace 0.01 --out out --publish {endpoint}"):
        subscriber.receive()
        while not Path("out/detections.jsonl").exists():
            time.sleep(0.01)
        assert "another sinoflow" in sinoflow("pulsar in.tim --out out", status=2).stderr
        assert (
            "in use" in sinoflow(f"pulsar in.tim --out other --publish {endpoint}", status=1).stderr
        )
