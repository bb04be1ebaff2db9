"""Defects in scans, and what must not be taken for them."""

import io
from pathlib import Path

import numpy as np
import pytest
import tifffile
from parts import MIDDLE, MU, SIZE, SLICES, VIEWS, project, scatter_balls, write_counts
from PIL import Image
from running import detections, launch, refused, sinoflow, summary

HALF_TURN = np.arange(VIEWS) * 180 / VIEWS
DIAMETERS = [3, 3, 3, 4, 5, 6, 7, 8, 10, 12]
QUARTER_NOISE_PHOTONS = {"cylinder": 590, "ellipsoid": 560, "box": 470}


def inspect(integrals, photons, options, degrees=HALF_TURN, kinds="void,inclusion"):
    write_counts(integrals, degrees, photons, np.random.default_rng(5))
    sinoflow(f"ct in.h5 --center {MIDDLE} --out out --overwrite --detect {kinds} {options}")
    assert summary()["device"]["peak_bytes"] <= summary()["settings"]["planned_bytes"]
    return detections()


def pair_up(found, balls):
    assert len(found) == len(balls), [(each["type"], each["voxel"]) for each in found]
    places = np.array([each["voxel"] for each in found])
    for place, diameter in balls:
        (index,) = np.flatnonzero(np.linalg.norm(places - place, axis=1) < 2)
        assert found[index]["size_voxels"] == pytest.approx(diameter, abs=1, rel=0.2)
        yield found[index]


@pytest.mark.parametrize(
    ("shape", "more_photons"),
    [("cylinder", 1), ("ellipsoid", 1), ("box", 1), ("ellipsoid", 30), ("box", 0)],
)
def test_ten_voids_are_found_and_a_sound_part_has_none(backend, shape, more_photons):
    photons = more_photons * QUARTER_NOISE_PHOTONS[shape]
    body = project(shape, [], HALF_TURN)
    assert inspect(body, photons, f"--backend {backend}") == []
    if more_photons == 1:
        middle = tifffile.imread("out/volume.tif")[16:32, 30:66, 30:66]
        assert middle.std() / middle.mean() == pytest.approx(0.25, rel=0.05)
    balls = scatter_balls(shape, DIAMETERS, np.random.default_rng(len(shape) + more_photons))
    found = inspect(body + project(None, balls, HALF_TURN), photons, f"--backend {backend}")
    for void in pair_up(found, balls):
        assert (void["type"], void["size_mm"], void["position_mm"]) == ("void", None, None)
        assert void["contrast"] == pytest.approx(-1, abs=0.35)


@pytest.mark.parametrize("slices", [1, 2, 40])
def test_records_give_the_kind_and_millimetres(backend, slices):
    middle = (slices - 1) / 2
    void, grain = (np.array([middle, 38, 36]), 28), (np.array([middle, 62, 66]), 6)
    scan = project("cylinder", [void], HALF_TURN, slices)
    scan += project(None, [grain], HALF_TURN, slices, contrast=4)
    found = inspect(scan, 5000, f"--pixel 0.1 --backend {backend}")
    hole, dense = pair_up(found, [void, grain])
    assert (hole["type"], dense["type"]) == ("void", "inclusion")
    assert (dense["contrast"], dense["material"]) == pytest.approx((4, 10 * MU), rel=0.15)
    assert dense["position_mm"] == pytest.approx([1.85, -1.45, 0], abs=0.05)
    assert hole["size_mm"] == pytest.approx(2.8, rel=0.05)
    assert (hole["first_view"], hole["views"], hole["state"]) == (0, VIEWS, "new")
    assert np.asarray(Image.open(f"out/{hole['id']}.png")).std() > 30
    assert summary()["counts"]["detections"] == 2
    assert len(inspect(scan, 5000, f"--backend {backend}", kinds="void")) == 1


@pytest.mark.parametrize("photons", [2000, None])
def test_rings_dents_and_bores_are_not_defects(backend, photons):
    dents = [(np.array([24, MIDDLE, MIDDLE + 37]), 12), (np.array([12, MIDDLE - 38, MIDDLE]), 7)]
    scan = project("cylinder", dents, HALF_TURN)
    scan += project(None, [(np.array([0, 60, 30]), 8)], HALF_TURN, 1)
    rng = np.random.default_rng(2)
    gains = rng.normal(0, 0.002, (SLICES, SIZE))
    gains[np.arange(0, SLICES, 2), rng.integers(20, 76, SLICES // 2)] = 0.04
    gains[7, 47], gains[21, 50], gains[:, 62] = 0.04, -0.04, -0.03
    assert inspect(scan + gains, photons, f"--backend {backend}") == []


def ringed_cylinder(balls, degrees, gain_error):
    gains = np.random.default_rng(3).normal(0, gain_error, (SLICES, SIZE))
    return project("cylinder", balls, degrees) + gains


@pytest.mark.parametrize(("degrees", "options"), [(HALF_TURN, "--rings"), (2 * HALF_TURN, "")])
def test_rings_at_the_axis_are_not_defects(backend, degrees, options):
    scan = ringed_cylinder([], degrees, 0.02)
    assert inspect(scan, 20000, f"--backend {backend} {options}", degrees) == []


@pytest.mark.parametrize("degrees", [HALF_TURN, 2 * HALF_TURN])
def test_a_void_on_the_axis_stands_out_from_the_rings_there(backend, degrees):
    ball = (np.array([30, MIDDLE, MIDDLE]), 5)
    found = inspect(ringed_cylinder([ball], degrees, 0.005), 20000, f"--backend {backend}", degrees)
    assert [void["type"] for void in pair_up(found, [ball])] == ["void"]


@pytest.mark.parametrize("slices", [16, SLICES])
def test_the_smallest_voids_are_found_on_the_axis_in_noise(backend, slices):
    balls = [(np.array([at, MIDDLE, MIDDLE]), 3) for at in range(7, slices - 6, 16)]
    scan = project("cylinder", balls, HALF_TURN, slices)
    found = inspect(scan, QUARTER_NOISE_PHOTONS["cylinder"], f"--backend {backend}")
    assert {void["type"] for void in pair_up(found, balls)} == {"void"}


def stream_with(ball, present, half_turns=6, slices=16):
    degrees = np.arange(half_turns * VIEWS) * 180 / VIEWS
    steady = (np.array([7, 60, 40]), 6)
    scan = project("cylinder", [steady], degrees, slices)
    scan[present] += project(None, [ball], degrees[present], slices)
    return scan, degrees


@pytest.mark.parametrize(("photons", "diameter"), [(1500, 7), (None, 9)])
def test_a_void_that_opens_is_one_change_and_one_void(backend, subscriber, photons, diameter):
    ball = (np.array([8, 35, 58]), diameter)
    scan, degrees = stream_with(ball, slice(340, None), 5)
    options = f"--window {VIEWS} --hop 30 --backend {backend} --publish {subscriber.endpoint}"
    found = inspect(scan, photons, options, degrees, "void,inclusion,change")
    assert sorted(each["type"] for each in found) == ["change", "void", "void"]
    (change,) = pair_up([each for each in found if each["type"] == "change"], [ball])
    assert change["contrast"] == pytest.approx(-1, abs=0.25)

    start, *messages, end = subscriber.until_end()
    assert [(each[1]["event"], each[1]["seq"]) for each in (start, end)] == [
        ("start", 1),
        ("end", 2),
    ]
    assert {topic for topic, _, _ in messages} == {"preview", "detection"}
    assert {body["source"] for _, body, _ in messages} == {start[1]["source"]}
    records = [(body, files) for topic, body, files in messages if topic == "detection"]
    assert [body["seq"] for body, _ in records] == list(range(1, len(records) + 1))
    assert {body["id"] for body, _ in records} == {each["id"] for each in found}
    assert min(b["first_view"] + VIEWS for b, _ in records if b["id"] == change["id"]) > 340
    assert max(body["revision"] for body, _ in records) == summary()["counts"]["windows"]
    assert Image.open(io.BytesIO(records[0][1][0])).format == "PNG"
    preview = next(body for topic, body, _ in messages if topic == "preview")
    assert (len(preview["slices"]), preview["center"]) == (3, MIDDLE)


def test_a_void_that_closes_is_retracted(subscriber):
    scan, degrees = stream_with((np.array([8, 35, 58]), 5), slice(VIEWS), 3)
    options = f"--window {VIEWS} --hop 75 --publish {subscriber.endpoint}"
    (steady,) = inspect(scan, 2000, options, degrees, "void")
    records = [body for topic, body, _ in subscriber.until_end() if topic == "detection"]
    gone = [body for body in records if body["id"] != steady["id"]]
    assert (gone[0]["state"], gone[-1]["state"]) == ("new", "retracted")
    assert len({body["id"] for body in gone}) == 1
    assert not Path(f"out/{gone[0]['id']}.png").exists()


@pytest.mark.parametrize("photons", [470, None])
def test_a_steady_part_shows_no_change(backend, photons):
    degrees = np.arange(500) * 1.23
    options = f"--window 147 --hop 49 --center {MIDDLE + 0.2} --backend {backend}"
    assert inspect(project("box", [], degrees, 12), photons, options, degrees, "change") == []


@pytest.mark.parametrize(
    ("kinds", "window", "warnings"),
    [("change", VIEWS, 1), ("void,change", 76, 1), ("change", 75, 0), ("void", VIEWS, 0)],
)
def test_a_scan_too_short_to_show_a_change_says_so(kinds, window, warnings):
    degrees = 2 * HALF_TURN
    inspect(project("box", [], degrees, 1), None, f"--window {window}", degrees, kinds)
    assert sum("nothing to compare" in each for each in summary()["warnings"]) == warnings


@pytest.mark.launch
def test_slabs_pass_through_untouched():
    inspect(project("box", [], HALF_TURN, 4), 1000, "")
    graph = f"sinoctsrc input=in.h5 ! sinocorrect ! sinowindow center={MIDDLE} ! sinoreconstruct"
    launch(f"{graph} ! sinofilesink out=plain")
    assert np.array_equal(tifffile.imread("plain/volume.tif"), tifffile.imread("out/volume.tif"))
    launch(f"{graph} ! sinodetect detect=void ! sinozmqsink publish=ipc://socket")


@pytest.mark.parametrize("kinds", ["crack", "void,crack", ","])
def test_an_unknown_kind_is_refused(kinds):
    write_counts(project("box", [], HALF_TURN, 1), HALF_TURN, None, None)
    refused(f"ct in.h5 --out out --detect {kinds}", naming="void, inclusion or change")
