"""CT scans in files, as instruments write them."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from ct_files import (
    DARK,
    DEGREES,
    FLAT,
    RECONSTRUCT,
    ROWS,
    counted,
    level,
    reconstruct,
    views,
    write_files,
    write_nexus,
    write_nikon,
)
from recordings import CENTER, COLUMNS, write_scan
from running import info, refused, sinoflow, summary

CONE = "--source-axis 100 --source-detector 200 --pixel 0.2"


def picked(found, *keys):
    return [found[key] for key in keys]


def test_real_files_are_understood(data):
    found = info(data / "ct/k11_diad/k11-18014.nxs")
    assert picked(found, "views", "flats", "darks", "rows", "columns") == [3001, 100, 100, 22, 26]
    assert found["angle_span_deg"] == pytest.approx(180, abs=0.03)
    sinoflow("ct --out out --backend cpu", data / "ct/k11_diad")
    assert counted() == (3001, 0)
    assert summary()["input"]["keys_from"] == "/entry/instrument/imaging/image_key"
    assert info(data / "ct/tooth.h5")["pixel_mm"] is None
    found = info(data / "ct/settings.xtekct")
    assert picked(found, "views", "rows", "pixel_mm", "geometry") == [3142, 2000, 0.2, "cone"]
    assert found["source_detector_mm"] == 1127.464
    refused("ct", data / "ct/settings.xtekct", naming="no views")


def test_dxchange_sizes_are_taken_with_their_units():
    with h5py.File(write_scan("in.h5", DEGREES), "a") as file:
        group = file.create_group("measurement/instrument")
        group["detector/pixel_size"], group["monochromator/energy"] = [6.5], 25000
        group["detection_system/objective/magnification"] = 5
    assert picked(info("in.h5"), "pixel_mm", "energy_kev") == [None, None]
    with h5py.File("in.h5", "a") as file:
        file["measurement/instrument/detector/pixel_size"].attrs["units"] = "µm"
        file["measurement/instrument/monochromator/energy"].attrs["units"] = np.bytes_("eV")
    assert picked(info("in.h5"), "pixel_mm", "energy_kev") == pytest.approx([0.0013, 25])
    assert info("in.h5", "--pixel 2")["pixel_mm"] == 2


def test_nexus_flats_apply_where_they_lie_and_invalid_frames_are_skipped():
    early, late = DEGREES[:40], DEGREES[40:]
    write_nexus(
        [
            (0, views(early[:9]), early[:9]),
            (1, level(FLAT), 0),
            (0, views(early[9:]), early[9:]),
            (3, level(7), 77),
            (1, level(FLAT // 2), 0),
            (0, views(late, FLAT // 2), late),
            (2, level(DARK), 0),
        ]
    )
    reconstruct("in.nxs")
    assert counted() == (90, 0)
    assert summary()["input"]["frames_from"] == "/entry0000/instrument/detector/data"


def test_nexus_datasets_may_be_named():
    write_nexus([(1, level(FLAT), 0), (0, views(DEGREES[:50]), DEGREES[:50])])
    with h5py.File("in.nxs", "a") as file:
        file["b/pictures"] = np.concatenate([level(FLAT), views(dark=0)])
        file["b/sorts"], file["b/stage"] = [1, 1] + [0] * 90, np.radians(DEGREES)
        file["b/stage"].attrs["units"] = "rad"
    assert info("in.nxs")["views"] == 50
    refused("ct in.nxs --data-path /b/pictures --key-path /b/sorts", naming="--angle-path")
    refused("ct in.nxs --data-path /b/nothing", naming="no frames in /b/nothing")
    reconstruct("in.nxs --data-path /b/pictures --key-path /b/sorts --angle-path /b/stage")
    with h5py.File("in.nxs", "a") as file:
        del file["entry0000/instrument/detector/data"]
        file["entry0000/instrument/detector/data"] = h5py.ExternalLink("gone.h5", "/data")
    refused("ct in.nxs", naming="gone.h5")


@pytest.mark.parametrize(
    ("dtype", "how"),
    [
        (">u2", {"bigtiff": True, "rowsperstrip": 1}),
        (">u2", {"imagej": True, "truncate": True}),
        ("<f4", {"imagej": True}),
        ("<u2", {"truncate": True}),
        ("<u2", {"tile": (16, 32), "compression": "zlib", "predictor": True}),
        (">f4", {}),
        (">i4", {}),
        ("<u4", {}),
        ("u1", {}),
    ],
)
def test_tiff_stacks(dtype, how):
    flat = 255 if dtype == "u1" else FLAT
    tifffile.imwrite("in.tif", views(flat=flat, dark=0).astype(dtype), **how)
    reconstruct(f"in.tif --angle-step 2 --flat {flat}")
    assert counted() == (90, 0)


def test_a_cut_or_coloured_tiff():
    tifffile.imwrite("in.tif", views(np.arange(100) * 2.0, dark=0), imagej=True)
    Path("in.tif").write_bytes(Path("in.tif").read_bytes()[: 96 * 4 * COLUMNS])
    reconstruct(f"in.tif --angle-step 2 --flat {FLAT}")
    assert "cut off after 95" in summary()["warnings"][0]
    tifffile.imwrite("in.tif", np.zeros((8, 8, 3), "u1"))
    refused("ct in.tif", naming="colour")


@pytest.mark.parametrize(
    ("view", "flat", "dark"),
    [
        ("white_oak_20keV_{}.tif", "white_oak_flat_{}.tif", "white_oak_dark_{}.TIFF"),
        ("projections/a{}_b1.tif", "Flats/a{}.tif", "dark_before/a{}.tif"),
        ("scan_{:06}.tif", "io{:06}.tif", "di{:06}.tif"),
    ],
)
def test_a_folder_with_gaps_keeps_its_angles(view, flat, dark):
    kept = [i for i in range(90) if i not in (7, 30, 61)]
    write_files(f"scan/{view}", views()[kept], [i + 1 for i in kept])
    write_files(f"scan/{flat}", level(FLAT))
    write_files(f"scan/{dark}", level(DARK))
    Path("scan/notes.txt").write_text("mounted in wax")
    Path("scan/._0.tif").write_text("a resource fork")
    Path("scan", view.format(50)).write_bytes(b"II*\0")
    refused("ct scan", naming="--angles or --angle-step")
    reconstruct("scan --angle-step 2")
    assert counted() == (86, 4)
    assert picked(summary()["input"], "flats", "darks") == [2, 2]
    assert "3 files are missing, from number 8" in summary()["warnings"][0]


def test_flats_that_share_the_views_counter_are_no_gap():
    write_files("scan/flat_{}.tif", [*level(FLAT), *level(FLAT // 2)], [0, 1, 42, 43])
    write_files("scan/tomo_{}.tif", views(DEGREES[:40], dark=0), range(2, 42))
    write_files("scan/tomo_{}.tif", views(DEGREES[40:], FLAT // 2, 0), range(44, 94))
    reconstruct("scan --angle-step 2")
    assert counted() == (90, 0)


def test_flats_and_darks_come_from_any_format_and_are_checked():
    tifffile.imwrite("in.tif", views(dark=9000))
    refused("ct in.tif --angle-step 2 --plan", naming="--flat")
    write_files("open/{}.tif", level(FLAT).astype("f4"))
    tifffile.imwrite("shut.tif", level(9000, 3), photometric="rgb", planarconfig="separate")
    write_nexus([(2, level(9000), 0), (1, level(FLAT), 0)])
    reconstruct("in.tif --angle-step 2 --flat open --dark shut.tif")
    assert summary()["input"]["darks"] == 3
    reconstruct("in.tif --angle-step 2 --flat in.nxs --dark in.nxs")
    lit = sinoflow("ct in.tif --angle-step 2 --flat open --dark open --out lit", status=2)
    assert "darks are about as bright" in lit.stderr
    tifffile.imwrite("small.tif", np.ones((5, 6), "u2"))
    refused("info in.tif --flat small.tif", naming="5 x 6")


@pytest.mark.parametrize(
    ("name", "heading", "line"),
    [
        (None, "", ""),
        (
            "part_ctdata.txt",
            "Projections\tExposure\n90\t500\nProjection\tAngle(deg)\n",
            "{}\t{}\t1",
        ),
        ("part.ang", "Proj\tAngle(deg)\n", "{}:\t-{}"),
    ],
)
def test_a_nikon_scan_turns_the_other_way(name, heading, line):
    degrees = 30 + 4.0 * np.arange(90) + (40 if name else 0)
    write_nikon(ObjectOffsetX=(CENTER - 49.5) * 0.1)
    write_files("scan/part_{:04}.tif", views(-degrees, dark=0)[1:], range(2, 91))
    write_files("scan/slice_{:04}.tif", np.ones((99, 3, 3), "u1"))
    if name:
        lines = (line.format(i + 1, angle) for i, angle in enumerate(degrees))
        Path("scan", name).write_text(heading + "\n".join(lines))
    assert info("scan")["center"] == pytest.approx(CENTER)
    reconstruct("scan/part.xtekct --geometry parallel", unit=5)
    assert counted() == (89, 1)


def test_an_old_nikon_header_gives_the_axis_on_the_detector():
    write_nikon(CentreOfRotationTop="0,9", CentreOfRotationBottom=1.1, DetectorPixelsY=100)
    assert picked(info("scan"), "center", "tilt_deg") == pytest.approx([54.5, 0.573], abs=1e-3)
    write_nikon(SrcToObject="near")
    refused("info scan", naming='SrcToObject is "near"')


def helix(degrees, rise_mm):
    """ASTRA's cone_vec, with the axis two columns left of the middle."""
    sin, cos, z = np.sin(np.radians(degrees)), np.cos(np.radians(degrees)), rise_mm * degrees / 360
    across, down = np.stack([0.2 * cos, 0.2 * sin, 0 * z], 1), np.outer(z * 0 + 1, [0, 0, 0.2])
    middle = np.stack([-50 * sin, 50 * cos, z], 1) + 2 * across
    return np.hstack([np.stack([150 * sin, -150 * cos, z], 1), middle, across, down])


def test_vectors_give_the_whole_geometry():
    write_scan("in.h5", DEGREES, theta=None)
    np.savetxt("v.txt", helix(DEGREES * 6, 0.15), header="sx sy sz")
    found = info("in.h5", "--vectors v.txt")
    assert picked(found, "geometry", "irregular") == ["helical", False]
    assert picked(
        found, "source_axis_mm", "source_detector_mm", "center", "pitch", "angle_span_deg"
    ) == pytest.approx([150, 200, 47.5, 0.5, 1068])
    refused("info in.h5 --vectors v.txt --pixel 1", naming="--pixel does not go with --vectors")
    np.savetxt("v.txt", helix(DEGREES[1:], 0))
    refused("info in.h5 --vectors v.txt", naming="89 views")
    np.savetxt("v.txt", helix(DEGREES, 0)[:, :9])
    refused("info in.h5 --vectors v.txt", naming="v.txt:1: each line must have 12")
    Path("v.txt").write_text("n/a" + " 1" * 11)
    refused("info in.h5 --vectors v.txt", naming='v.txt:1: "n/a"')
    np.savetxt("v.txt", np.zeros((90, 12)))
    refused("info in.h5 --vectors v.txt", naming="view 0")


@pytest.mark.parametrize(
    ("options", "naming"),
    [
        ("--source-axis 100", "--source-detector and --pixel"),
        ("--pitch 1", "helical scan needs --source-axis"),
        (f"{CONE} --geometry helical", "--pitch"),
        (f"{CONE} --geometry cone --pitch 1", "--pitch does not go"),
        (f"{CONE} --geometry parallel", "--source-axis does not go"),
        ("--source-axis 100 --source-detector 50 --pixel 1", "less than"),
        ("--follow", "not a folder"),
    ],
)
def test_a_geometry_that_cannot_be_is_refused(options, naming):
    refused(f"ct {write_scan('in.h5', DEGREES)} {options}", naming=naming)


def test_spans_are_judged_by_the_geometry():
    write_scan("in.h5", DEGREES)
    assert not sinoflow("info in.h5").stderr
    assert "the fan's" in sinoflow(f"info in.h5 {CONE} --pixel 1").stderr
    write_scan("in.h5", np.arange(12) * 30.0)
    assert not sinoflow(f"info in.h5 {CONE}").stderr
    write_scan("in.h5", DEGREES * 6 % 360)
    assert info("in.h5", f"{CONE} --pitch 1")["angle_span_deg"] == 1068


def test_radians_far_from_zero():
    radians = np.linspace(292, 295.1, 90)
    write_scan("in.h5", np.degrees(radians), theta=radians)
    assert "radians" in sinoflow("info in.h5").stderr
    with h5py.File("in.h5", "a") as file:
        file["exchange/theta"].attrs["units"] = "rad"
    reconstruct("in.h5")
    assert summary()["input"]["angle_span_deg"] == pytest.approx(177.6, abs=0.1)


def test_golden_angles_round_a_full_circle_match_sorted_ones():
    degrees, images = np.arange(144) * 137.5078, []
    for order in np.arange(144), np.argsort(degrees % 360):
        tifffile.imwrite("in.tif", views(degrees[order], dark=0))
        np.savetxt("angles.txt", degrees[order])
        images.append(reconstruct(f"in.tif --angles angles.txt --flat {FLAT}"))
    assert images[0] == pytest.approx(images[1], abs=1e-5)


@pytest.mark.parametrize("line", ["{i};{comma}", '"{comma}"', "{i}, {point}", "{i}\t{point}"])
def test_angle_lists_from_spreadsheets(line):
    write_scan("in.h5", DEGREES)
    lines = [line.format(i=i, point=i * 2.5, comma=f"{i * 5 // 2},{i % 2 * 5}") for i in range(90)]
    Path("angles.csv").write_text("\n".join(["Scan 7", "", "view;angle", *lines]))
    assert info("in.h5", "--angles angles.csv")["angle_span_deg"] == 222.5


def test_bad_pixels_and_a_bad_compressed_frame_lose_only_themselves():
    counts = views(dark=0).astype("f4")
    counts[5, 0, :3] = 0, -4, np.nan
    with h5py.File(write_scan("in.h5", DEGREES, data=None, data_dark=None), "a") as file:
        frames = file.create_dataset(
            "exchange/data", data=counts, chunks=counts[:1].shape, compression="gzip"
        )
        frames.id.write_direct_chunk((40, 0, 0), frames.id.read_direct_chunk((40, 0, 0))[1][:-9])
    sinoflow(f"ct in.h5 --flat {FLAT} {RECONSTRUCT}")
    assert np.isfinite(tifffile.imread("out/volume.tif")).all()
    assert counted() == (89, 1)
    assert "damaged at frame 40" in summary()["warnings"][0]


@pytest.mark.parametrize("above_dark", [0, 20])
def test_frames_taken_with_the_beam_off_are_lost(above_dark):
    frames, flats = views(), level(FLAT, 3)
    off = [0, 1, 40, 41, 89]
    frames[off] = np.random.default_rng(1).poisson(DARK + above_dark, frames[off].shape)
    flats[0] = frames[0]
    write_nexus([(2, level(DARK), 0), (1, flats, 0), (0, frames, DEGREES)])
    reconstruct("in.nxs")
    assert counted() == (85, 5)
    assert sum("beam off" in warning for warning in summary()["warnings"]) == 4


def test_a_plate_that_overfills_the_detector_keeps_its_dark_views():
    lengths = np.minimum(1 / np.abs(np.sin(np.radians(DEGREES + 0.1))), 12)
    frames = level(0, 90) + (DARK + FLAT * np.exp(-0.8 * lengths)).astype("u2")[:, None, None]
    write_nexus([(2, level(DARK), 0), (1, level(FLAT), 0), (0, frames, DEGREES)])
    sinoflow(f"ct in.nxs {RECONSTRUCT}")
    assert counted() == (90, 0)


def test_the_beam_is_judged_by_the_whole_frame():
    frames = np.tile(views(), (1, 8, 1))
    frames[20:30, 2:-2] = frames[50] = DARK
    tifffile.imwrite("in.tif", frames)
    sinoflow(f"ct in.tif --angle-step 2 --flat {FLAT} --dark {DARK} --slices 2 {RECONSTRUCT}")
    assert counted() == (89, 1)


@pytest.mark.parametrize("dark", [9000, 9000.25])
def test_the_dark_may_be_a_number(dark):
    tifffile.imwrite("in.tif", views(dark=dark))
    reconstruct(f"in.tif --angle-step 2 --flat {FLAT} --dark {dark}")
    refused("info in.tif --dark=-1", naming="--dark must")


@pytest.mark.parametrize(("dtype", "scale"), [("u2", 1), ("u4", 1), ("f4", 1e-5)])
def test_counts_given_as_attenuation_are_questioned(dtype, scale):
    write_scan("in.h5", DEGREES, ROWS, data=(views() * scale).astype(dtype))
    warned = sinoflow(f"ct in.h5 --values attenuation {RECONSTRUCT}").stderr
    assert ("look like counts" in warned) == (scale == 1)


def test_a_folder_stands_for_its_one_master_file():
    Path("scan").mkdir()
    refused("ct scan", naming="no TIFF frames")
    write_scan("scan/a.h5", DEGREES)
    assert info("scan")["views"] == 90
    write_scan("scan/b.hdf5", DEGREES)
    refused("ct scan", naming="a.h5, b.hdf5")
    write_nexus(
        [(2, level(DARK), 0), (1, level(FLAT), 0), (0, views(), DEGREES)], path="scan/c.nxs"
    )
    reconstruct("scan")
