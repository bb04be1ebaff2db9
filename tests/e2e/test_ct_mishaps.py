"""Live scans whose sender, or operator, makes a mistake."""

import json
import signal
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zmq
from native_frames import receiving
from running import PATIENCE_S, free_endpoint, sinoflow, summary
from services import serving, until
from test_control import control
from test_ct import check_discs
from test_ct_streams import DARKS, FLATS, GAIN, SCAN, send_references, views, volumes

BRIGHTER = 1.5 * GAIN


def warnings_with(words):
    return sum(words in line for line in summary()["warnings"])


def each_counted(name):
    return [each["counts"][name] for each in summary()["observations"]]


def status():
    until(Path("out/control.sock").is_socket)
    return json.loads(control("status").stdout)


@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize("blank", [np.zeros_like(FLATS), np.full(FLATS.shape, np.nan, "f4")])
def test_a_blank_scan_is_passed_over(place, blank):
    scans = [views(), views()]
    scans.insert(place, blank)
    with receiving(f"{SCAN} --observations 3") as (sender, _):
        send_references(sender)
        for frames in scans:
            sender.send_all("view", frames)
            sender.end()
    assert warnings_with("passed over") == 1
    assert len(volumes()) == 2
    check_discs(volumes()[1])


def test_views_wait_for_a_good_flat_if_the_one_given_is_blank():
    tifffile.imwrite("flat.tif", np.zeros_like(FLATS[0]))
    with receiving(f"{SCAN} --flat flat.tif --observations 2") as (sender, _):
        sender.send_all("view", views(), range(90))
        send_references(sender)
        sender.send_all("view", views(), range(90, 180))
        sender.end()
    assert warnings_with("passed over") == 1
    assert each_counted("views_in") == [0, 90]


def test_a_camera_with_only_blank_frames_still_fails():
    Path("zeros.raw").write_bytes(bytes(5 * 64 * 16))
    camera = "filesrc location=zeros.raw ! rawvideoparse format=gray8 width=64 height=16"
    line = f"ct 'gst:{camera}' --angle-step 9 --window 20 --flat 255 --out out"
    assert "nothing but zeros" in sinoflow(line, status=2).stderr.splitlines()[-1]


def test_a_signal_saves_every_scan_that_has_come():
    """What is forwarded has arrived. Saving every hop's volume keeps the job behind."""
    forward, scans, frames = free_endpoint(), 6, views()
    slow = f"--hop 20 --save-every 1 --flat 40000 --forward {forward}"
    with zmq.Context() as context, context.socket(zmq.PULL) as puller:
        puller.rcvtimeo, puller.rcvhwm = 1000 * PATIENCE_S, 0
        puller.connect(forward)
        with receiving(f"{SCAN} {slow}") as (sender, job):
            for _ in range(scans):
                sender.send_all("view", frames)
                sender.end()
            for _ in range(scans * 181):
                puller.recv_multipart()
            job.send_signal(signal.SIGTERM)
    assert each_counted("views_in") == scans * [180]


@pytest.mark.parametrize("mark", ["end", "series", "start"])
def test_a_closing_flat_is_not_averaged_with_the_next_scans(mark):
    with receiving(f"{SCAN} --observations 2") as (sender, _):
        send_references(sender)
        sender.send_all("view", views())
        sender.send("flat", 0, FLATS[0])
        if mark == "end":
            sender.end()
        elif mark == "series":
            sender.common = {"series": 2}
        else:
            sender.socket.send(b"malformed, and counted once the flat has been taken")
            until(lambda: status()["totals"].get("messages_malformed"))
            control("start")
        sender.send("flat", 0, np.round(100 + BRIGHTER).astype("u2"))
        sender.send_all("view", views(1, BRIGHTER))
        sender.end()
    check_discs(volumes()[1])


@pytest.mark.parametrize(("kind", "stray"), [("flat", FLATS[0, :1]), ("dark", DARKS[0, :1])])
def test_a_reference_of_another_size_is_named_and_leaves_the_good_one(kind, stray):
    with receiving(f"{SCAN} --observations 2") as (sender, _):
        send_references(sender)
        sender.send_all("view", views(), range(90))
        sender.send(kind, 0, stray)
        sender.send_all("view", views(), range(90, 180))
        sender.end()
        sender.send_all("view", views())
        sender.end()
    assert warnings_with(f"newest {kind} has 1 rows") == 1
    assert warnings_with("no flat") == 0
    check_discs(volumes()[1])


def test_views_before_a_change_of_shape_are_not_lost():
    with receiving(f"{SCAN} --flat 40000 --observations 2") as (sender, _):
        sender.send_all("view", views(), range(90))
        sender.send_all("view", views()[:, :1], range(90, 180))
        sender.end()
    assert (each_counted("views_in"), each_counted("views_lost")) == ([90, 90], [0, 0])


def test_a_centre_outside_the_kept_columns_is_refused_or_named():
    with receiving(f"{SCAN} --flat 40000 --crop :,10:90 --observations 1") as (sender, _):
        status()
        assert "0 or more" in control("set center=-5", status=2).stderr
        control("set center=95")
        sender.send_all("view", views())
        until(lambda: status()["state"] == "observing")
        assert "from 10 to 89" in control("set center=2", status=2).stderr
        sender.end()
    assert warnings_with("centre is set to 95") == 1


def test_stop_ends_the_scan_of_a_camera_that_has_fallen_silent():
    camera = "fdsrc ! rawvideoparse format=gray8 width=64 height=16"
    with serving(f"ct 'gst:{camera}' --angle-step 9 --window 20 --flat 255 --out out") as job:
        job.feed(20 * 64 * 16 * b"\x80")
        job.until(lambda: job.status()["counts"].get("views_in") == 20)
        control("stop")
        job.until(Path("out/summary.json").exists)
        assert job.status()["state"] == "waiting"
        assert tifffile.imread("out/volume.tif").shape == (16, 64, 64)
        job.end()
