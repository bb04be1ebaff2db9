"""Dead pixels, zingers, and darks, flats and views that are not what they should be."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from recordings import CENTER, COLUMNS, attenuation, write_scan
from running import sinoflow, summary

DEGREES = np.arange(180.0)
ROWS, DARK, BEAM = 6, 100, 30000
LINE_INTEGRALS = attenuation(DEGREES, 1).repeat(ROWS, axis=1)


def clean_frames():
    return {
        "data": np.round(DARK + BEAM * np.exp(-LINE_INTEGRALS)).astype("u2"),
        "data_white": np.full((4, ROWS, COLUMNS), DARK + BEAM, "u2"),
        "data_dark": np.full((2, ROWS, COLUMNS), DARK, "u2"),
    }


def reconstruct(frames, options=""):
    write_scan("in.h5", DEGREES, ROWS, **frames)
    sinoflow(f"ct in.h5 --center {CENTER} --out out {options}")
    return tifffile.imread("out/volume.tif")


def changed():
    return [summary()["counts"][key] for key in ("pixels_clamped", "pixels_repaired", "zingers")]


def distance(volume, wanted):
    return np.linalg.norm(volume - wanted) / np.linalg.norm(wanted)


def test_the_tooth_needs_no_repair(data, backend):
    sinoflow(f"ct --center 296 --out out --backend {backend}", data / "ct/tooth.h5")
    assert changed() == [0, 0, 0]


def test_a_faulty_detector_gives_the_volume_of_a_sound_one(backend):
    frames = clean_frames()
    wanted = reconstruct(frames, f"--backend {backend}")
    assert changed() == [0, 0, 0]
    for stack in frames.values():
        stack[:, :, 60] = 0
        stack[:, 2, 30] = 65535
    frames["data"][10::20, 3, 40] = 65535
    frames["data_white"][1, 4, 70] = 65535
    assert distance(reconstruct(frames, f"--backend {backend}"), wanted) < 0.02
    assert changed() == [0, 180 * (ROWS + 1), 10]
    assert not summary()["warnings"]
    raw = reconstruct(frames, f"--dead-pixels off --zingers off --backend {backend}")
    assert distance(raw, wanted) > 0.2
    assert changed() == [180 * (ROWS + 1), 0, 0]


def noisy(level, seed):
    return np.random.default_rng(seed).poisson(level, (3, ROWS, COLUMNS)).astype("u2")


@pytest.mark.parametrize(
    ("frames", "naming"),
    [
        ({"data_white": noisy(DARK, 1), "data_dark": noisy(BEAM, 2)}, "swapped"),
        ({"data_white": noisy(BEAM, 1), "data_dark": noisy(BEAM, 2)}, "about as bright"),
        ({"data_white": noisy(DARK, 1), "data_dark": noisy(DARK, 2)}, "about as bright"),
        ({"data": np.exp(-LINE_INTEGRALS), "data_dark": None}, "--flat 1"),
        ({"data": LINE_INTEGRALS, "data_dark": None}, "--values attenuation"),
        ({"data": np.full(LINE_INTEGRALS.shape, DARK, "u2")}, "no brighter than the dark"),
    ],
)
def test_frames_that_cannot_be_right_are_refused(backend, frames, naming):
    write_scan("in.h5", DEGREES, ROWS, **{**clean_frames(), **frames})
    done = sinoflow(f"ct in.h5 --center {CENTER} --out out --backend {backend}", status=2)
    assert naming in done.stderr.splitlines()[-1]
    assert not Path("out/volume.tif").exists()


def test_a_high_offset_is_questioned_but_corrected():
    wanted = reconstruct(clean_frames())
    raised = {name: stack + 35000 for name, stack in clean_frames().items()}
    assert distance(reconstruct(raised), wanted) < 1e-4
    assert "over half" in summary()["warnings"][0]


@pytest.mark.parametrize("unit", [1e-9, 1e7])
def test_attenuation_keeps_its_range_when_the_first_rows_and_views_are_faint(backend, unit):
    views = LINE_INTEGRALS.copy()
    views[:40] *= 1e-3
    options = f"--values attenuation --backend {backend}"
    wanted = reconstruct({"data": views}, options)
    assert distance(reconstruct({"data": views * unit}, options) / unit, wanted) < 0.005
    assert changed() == [0, 0, 0]
