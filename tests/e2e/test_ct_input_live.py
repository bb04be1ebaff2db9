"""CT scans that come as they are made: a folder that fills, and a camera."""

import io
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile
from ct_files import (
    DARK,
    DEGREES,
    FLAT,
    RECONSTRUCT,
    ROWS,
    check_volume,
    counted,
    level,
    reconstruct,
    views,
    write_files,
    write_nikon,
)
from recordings import COLUMNS
from running import PATIENCE_S, launch, refused, sinoflow, started, summary

WATCHED = {"stderr": subprocess.PIPE, "text": True}
GREY = "video/x-raw,format=GRAY8,width=30,height=4"


def await_line(process, words):
    assert any(words in line for line in process.stderr)


def await_volume():
    deadline = time.monotonic() + PATIENCE_S
    while not Path("out/volume.tif").exists():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_folder_is_followed_through_halves_losses_and_new_flats():
    Path("scan").mkdir()
    np.savetxt("angles.txt", DEGREES)
    late = views(flat=FLAT // 2)
    whole = io.BytesIO()
    tifffile.imwrite(whole, late[50])
    with started(f"ct scan --follow --angles angles.txt {RECONSTRUCT}", **WATCHED) as process:
        write_files("scan/dark_{}.tif", level(DARK))
        write_files("scan/flat_{}.tif", level(FLAT))
        write_files("scan/tomo_{}.tif", views()[:38])
        write_files("scan/tomo_{}.tif", views()[39:40], [39])
        await_line(process, "1 view never came, from view 38")
        write_files("scan/flat_{}.tif", level(FLAT // 2))
        Path("scan/tomo_50.tif").write_bytes(whole.getvalue()[:-50])
        write_files("scan/tomo_{}.tif", late[40:50], range(40, 50))
        await_line(process, "tomo_50.tif is still not whole")
        Path("scan/tomo_50.tif").write_bytes(whole.getvalue())
        write_files("scan/tomo_{}.tif", late[38:39], [38])
        await_line(process, "tomo_38.tif came too late")
        write_files("scan/tomo_{}.tif", late[51:], range(51, 90))
        assert process.wait(PATIENCE_S) == 0
    check_volume()
    assert counted() == (89, 1)


FOLLOW = f"ct scan --follow --angles angles.txt --flat {FLAT} --dark {DARK} {RECONSTRUCT}"


def write_views(numbers, pattern="scan/p_{}.tif"):
    write_files(pattern, views()[list(numbers)], numbers)


def test_a_stray_file_and_an_early_one_do_not_settle_the_series():
    np.savetxt("angles.txt", DEGREES)
    write_views([1], "scan/align_{}.tif")
    write_views([3])
    with started(FOLLOW, **WATCHED) as process:
        time.sleep(0.5)
        write_views(range(80))
        await_line(process, "align_#.tif is left out")
        write_views(range(2), "scan/q_{}.tif")
        await_line(process, "q_#.tif is left out")
        write_views(range(80, 90))
        assert process.wait(PATIENCE_S) == 0
    check_volume()
    assert counted() == (90, 0)


def test_files_from_before_the_first_view_are_counted_and_the_run_ends():
    np.savetxt("angles.txt", DEGREES)
    write_views([*range(3, 40), *range(41, 90)])
    with started(FOLLOW, **WATCHED) as process:
        await_line(process, "1 view never came")
        write_views(range(3))
        await_line(process, "angles are shifted")
        assert process.wait(PATIENCE_S) == 0
    assert counted() == (86, 4)


def test_a_followed_folder_gets_past_a_cut_file_and_a_closed_shutter():
    np.savetxt("angles.txt", DEGREES)
    write_views(range(90))
    write_files("scan/p_{}.tif", level(DARK + 9), [30, 31])
    os.truncate("scan/p_0.tif", 300)
    warned = sinoflow(FOLLOW).stderr
    assert "p_0.tif" in warned
    assert "view 30 was taken with the beam off" in warned
    check_volume()
    assert counted() == (87, 3)


def test_a_stack_is_not_followed():
    write_files("scan/p_{}.tif", [views()])
    refused("ct scan --follow --angle-step 2 --window 90", naming="a file for each view")


def test_a_folder_with_no_known_end_is_followed_until_ctrl_c():
    write_files("scan/{}.tif", views(dark=0))
    line = f"ct scan --follow --angle-step 2 --flat {FLAT} --window 90 {RECONSTRUCT}"
    with started(line) as process:
        await_volume()
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_S) == 0
    check_volume()
    assert counted() == (90, 0)


def test_a_followed_nikon_scan_ends_by_its_header():
    write_nikon()
    write_files("scan/part_{:04}.tif", views(-30 - 4.0 * np.arange(90), dark=0), range(1, 91))
    reconstruct("scan --follow --geometry parallel", unit=5)


@pytest.mark.parametrize(
    ("form", "dtype", "padding"),
    [("gray16-le", "<u2", 0), ("gray16-be", ">u2", 6), ("gray8", "u1", 4)],
)
def test_video_is_reconstructed(form, dtype, padding):
    flat, dark = (255, 0) if dtype == "u1" else (FLAT, 9000)
    frames = np.pad(views(flat=flat, dark=dark), [(0, 0), (0, 0), (0, padding)]).astype(dtype)
    frames[40] = dark + 1
    frames.tofile("in.raw")
    tifffile.imwrite("flat.tif", level(flat))
    tifffile.imwrite("dark.tif", level(dark))
    camera = (
        f"filesrc location=in.raw ! rawvideoparse format={form} width={COLUMNS} height={ROWS} "
        f"plane-strides=<{frames.strides[1]}> frame-size={frames.strides[0]}"
    )
    reconstruct(f"'gst:{camera}' --angle-step 2 --window 90 --flat flat.tif --dark dark.tif")
    assert counted() == (89, 1)


@pytest.mark.launch
def test_frames_that_a_camera_drops_keep_their_numbers():
    Path("angles.txt").write_text(" ".join(map(str, range(200))))
    launch(
        f"videotestsrc ! {GREY} ! identity drop-probability=0.2 ! "
        "sinocamera angles=angles.txt flat=255 backend=cpu ! sinocorrect ! sinowindow ! "
        "sinoreconstruct ! sinofilesink out=out"
    )
    read, lost = counted()
    assert read + lost == 200
    assert 0 < lost < 100


def test_ctrl_c_drains_a_live_camera():
    camera = f"gst:videotestsrc is-live=true ! {GREY},framerate=200/1"
    with started(
        "ct --angle-step 9 --window 20 --flat 255 --center 14 --out out", camera
    ) as process:
        await_volume()
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_S) == 0
    assert summary()["counts"]["views_out"] == summary()["counts"]["views_in"] >= 20


@pytest.mark.parametrize(
    ("camera", "naming"),
    [
        ("", "gst-launch-1.0"),
        ("nosuchsrc", "nosuchsrc"),
        ("videotestsrc ! video/x-raw,format=RGB", "grey"),
        ("videotestsrc ! pngenc ! pngdec ! video/x-raw,format=RGB", "grey"),
        (f"filesrc location=gone.raw ! {GREY},framerate=1/1", "filesrc"),
        ("videotestsrc num-buffers=0", "first frame"),
        ("videotestsrc", "--angles or --angle-step"),
    ],
)
def test_a_bad_camera_is_refused(camera, naming):
    refused("ct", f"gst:{camera}", naming=naming)


@pytest.mark.launch
def test_colour_that_shows_only_when_it_runs_is_refused():
    launch("videotestsrc num-buffers=1 ! video/x-raw,format=RGB ! pngenc ! filesink location=a.png")
    assert "grey" in sinoflow("ct", "gst:filesrc location=a.png ! pngdec", status=2).stderr
