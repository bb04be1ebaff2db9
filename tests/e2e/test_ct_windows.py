"""Scans that do not fit their memory, and windows that roll for a long time."""

import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from phantoms import distance, reconstruct, simulate, true_volume, truth, worst_region
from recordings import CENTER, attenuation, write_scan
from running import detections, launch, sinoflow, started, summary


def check_memory(megabytes):
    planned = summary()["settings"]["planned_bytes"]
    assert summary()["device"]["peak_bytes"] <= planned <= megabytes << 20


@pytest.mark.parametrize(
    ("scan", "more", "limit"),
    [
        ("--rows 150 --views 200", "", 1e-3),
        ("--rows 150 --views 200 --tilt 1 --zingers 20 --dead-pixels 20", "--center auto", 0.005),
        ("--rows 150 --views 200 --geometry cone", "", 1e-3),
        ("--rows 150 --views 200 --rings 0.01", "--rings --crop 10:,", 1e-3),
        ("--rows 150 --views 200 --pixel 0.001", "--paganin 5 --energy 20 --distance 20", 0.005),
        ("--rows 12 --views 3000 --arc 7200 --pitch 1", "", 1e-3),
        ("--rows 150 --views 60", "--method sart --iterations 2 --tv 0", 0.01),
    ],
)
def test_a_scan_larger_than_its_memory_gives_the_same_volume(backend, scan, more, limit):
    options = f"{simulate(f'--columns 80 {scan}')} {more} --backend {backend}"
    whole = reconstruct(options)
    counts = summary()["counts"]
    assert distance(reconstruct(f"{options} --memory 5M"), whole) < limit
    assert summary()["settings"]["passes"] > 1
    assert all(
        summary()["counts"][key] == counts[key] for key in ("views_in", "views_lost", "windows")
    )
    check_memory(5)


@pytest.mark.parametrize("beam", ["", "--geometry cone"])
def test_a_rolling_window_that_does_not_fit_is_binned(backend, subscriber, beam):
    options = simulate(f"--columns 192 --rows 96 --views 400 --arc 720 --center 93.2 {beam}")
    options += f" --center auto --window 200 --hop 50 --slice 61 --memory 17M --backend {backend}"
    assert "binned 2 x 2 but for" in sinoflow(f"ct in.h5 {options} --pace 100 --plan").stdout
    volume = reconstruct(f"{options} --publish {subscriber.endpoint}")
    assert volume.shape == (48, 96, 96)
    assert "binned 2 by 2" in summary()["warnings"][0]
    assert summary()["center"] == pytest.approx(93.2, abs=0.25)
    assert worst_region(volume, true_volume(summary()), slice(19, 29))[0] < 0.01
    check_memory(17)
    body, files = [each[1:] for each in subscriber.until_end() if each[0] == "preview"][-1]
    assert body["slices"] == [61, 96, 96]
    assert Path("out/preview.png").read_bytes() == files[0]


@pytest.mark.full_size
def test_ten_thousand_hops_leave_no_drift_and_take_no_more_memory(backend):
    degrees = np.arange(10_040) * 4.5
    views = attenuation(degrees, 1) * (1.5 + np.sin(np.arange(len(degrees)) / 99))[:, None, None]
    options = f"--values attenuation --center {CENTER} --size 32 --backend {backend}"
    peaks = []
    for count in (1040, len(degrees)):
        write_scan("in.h5", degrees[:count], data=views[:count], data_white=None, data_dark=None)
        rolled = reconstruct(f"{options} --window 40 --hop 1")
        peaks.append(summary()["device"]["peak_bytes"])
    assert summary()["counts"]["windows"] == 10_001
    write_scan("in.h5", degrees[-40:], data=views[-40:], data_white=None, data_dark=None)
    apart = distance(rolled, reconstruct(options))
    print(f"{apart:.1e} from a fresh volume; peaks of {peaks} bytes")
    assert apart < 0.001
    assert peaks[1] <= 1.02 * peaks[0]


def test_defects_keep_their_ids_along_a_helix(backend, subscriber):
    options = simulate(
        "--pitch 0.8 --rows 16 --columns 64 --views 720 --arc 2160 --voids 4 --defect-size 4:7"
    )
    options += f" --window 360 --hop 60 --detect void --backend {backend}"
    reconstruct(f"{options} --publish {subscriber.endpoint}")
    grid, ids = truth()["grid"], {}
    heights = [grid["first_z"] + grid["voxel"] * void["voxel"][0] for void in truth()["defects"]]
    for topic, body, _ in subscriber.until_end():
        if topic == "detection":
            assert body["state"] != "retracted"
            ids.setdefault(body["id"], []).append(body["position_mm"][2])
    assert sorted(np.mean(each) for each in ids.values()) == pytest.approx(sorted(heights), abs=0.1)
    assert max(map(len, ids.values())) > 2
    assert len(detections()) == 4


def test_rings_are_suppressed_on_a_stream(backend):
    scan = "--rows 4 --columns 384 --views 600 --arc 540 --noiseless"
    options = f"{simulate(scan)} --window 200 --backend {backend}"
    clean = reconstruct(options)
    simulate(f"{scan} --rings 0.01")
    assert distance(reconstruct(f"{options} --rings"), clean) < 0.4 * distance(
        reconstruct(options), clean
    )


def test_paganin_undoes_the_fringes_of_a_single_material(backend):
    options = simulate("--rows 16 --columns 128 --views 200 --voids 0 --noiseless --pixel 0.001")
    wanted = reconstruct(options)
    # For 20 keV, δ/β = 200 and 10 mm, the filter's squared length is δ/β λ z / 4π.
    length_squared = 200 * (1.23984e-6 / 20) * 10 / (4 * np.pi) / 0.001**2
    with h5py.File("in.h5", "a") as file:
        counts, flat, dark = (
            file["exchange"].pop(name)[:].astype(float)
            for name in ("data", "data_white", "data_dark")
        )
        light = (counts - dark[0]) / (flat[0] - dark[0])
        mirrored = np.concatenate([light, light[:, ::-1]], axis=1)
        rows, columns = np.meshgrid(np.fft.fftfreq(32), np.fft.fftfreq(128), indexing="ij")
        sharpen = 1 + length_squared * (2 * np.pi) ** 2 * (rows**2 + columns**2)
        file["exchange/data"] = np.fft.ifft2(np.fft.fft2(mirrored) * sharpen).real[:, :16]
    options += f" --flat 1 --zingers off --dead-pixels off --backend {backend}"
    assert distance(reconstruct(options), wanted) > 0.3
    assert (
        distance(reconstruct(f"{options} --paganin 200 --energy 20 --distance 10"), wanted) < 0.03
    )


@pytest.mark.launch
def test_long_queues_cannot_take_more_memory_than_was_planned(backend):
    simulate("--rows 32 --columns 64 --views 3000 --arc 5400")
    launch(
        f"sinoctsrc input=in.h5 backend={backend} memory=12M ! sinocorrect "
        "! sinowindow window=100 hop=50 ! queue max-size-time=0 ! identity sleep-time=10000 "
        "! sinoreconstruct ! sinofilesink out=out"
    )
    assert summary()["counts"]["windows"] == 59
    check_memory(12)


def interrupt(options, once_said):
    with started(f"ct in.h5 --out out {options}", stderr=subprocess.PIPE, text=True) as job:
        assert any(once_said in line for line in job.stderr)
        job.send_signal(signal.SIGINT)
        return job.stderr.read(), job.wait()


def test_an_interrupted_iteration_saves_its_volume():
    simulate("--rows 8 --columns 64 --views 1")
    said, status = interrupt("--method sart --iterations 100000", "where the axis is")
    assert (status, "interrupted after pass" in said) == (0, True)
    assert Path("out/volume.tif").exists()


def test_an_interrupted_scan_of_several_passes_is_a_failure():
    simulate("--rows 150 --columns 80 --views 200")
    said, status = interrupt("--memory 5M --pace 0.1", "backend")
    assert (status, "there is no volume" in said) == (1, True)
    assert not Path("out/volume.tif").exists()
