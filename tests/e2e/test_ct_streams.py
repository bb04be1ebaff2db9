"""Scans that come by the native protocol."""

import io
import json
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zmq
from native_frames import receiving
from phantoms import distance, reconstruct, simulate
from PIL import Image
from recordings import CENTER, COLUMNS, attenuation
from running import PATIENCE_S, free_endpoint, refused, sinoflow, started, summary
from services import until
from test_ct import check_discs

DEGREES = np.arange(180.0)
GAIN = np.random.default_rng(0).uniform(30000, 40000, (2, COLUMNS))
FLATS, DARKS = np.round([100 + GAIN] * 3).astype("u2"), np.full((2, 2, COLUMNS), 100, "u2")
SCAN = f"--angle-step 1 --window 180 --center {CENTER}"


def views(density=1, gain=GAIN):
    return np.round(100 + gain * np.exp(-density * attenuation(DEGREES))).astype("u2")


def send_references(sender):
    sender.send_all("dark", DARKS)
    sender.send_all("flat", FLATS)


def volumes():
    return [tifffile.imread(path) for path in sorted(Path("out").glob("0*/volume.tif"))]


def counts(*names):
    return [summary()["counts"][name] for name in names]


@pytest.mark.parametrize("scan", ["", "--geometry cone --shuffle", "--pitch 1 --views 300"])
def test_the_simulator_feeds_what_it_would_write(backend, scan):
    scan = f"--rows 8 --columns 64 --center 30.2 --noiseless {scan}"
    wanted = reconstruct(f"{simulate(scan)} --backend {backend}")
    address = free_endpoint().replace("tcp", "sino")
    with started(f"simulate ct {address} {scan}", stderr=subprocess.PIPE) as sender:
        sinoflow(f"ct {address} --observations 1 --center 30.2 --out live --backend {backend}")
        assert json.loads(sender.communicate(timeout=PATIENCE_S)[1])["center"] == 30.2
    assert distance(tifffile.imread("live/volume.tif"), wanted) < 1e-3
    assert summary("live")["counts"]["views_lost"] == 0


def test_lost_late_repeated_and_malformed_frames_leave_the_grey_levels_right(backend):
    frames, lost = views(), {0, 17, 18, 90}
    order = [number for number in range(180) if number not in lost]
    order[40], order[43] = order[43], order[40]
    with receiving(f"{SCAN} --observations 1 --backend {backend}") as (sender, _):
        sender.socket.send(b"not JSON")
        send_references(sender)
        for number in order:
            sender.send("view", number, frames[number], rows=3 if number == 120 else 2)
            if number == 60:
                sender.send("view", 59, frames[59])
                sender.send("view", 1 << 40, frames[59])
                sender.send("picture", 61, frames[59])
        sender.end()
    check_discs(tifffile.imread("out/volume.tif"))
    assert counts("views_in", "views_lost", "messages_malformed") == [175, 5, 4]
    assert counts("messages_duplicated", "messages_reordered") == [1, 3]


@pytest.mark.parametrize("mark", ["series", "description", "restart", "end"])
def test_scans_a_b_a_are_never_blended_and_flats_outlive_them(backend, mark):
    with receiving(f"{SCAN} --observations 3 --backend {backend}") as (sender, _):
        send_references(sender)
        for name, density in [("A", 1), ("B", 2), ("A", 1)]:
            sender.common = {
                "series": {"series": name},
                "description": {"description": {"sample": name}},
            }.get(mark, {})
            sender.send_all("view", views(density))
            if mark == "end":
                sender.end()
        sender.end()
    for volume, density in zip(volumes(), [1, 2, 1], strict=True):
        check_discs(volume, density)


def test_flats_are_renewed_in_mid_stream_and_views_may_bring_their_angles():
    dimmer = 0.6 * GAIN[:, ::-1]
    with receiving(f"--center {CENTER} --observations 1") as (sender, _):
        sender.common = {"views": 180}
        send_references(sender)
        for number, angle in enumerate(np.random.default_rng(0).permutation(180).tolist()):
            if number == 90:
                sender.send("flat", 0, np.round(100 + dimmer).astype("u2"))
            sender.send(
                "view", number, views(1, GAIN if number < 90 else dimmer)[angle], angle_deg=angle
            )
    check_discs(tifffile.imread("out/volume.tif"))


def red_pixels(picture):
    red, green, _ = np.asarray(Image.open(picture).convert("RGB"), int).transpose(2, 0, 1)
    return ((red > 200) & (green < 100)).sum()


def test_without_a_flat_the_preview_says_so_until_one_comes(subscriber):
    frames = views()
    with receiving(f"{SCAN} --observations 2 --publish {subscriber.endpoint}") as (sender, _):
        sender.send_all("view", frames, range(100))
        send_references(sender)
        for number in range(100, 280):
            sender.send(
                "view",
                number,
                frames[number]
                if number < 180
                else np.round(100 + GAIN * np.exp(-attenuation([number])[0])).astype("u2"),
            )
        sender.end()
        before = [files[0] for topic, _, files in subscriber.until_end() if topic == "preview"]
    assert red_pixels(io.BytesIO(before[-1])) > 100
    assert red_pixels("out/preview.png") == 0
    check_discs(volumes()[1])
    assert [each["counts"]["views_lost"] for each in summary()["observations"]] == [0, 0]


def test_a_series_that_cannot_be_planned_is_passed_over():
    with receiving(f"{SCAN} --observations 2") as (sender, _):
        send_references(sender)
        for series, frames in enumerate([views(), views()[:, :, :20], views(2)]):
            sender.common = {"series": series}
            sender.send_all("view", frames)
        sender.end()
    check_discs(volumes()[1], 2)
    assert sum("passed over" in line for line in summary()["warnings"]) == 1


@pytest.mark.parametrize(("overload", "sheds"), [("shed", True), ("wait", False)])
def test_overload_sheds_and_counts_or_holds_up_the_sender(overload, sheds):
    frame = np.tile(views()[0], (16, 1))
    options = "--angle-step 7 --window 30 --hop 10 --flat 40000 --method sart --iterations 1"
    options += " --save-every 1000"
    with receiving(
        f"{options} --center 50 --buffer 64K --overload {overload} --observations 1"
    ) as (sender, _):
        for number in range(400):
            sender.send("view", number, frame)
        sender.end()
    taken, lost, shed = counts("views_in", "views_lost", "views_shed")
    assert (shed > 0, taken + shed) == (sheds, 400)
    assert lost <= shed
    wanted = {"views_lost": lost, "views_shed": shed, "messages_malformed": 0}
    assert summary()["totals"].items() >= wanted.items()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_what_has_come(subscriber, number):
    with receiving(f"{SCAN} --hop 180 --publish {subscriber.endpoint}") as (sender, job):
        send_references(sender)
        sender.send_all("view", views())
        while subscriber.receive()[0] != "preview":
            pass
        job.send_signal(number)
    check_discs(tifffile.imread("out/volume.tif"))


@pytest.mark.parametrize(
    ("line", "naming"),
    [
        ("udp://127.0.0.1:9", "sino://, eiger:// or adzmq://"),
        ("sino://127.0.0.1", "HOST:PORT"),
        ("scan.h5 --forward ipc://on", "gives none"),
        ("sino://127.0.0.1:9 --plan", "only when they come"),
        ("eiger://127.0.0.1:9 --angle-attribute theta", "adzmq"),
    ],
)
def test_a_bad_stream_is_refused_before_any_connection(line, naming):
    refused(f"ct {line}", naming=naming)


def test_a_restart_is_told_from_a_repeat_even_if_its_first_frame_is_lost():
    with receiving(f"{SCAN} --observations 2") as (sender, _):
        send_references(sender)
        sender.send_all("view", views(3), [0, 1, 2, 0, *range(3, 30)])
        sender.send_all("view", views(), range(1, 180))
        sender.end()
    first, second = (each["counts"] for each in summary()["observations"])
    assert (first["views_in"], first["messages_duplicated"]) == (30, 1)
    assert (second["views_in"], second["views_lost"]) == (179, 1)
    check_discs(volumes()[1])


def test_orders_leave_alone_what_had_arrived_before_them():
    """What is forwarded has arrived. Saving every hop's volume keeps the job behind."""
    forward = free_endpoint()
    slow = f"--hop 9 --save-every 1 --flat 40000 --forward {forward}"
    with zmq.Context() as context, context.socket(zmq.PULL) as puller:
        puller.rcvtimeo = 1000 * PATIENCE_S
        puller.connect(forward)
        with receiving(f"{SCAN} {slow} --observations 2") as (sender, _):
            sender.send_all("view", views(3))
            sender.socket.send(b"a last message, which is malformed")
            for _ in range(181):
                puller.recv_multipart()
            for order in ("stop", "darks 2", "flats 3", "start B"):
                sinoflow(f"control --out out {order}")
            for number, frame in enumerate([*DARKS, *FLATS, *views()], 180):
                sender.send("view", number, frame)
                puller.recv_multipart()
            until(Path("out/summary.json").exists)
            refusal = sinoflow("control --out out set center=9999", status=2).stderr
            sender.end()
    assert "from 0 to 99" in refusal
    assert [each["counts"]["views_in"] for each in summary()["observations"]] == [180, 180]
    assert summary()["input"]["name"] == "B"
    assert volumes()[1][0, 45:55, 45:55].mean() == pytest.approx(0.01, rel=0.02)


def test_an_order_that_divides_a_scan_loses_none_of_its_views():
    np.savetxt("angles.txt", DEGREES)
    with receiving(f"--angles angles.txt --center {CENTER} --observations 2") as (sender, _):
        send_references(sender)
        sender.send_all("view", views(), range(100))
        until(Path("out/control.sock").exists)
        until(lambda: '"views_in" : 100' in sinoflow("control --out out status").stdout)
        sinoflow("control --out out start B")
        sender.send_all("view", views(), range(100, 180))
        sender.end()
    assert [each["counts"]["views_in"] for each in summary()["observations"]] == [100, 80]
    assert summary()["totals"]["views_lost"] == 0


def test_a_forward_that_no_one_pulls_from_is_warned_of():
    with receiving(f"{SCAN} --forward {free_endpoint()}") as (sender, job):
        sender.send("flat", 0, FLATS[0])
        assert any("nothing is pulling" in line for line in job.stderr)
        job.terminate()
