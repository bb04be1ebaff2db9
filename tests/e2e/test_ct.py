"""Reconstructions, and scans as they really come."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image
from recordings import CENTER, COLUMNS, attenuation, write_scan
from running import info, refused, sinoflow, summary
from scipy.ndimage import gaussian_filter

HALF_TURN = np.arange(180.0)


def reconstruct(options=""):
    sinoflow(f"ct in.h5 --center {CENTER} --out out {options}")
    return tifffile.imread("out/volume.tif")


def check_discs(volume, unit=1):
    """x grows with the column, y falls with the row, and the last slice is twice the first."""
    middle = (volume.shape[-1] - 1) / 2
    rows, columns = np.indices(volume.shape[-2:])
    for x, y, wanted in [(15, 20, 0.03), (-22, 4, 0), (15, -20, 0.01), (-15, 20, 0.01)]:
        near = np.hypot(columns - middle - x, middle - rows - y) < 4
        means = volume[:, near].mean(axis=1) / np.linspace(1, 2, len(volume))
        assert means / unit == pytest.approx(wanted, abs=2e-4)


def test_the_tooth_matches_astra(data, backend):
    sinoflow(f"ct --out out --backend {backend}", data / "ct/tooth.h5")
    print(f"the centre is found at {summary()['center']:.2f}")
    assert summary()["center"] == pytest.approx(296, abs=0.5)
    sinoflow(f"ct --center 296 --out out --backend {backend}", data / "ct/tooth.h5")
    volume, astra = tifffile.imread("out/volume.tif"), tifffile.imread(data / "ct/tooth_astra.tif")
    assert (volume.shape, volume.dtype) == ((2, 640, 640), np.float32)
    inside = np.hypot(*(np.indices(astra.shape) - 319.5)) < 280
    ours, theirs = (gaussian_filter(image, 1.5)[inside] for image in (volume[0], astra))
    difference = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
    print(f"{difference:.3%} from ASTRA")
    assert difference < 0.015
    assert volume[0][inside].sum() == pytest.approx(288.3, rel=0.01)
    assert (summary()["center"], summary()["backend"]) == (296, backend)
    assert np.asarray(Image.open("out/preview.png")).std() > 30


def test_info_describes_the_tooth(data):
    found = info(data / "ct/tooth.h5")
    assert [found[key] for key in ("views", "rows", "columns", "flats", "darks")] == [
        181,
        2,
        640,
        10,
        10,
    ]
    assert found["angle_span_deg"] == pytest.approx(179, abs=0.01)


@pytest.mark.parametrize(("rows", "method"), [(2, "textures"), (70, "tensor cores")])
def test_an_asymmetric_phantom_has_the_right_values(backend, rows, method):
    write_scan("in.h5", HALF_TURN, rows)
    check_discs(reconstruct(f"--backend {backend}"))
    assert summary()["device"]["backprojector"] == (method if backend == "cuda" else "vectors")


def test_sizes_set_the_unit_and_the_grid(backend):
    write_scan("in.h5", HALF_TURN, 9)
    volume = reconstruct(f"--pixel 0.02 --size 91 --backend {backend}")
    assert volume.shape == (9, 91, 91)
    check_discs(volume, unit=50)
    coarse = reconstruct(f"--pixel 0.02 --voxel 0.06 --size 31 --backend {backend}")
    assert coarse == pytest.approx(volume[1::3, ::3, ::3], abs=0.02)


@pytest.mark.parametrize("hop", ["", "--hop 37"])
def test_a_rolling_window_ends_as_its_last_views_alone_would(backend, hop):
    degrees = np.arange(500) * 1.2
    changing = attenuation(degrees) * np.linspace(1, 3, 500)[:, None, None]
    write_scan("in.h5", degrees, data=changing)
    rolled = reconstruct(f"--values attenuation --window 150 {hop} --backend {backend}")
    assert summary()["counts"]["windows"] == (11 if hop else 20)
    write_scan("in.h5", degrees[-150:], data=changing[-150:])
    assert rolled == pytest.approx(
        reconstruct(f"--values attenuation --backend {backend}"), abs=1e-6
    )


@pytest.mark.parametrize("unit", [1e-9, 1e7])
def test_attenuation_in_any_unit_survives_half_floats(backend, unit):
    write_scan("in.h5", HALF_TURN, data=attenuation(HALF_TURN) * unit)
    check_discs(reconstruct(f"--values attenuation --backend {backend}"), unit)


def test_bad_pixels_are_counted_and_leave_no_nan(backend):
    counts = 1000 * np.exp(-attenuation(HALF_TURN))
    counts[5, 0, 10:13] = 0, -4, np.nan
    write_scan("in.h5", HALF_TURN, data=counts, data_white=None, data_dark=np.zeros((1, 1, 1)))
    assert np.isfinite(reconstruct(f"--flat 1000 --backend {backend}")).all()
    assert summary()["counts"]["pixels_repaired"] == 3


@pytest.mark.parametrize("units", ["rad", np.bytes_("Radians")])
def test_theta_may_be_in_radians(units):
    write_scan("in.h5", HALF_TURN, theta=np.radians(HALF_TURN))
    assert "radians" in sinoflow("info in.h5").stderr
    with h5py.File("in.h5", "a") as file:
        file["exchange/theta"].attrs["units"] = units
    check_discs(reconstruct())


def test_angles_may_come_from_elsewhere():
    degrees = 30 - HALF_TURN
    write_scan("in.h5", degrees, theta=None)
    refused("ct in.h5", naming="--angles or --angle-step")
    check_discs(reconstruct("--angle-step -1 --angle-start 30"))
    Path("angles.txt").write_text(
        "\r\n".join(["angle", "# by hand", *map(str, degrees), ""]), "utf-16"
    )
    check_discs(reconstruct("--angles angles.txt"))
    Path("angles.txt").write_text("1\n2\nthree\n")
    refused("ct in.h5 --angles angles.txt", naming="angles.txt:3")
    with h5py.File("in.h5", "a") as file:
        file["process/acquisition/rotation/rotation_start"] = 30
        file["process/acquisition/rotation/rotation_step"] = [-1.0]
    check_discs(reconstruct())


def test_flats_and_darks_may_be_in_another_file():
    write_scan("other.h5", HALF_TURN[:1])
    write_scan("in.h5", HALF_TURN, data_white=None, data_dark=None)
    refused("ct in.h5", naming="--flat")
    check_discs(reconstruct("--flat other.h5 --dark other.h5"))


def test_a_scan_that_stopped_early_is_reconstructed_with_a_warning():
    write_scan("in.h5", HALF_TURN, theta=np.arange(360.0))
    check_discs(reconstruct())
    assert "cut off" in summary()["warnings"][0]
    assert summary()["counts"]["views_lost"] == 180


def test_a_damaged_frame_is_left_out_with_a_warning():
    degrees = np.arange(200.0)
    write_scan("in.h5", degrees, data=None)
    with h5py.File("in.h5", "a") as file:
        frames = file.create_dataset(
            "exchange/data", data=attenuation(degrees), chunks=(1, 2, COLUMNS), compression="gzip"
        )
        frames.id.write_direct_chunk((187, 0, 0), b"not gzip")
    check_discs(reconstruct("--values attenuation"))
    assert summary()["counts"]["views_in"] == 199
    assert "damaged at frame 187" in summary()["warnings"][0]


@pytest.mark.parametrize(
    ("datasets", "options", "naming"),
    [
        ({"data": None}, "", "/exchange/data"),
        ({"data": np.zeros((0, 2, COLUMNS))}, "", "empty"),
        ({"data": np.zeros(5)}, "", "not a stack"),
        ({"data_white": np.ones((2, 3, 4))}, "", "3 x 4"),
        ({"theta": HALF_TURN[:90]}, "", "90 angles"),
        ({"theta": HALF_TURN * np.nan}, "", "angle nan"),
        ({}, "--center 100", "off the detector"),
        ({}, "--voxel 1", "--pixel"),
        ({}, "--memory 1M", "--memory"),
        ({}, "--window 10 --hop 11", "--hop"),
    ],
)
def test_a_bad_scan_is_refused(datasets, options, naming):
    write_scan("in.h5", HALF_TURN, **datasets)
    refused(f"ct in.h5 {options}", naming=naming)


def test_a_cut_file_and_missing_parts_are_refused():
    whole = Path(write_scan("in.h5", HALF_TURN)).read_bytes()
    for length in (5, 60, len(whole) // 2):
        Path("in.h5").write_bytes(whole[:length])
        refused("ct in.h5", naming="cut off")

    layout = h5py.VirtualLayout((180, 2, COLUMNS), "u2")
    layout[:] = h5py.VirtualSource("gone.h5", "frames", layout.shape)
    with h5py.File(write_scan("in.h5", HALF_TURN, data=None), "a") as file:
        file.create_virtual_dataset("exchange/data", layout)
    refused("ct in.h5", naming="gone.h5")

    with h5py.File(write_scan("in.h5", HALF_TURN, data=None), "a") as file:
        file.create_dataset(
            "exchange/data", layout.shape, "u2", compression=399, allow_unknown_filter=True
        )
    refused("ct in.h5", naming="filter 399")


def test_the_simulated_scan_reconstructs_to_its_truth(backend):
    sinoflow("simulate ct in.h5 --columns 128 --rows 8 --views 200 --center 60.2 --noiseless")
    sinoflow(f"ct in.h5 --center 60.2 --out out --backend {backend}")
    ours, truth = (
        gaussian_filter(tifffile.imread(name), (0, 1.5, 1.5))
        for name in ("out/volume.tif", "in.h5.truth.tif")
    )
    assert np.linalg.norm(ours - truth) / np.linalg.norm(truth) < 0.03


def test_frames_that_were_never_filled_are_left_out(backend):
    degrees = np.arange(210.0)
    counts = 1000 * np.exp(-attenuation(degrees))
    counts[180:], counts[5:180:20] = 0, np.nan
    flats = np.full((4, 2, COLUMNS), 1000.0)
    flats[1], flats[2, :, 40] = 0, np.nan
    write_scan("in.h5", degrees, data=counts, data_white=flats, data_dark=None)
    check_discs(reconstruct(f"--backend {backend}"))
    assert (summary()["counts"]["views_lost"], summary()["counts"]["pixels_clamped"]) == (39, 0)
    assert len(summary()["warnings"]) == 2


@pytest.mark.parametrize(
    ("datasets", "naming"),
    [
        ({"data_white": np.zeros((2, 2, COLUMNS))}, "data_white holds nothing"),
        ({"data": np.zeros((180, 2, COLUMNS))}, "data holds nothing"),
        ({"data": attenuation(HALF_TURN)}, "--values attenuation"),
    ],
)
def test_a_scan_that_cannot_be_corrected_gives_no_volume(datasets, naming):
    write_scan("in.h5", HALF_TURN, **datasets)
    assert naming in sinoflow("ct in.h5 --out out", status=2).stderr.splitlines()[-1]
    assert not Path("out/volume.tif").exists()


def test_a_short_arc_and_an_axis_near_the_edge_are_warned_of():
    write_scan("in.h5", HALF_TURN[:120])
    warnings = sinoflow("ct in.h5 --center 10 --out out").stderr
    assert "short of a half turn" in warnings
    assert "near the detector's edge" in warnings
