"""Simulated scans, against rays traced here from the conventions alone."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from running import refused, sinoflow
from scipy.ndimage import center_of_mass, label
from scipy.spatial.transform import Rotation

ROWS, COLUMNS = 12, 48
CLEAN = "--noiseless --photons 50000"


class Scan:
    def __init__(self, options, size=f"--rows {ROWS} --columns {COLUMNS}"):
        sinoflow(f"simulate ct in.h5 --overwrite {size} {options}")
        self.truth = json.loads(Path("in.h5.truth.json").read_text())
        self.volume = tifffile.imread("in.h5.truth.tif")
        with h5py.File("in.h5") as file:
            self.counts, self.flats, self.darks, self.degrees = (
                file["exchange"][name][:].astype(float)
                for name in ("data", "data_white", "data_dark", "theta")
            )

    def attenuation(self):
        dark = self.darks.mean(axis=0)
        return -np.log((self.counts - dark) / (self.flats.mean(axis=0) - dark))


def rays(degrees, options):
    """Each pixel's place and its ray's direction, from the options of `sinoflow ct`."""
    given = dict(zip(options[::2], options[1::2], strict=True))
    pixel, tilt, pitch, near, far = (
        float(given.get(f"--{name}", usual))
        for name, usual in [
            ("pixel", 1),
            ("tilt", 0),
            ("pitch", 0),
            ("source-axis", 0),
            ("source-detector", 0),
        ]
    )
    down, across = np.indices((ROWS, COLUMNS))
    flat = across - float(given["--center"]) + 1j * (down - float(given["--center-row"]))
    flat = pixel * flat * np.exp(1j * np.radians(tilt))
    places = np.stack([flat.real, np.full(flat.shape, far - near), flat.imag], axis=-1)
    directions = places - [0, -near, 0] if far else np.broadcast_to([0, 1, 0], places.shape)
    rise = pitch * ROWS * pixel * near / far if far else 0
    for angle in degrees:
        turn = Rotation.from_euler("z", angle, degrees=True).as_matrix()
        z = rise * (angle - (degrees.min() + degrees.max()) / 2) / 360
        yield places @ turn.T + [0, 0, z], directions @ turn.T


def to_ball(part):
    turn = Rotation.from_euler("z", part["turn_deg"], degrees=True).as_matrix()
    return turn / part["half_axes"]


def trace(parts, places, directions):
    total = 0
    directions = directions / np.linalg.norm(directions, axis=-1, keepdims=True)
    for part in parts:
        p, d = (places - part["middle"]) @ to_ball(part), directions @ to_ball(part)
        a, b, c = (d * d).sum(-1), 2 * (p * d).sum(-1), (p * p).sum(-1) - 1
        total += part["density"] * np.sqrt(np.maximum(b * b - 4 * a * c, 0)) / a
    return total


def check_traced(scan, all_rays):
    wanted = np.array([trace(scan.truth["ellipsoids"], *view) for view in all_rays])
    assert wanted.max() > 1
    assert np.abs(scan.attenuation() - wanted).max() < 2e-4


@pytest.mark.parametrize(
    ("options", "echoed"),
    [
        ("--center 20.3 --angle-start 10 --angle-step -17", "--center 20.3"),
        ("--pixel 0.01 --tilt 3 --center-row 2 --shuffle", "--tilt 3 --center-row 2"),
        ("--source-axis 30 --source-detector 45 --pixel 0.5 --arc 215", "--source-detector 45"),
        ("--geometry cone --center 4 --center-row -9 --tilt -2 --voids 2 --defect-size 3", "cone"),
        ("--geometry helical --shuffle --lost 0.2 --fill 1.5", "--pitch 1"),
        ("--pitch -0.5 --source-axis 20 --arc -700", "--pitch -0.5"),
    ],
)
def test_views_are_the_line_integrals_of_the_stated_geometry(options, echoed):
    scan = Scan(f"--views 20 {CLEAN} {options}")
    assert echoed in " ".join(scan.truth["options"])
    check_traced(scan, rays(scan.degrees, scan.truth["options"]))


def test_vectors_may_describe_any_path():
    rng = np.random.default_rng(1)
    level = np.array([[0, -40, 0], [1, 30, 0], [0.4, 0, 0], [0, 0, 0.4]])
    poses = np.array(
        [
            Rotation.from_euler("xyz", [*rng.normal(0, 0.2, 2), angle], degrees=True).apply(level)
            for angle in range(0, 360, 30)
        ]
    )
    np.savetxt("poses.txt", poses.reshape(-1, 12), newline="\r\n")
    scan = Scan(f"--vectors poses.txt {CLEAN}")
    assert scan.truth["options"][2:] == ["--vectors", "poses.txt"]
    down, across = np.indices((ROWS, COLUMNS))[..., None]
    places = [m + (across - 23.5) * u + (down - 5.5) * v for _, m, u, v in poses]
    check_traced(scan, [(p, p - pose[0]) for p, pose in zip(places, poses, strict=True)])


@pytest.mark.parametrize(
    ("options", "voxel", "slices", "middle_z"),
    [
        ("", 1, ROWS, 0),
        ("--source-axis 30 --source-detector 90 --pixel 0.6 --center-row 1.5", 0.2, ROWS, 0.8),
        ("--pitch 0.5 --views 9 --angle-step 135", 0.1, 18, 0),
    ],
)
def test_the_true_volume_is_on_the_default_grid(options, voxel, slices, middle_z):
    scan = Scan(options)
    fine = (np.arange(2 * COLUMNS) - COLUMNS + 0.5) * voxel / 2
    heights = middle_z + (np.arange(slices) - (slices - 1) / 2) * voxel
    z, y, x = np.meshgrid(heights, -fine, fine, indexing="ij")
    points = np.stack([x, y, z], axis=-1)
    wanted = sum(
        part["density"] * (np.linalg.norm((points - part["middle"]) @ to_ball(part), axis=-1) < 1)
        for part in scan.truth["ellipsoids"]
    )
    wanted = wanted.reshape(slices, COLUMNS, 2, COLUMNS, 2).mean(axis=(2, 4))
    assert scan.volume == pytest.approx(wanted, abs=1e-6)
    assert np.abs(wanted - wanted[::-1]).max() > 0.1 * wanted.max()


def test_views_may_be_listed_lost_and_shuffled():
    degrees = Scan("--views 200 --arc 200 --lost 0.05 --shuffle").degrees.round(9)
    assert len(set(degrees)) == len(degrees) == 190
    assert set(degrees) < set(range(200))
    assert 60 < (np.diff(degrees) < 0).sum() < 130
    Path("angles.txt").write_text("5\n-3.5\n400\n")
    assert Scan("--angles angles.txt").degrees == pytest.approx([5, -3.5, 400])


@pytest.mark.parametrize("photons", [20, 5000])
def test_noise_is_that_of_photons(photons):
    scan = Scan(f"--views 400 --angle-step 0 --photons {photons}")
    light = scan.counts - scan.darks[0]
    assert (light.var(axis=0) / light.mean(axis=0)).mean() == pytest.approx(1, abs=0.03)
    assert (scan.flats - scan.darks).mean() == pytest.approx(photons, rel=0.02)


def test_faults_are_as_many_and_as_large_as_asked():
    plain = Scan(f"--views 5 {CLEAN}")
    rings = Scan(f"--views 5 {CLEAN} --rings 0.02").attenuation() - plain.attenuation()
    assert rings.std() == pytest.approx(0.02, rel=0.1)
    assert rings.std(axis=0).max() < 1e-4
    zingers = Scan(f"--views 5 {CLEAN} --zingers 7").counts == 65535
    assert zingers.sum(axis=(1, 2)).tolist() == [7] * 5
    assert not zingers.all(axis=0).any()
    dead = Scan(f"--views 5 {CLEAN} --dead-pixels 9")
    unlit = (dead.counts == dead.darks[0]).all(axis=0) & (dead.flats[0] == dead.darks[0])
    assert np.argwhere(unlit).tolist() == dead.truth["dead_pixels"]
    assert unlit.sum() == 9


def test_defects_lie_where_the_truth_says():
    size = "--geometry cone --rows 64 --columns 128 --views 2"
    solid, scan = Scan("--voids 0", size), Scan("--voids 10 --inclusions 3", size)
    assert solid.truth["defects"] == []
    contrast = (scan.volume - solid.volume) / solid.volume.max()
    labels, count = label(contrast)
    assert count == len(scan.truth["defects"]) == 13
    for defect in scan.truth["defects"]:
        ball = contrast * (labels == labels[tuple(np.round(defect["voxel"]).astype(int))])
        sign = -1 if defect["type"] == "void" else 1
        assert center_of_mass(ball) == pytest.approx(defect["voxel"], abs=0.2)
        assert np.cbrt(sign * ball.sum() * 6 / np.pi) == pytest.approx(
            defect["diameter_voxels"], rel=0.05
        )
    sizes = [each["diameter_voxels"] for each in scan.truth["defects"] if each["type"] == "void"]
    assert sorted(sizes) == pytest.approx(range(3, 13))


@pytest.mark.parametrize("over", [1, 4])
def test_a_void_appears_or_grows(over):
    options = f"--views 12 {CLEAN} --defect-size 8"
    solid = Scan(f"{options} --voids 0")
    scan = Scan(f"{options} --change-at 5 --change-over {over}")
    missing = (solid.attenuation() - scan.attenuation()).sum(axis=(1, 2)) / solid.volume.max()
    diameters = 8 * np.clip((np.arange(12) - 4) / over, 0, 1)
    assert missing == pytest.approx(np.pi / 6 * diameters**3, rel=0.05, abs=1.5)
    assert [(each["type"], each["first_view"]) for each in scan.truth["defects"]] == [("change", 5)]


@pytest.mark.parametrize(
    ("options", "naming"),
    [
        ("--center 384", "off the detector"),
        ("--geometry cone --pitch 1", "--pitch"),
        ("--geometry parallel --source-axis 9", "--source-axis"),
        ("--source-axis 9 --source-detector 8", "less than"),
        ("--arc 90 --angle-step 1", "--arc"),
        ("--vectors five.txt", "five.txt:1"),
        ("--vectors five.txt --shuffle", "--shuffle"),
        ("--vectors zeros.txt", "view 0"),
        ("--angles absent.txt", "absent.txt"),
        ("--columns 32 --voids 20", "no room"),
        ("--change-at 600", "--change-at"),
        ("--rows 1 --zingers 385", "--zingers"),
        ("--geometry cone --fill 9", "--fill"),
    ],
)
def test_a_scan_that_cannot_be_made_is_refused(options, naming):
    Path("five.txt").write_text("1 2 3 4 5\n")
    Path("zeros.txt").write_text("0 " * 12)
    refused(f"simulate ct in.h5 {options}", naming=naming)
