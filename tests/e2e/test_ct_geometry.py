"""Grey levels in every geometry, and with every way in which a scan is irregular."""

import numpy as np
import pytest
from phantoms import distance, reconstruct, simulate, true_volume, truth, worst_region
from recordings import write_scan
from running import refused, summary
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation

BEAMS = {
    "parallel": ("--rows 20 --views 200", 0.01),
    "fan": ("--geometry cone --rows 1 --views 300", 0.01),
    "cone": ("--geometry cone --rows 72 --views 300", 0.01),
    "pitch 0.5": ("--pitch 0.5 --rows 20 --views 1000 --arc 1800", 0.03),
    "pitch 1": ("--pitch 1 --rows 20 --views 600", 0.03),
}
CASES = {
    "plain": "",
    "short": "--arc 215",
    "offset": "--center 22.4",
    "raised": "--center-row {row}",
    "3001 views": "--views 3001",
    "shuffled": "--shuffle",
    "lost": "--lost 0.05",
    "backwards": "--arc=-{arc}",
    "tilted": "--tilt 2",
}


def scan_options(beam, case):
    words = BEAMS[beam][0].split()
    given = dict(zip(words[::2], words[1::2], strict=True))
    arc = given.get("--arc", {"parallel": 180, "pitch 1": 1080}.get(beam, 360))
    more = CASES[case].format(row=(int(given["--rows"]) - 1) / 2 + 30, arc=arc)
    if (beam, case) == ("parallel", "offset"):
        more += " --arc 360"
    given.pop(more.replace("=", " ").split(" ")[0], None)
    return " ".join(f"{key} {value}" for key, value in given.items()) + f" {more}"


def judged_slices(beam):
    grid = truth()["grid"]
    if beam == "cone":  # near the source's plane
        level = round(-grid["first_z"] / grid["voxel"])
        return slice(max(level - 5, 0), level + 6)
    return slice(3, -3) if grid["slices"] > 6 else slice(None)


def applies(beam, case):
    if case == "short":
        return not beam.startswith("pitch")
    return beam != "fan" or case not in ("raised", "tilted")


@pytest.mark.parametrize(("beam", "case"), [(b, c) for b in BEAMS for c in CASES if applies(b, c)])
def test_uniform_regions_have_their_values(backend, beam, case):
    options = simulate(f"--columns 96 --noiseless {scan_options(beam, case)}")
    volume = reconstruct(f"{options} --backend {backend}")
    error, regions = worst_region(volume, true_volume(), judged_slices(beam))
    print(f"{beam}, {case}: {regions} regions, within {error:.2%}")
    assert error < BEAMS[beam][1]
    assert summary()["device"]["peak_bytes"] <= summary()["settings"]["planned_bytes"]
    if backend == "cuda":
        if beam == "cone":
            symmetry = "mirror" if case in ("short", "3001 views") else "quarter turns"
            assert summary()["device"]["symmetry"] == symmetry
        assert distance(volume, reconstruct(f"{options} --backend cpu")) < 0.005


@pytest.mark.parametrize(
    ("views", "method", "symmetry"),
    [(61, "fbp", "mirror"), (61, "sart", "mirror"), (60, "sart", "quarter turns")],
)
def test_a_tall_volume_uses_its_symmetry(backend, views, method, symmetry):
    options = simulate(f"--geometry cone --columns 40 --rows 150 --views {views} --noiseless")
    options += f" --method {method} --iterations 1"
    volume = reconstruct(f"{options} --backend {backend}")
    assert summary()["device"]["symmetry"] == (symmetry if backend == "cuda" else None)
    assert summary()["device"]["peak_bytes"] <= summary()["settings"]["planned_bytes"]
    if backend == "cuda":
        assert distance(volume, reconstruct(f"{options} --backend cpu")) < 0.005


def write_vectors(degrees, radius=40, heights=0, yaw_deg=0, nod_deg=0):
    """A detector of 0.2 mm pixels, 30 mm beyond the axis, turned about its own middle."""
    lean = Rotation.from_euler("zx", [yaw_deg, nod_deg], degrees=True).as_matrix()
    steps = 0.2 * lean[:, [0, 2]].T
    lines = []
    for angle, near, z in np.broadcast(degrees, radius, heights):
        turn = Rotation.from_euler("z", angle, degrees=True).as_matrix()
        lines.append((np.array([[0, -near, z], [0.3, 30, z], *steps]) @ turn.T).ravel())
    np.savetxt("vectors.txt", lines)


TURN = np.arange(240) * 1.5
PATHS = {
    "a leaning detector": ({"degrees": TURN, "yaw_deg": 6, "nod_deg": 8}, "fbp", "full turn"),
    "two sources": ({"degrees": np.ravel([TURN[:90], TURN[:90] + 90], "F")}, "fbp", "short scan"),
    "a helix": ({"degrees": 3 * TURN, "heights": np.linspace(-2, 2, 240)}, "fbp", "helix"),
    "two radii": ({"degrees": TURN, "radius": np.tile([40, 34], 120)}, "sart", None),
    "a saddle": ({"degrees": TURN, "heights": 0.4 * np.cos(np.radians(2 * TURN))}, "sart", None),
}


@pytest.mark.parametrize("path", PATHS)
def test_vectors_give_any_path(backend, path):
    shape, method, weights = PATHS[path]
    write_vectors(**shape)
    options = simulate("--columns 64 --rows 24 --noiseless --geometry cone --vectors vectors.txt")
    if method == "sart":
        refused(f"ct in.h5 {options}", naming="--method sart")
        options += " --iterations 6"
    volume = reconstruct(f"{options} --method {method} --backend {backend}")
    assert summary().get("weights") == weights
    assert worst_region(volume, true_volume(summary()), slice(7, -7))[0] < 0.01


@pytest.mark.parametrize("beam", ["", "--geometry cone", "--pitch 1 --views 900"])
def test_the_centre_is_found_and_binning_and_cropping_keep_it(backend, beam):
    options = simulate(f"--columns 128 --rows 24 --center 60.7 --fill 0.9 {beam}")
    found = f"{options} --center auto --backend {backend}"
    for more, size in [
        ("", 128),
        ("--bin 2", 64),
        ("--crop 4:20,6:", 122),
        ("--crop 2:,:120 --bin 3", 40),
    ]:
        volume = reconstruct(f"{found} {more}")
        assert volume.shape[-1] == size
        assert summary()["center"] == pytest.approx(60.7, abs=0.25)
        wanted = true_volume(summary())
        middle = slice(len(volume) // 2 - 1, len(volume) // 2 + 2)
        smooth = [gaussian_filter(each[middle], (0, 1.5, 1.5)) for each in (volume, wanted)]
        assert distance(*smooth) < 0.05


def test_a_sparse_full_circle_is_not_a_short_scan():
    reconstruct(simulate("--geometry cone --columns 64 --rows 1 --views 9"))
    assert summary()["weights"] == "full turn"
    assert not summary()["warnings"]


@pytest.mark.parametrize("beam", ["", "--geometry cone"])
def test_golden_angle_order_gives_the_same_as_sorted(backend, beam):
    degrees = np.arange(200) * 137.50776
    volumes = []
    for order in (degrees, np.sort(degrees % 360)):
        np.savetxt("angles.txt", order)
        options = simulate(f"--columns 64 --rows 4 --noiseless --angles angles.txt {beam}")
        volumes.append(reconstruct(f"{options} --backend {backend}"))
    assert distance(*volumes) < 1e-3


def test_counts_of_65535_overflow_nothing(backend):
    """The densest sample that 16 bits can show, with the sharpest edges."""
    counts = np.full((90, 12, 100), 65535, "u2")
    counts[:, :, 30:70] = 1
    write_scan(
        "in.h5",
        np.arange(90) * 4.0,
        data=counts,
        data_white=np.full_like(counts[:2], 65535),
        data_dark=None,
    )
    cone = "--source-axis 30 --source-detector 60 --pixel 0.001"
    for options in ("", cone, f"{cone} --pitch 0.5", f"{cone} --method sart --iterations 2"):
        volume = reconstruct(f"--center 49.5 {options} --backend {backend}")
        assert volume[len(volume) // 2, 50, 50] > 0
        assert distance(volume, reconstruct(f"--center 49.5 {options} --backend cpu")) < 0.01
    assert np.isfinite(volume).all()


@pytest.mark.parametrize(
    ("scan", "step", "count", "limit", "warns"),
    [
        ("--geometry cone --rows 12", 1, 360, 0.01, False),
        ("--geometry cone --rows 12 --center 17.4", 1, 360, 0.01, True),
        ("--rows 12 --center 17.4", 1, 360, 0.01, True),
        ("--rows 12", 0.5, 360, 0.01, False),
        ("--pitch 1 --rows 16", 2, 720, 0.03, True),
        ("--pitch 0.5 --rows 16", 2, 720, 0.03, True),
    ],
)
def test_five_percent_of_the_views_may_be_lost_in_one_run(backend, scan, step, count, limit, warns):
    np.savetxt(
        "angles.txt", np.delete(step * np.arange(count), count // 2 - np.arange(count // 20))
    )
    volume = reconstruct(
        f"{simulate(f'--columns 96 --noiseless --angles angles.txt {scan}')} --backend {backend}"
    )
    error, _ = worst_region(volume, true_volume(), slice(3, -3))
    print(f"a run lost from {scan}: within {error:.2%}")
    assert error < limit
    assert any("has no views for" in line for line in summary()["warnings"]) == warns


def test_a_window_short_of_a_half_turn_is_warned_of():
    reconstruct(f"{simulate('--columns 32 --rows 1 --views 180')} --window 60")
    assert "no views for 121 degrees" in summary()["warnings"][0]
