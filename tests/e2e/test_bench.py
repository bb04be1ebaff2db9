"""`sinoflow bench`: its rows, their checks, and the choice among them. No speed is asserted."""

import json
import os

import pytest
from running import BUILD, PROGRAM, finish, refused, sinoflow

PRODUCT = [
    "hough",
    "hough-narrow",
    "hough-wide",
    "dedisperse",
    "backproject-parallel",
    "backproject-cone",
    "backproject-cone-uneven",
    "backproject-cone-vectors",
    "project-cone",
    "project-cone-vectors",
    "fbp",
    "fdk",
    "sart",
    "copy",
    "sat",
    "sat-statistics",
]
WAYS = ["plain-float", "plain-half", "plain-short"]
GPU_WAYS = [
    "layers-float",
    "layers-half",
    "layers-float-quads",
    "layers-half-quads",
    "layers-short-quads",
    "atlas-half-quads",
    "3d-half-quads",
]


def bench(*arguments):
    done = sinoflow("bench --json", *arguments)
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert len({row["name"] for row in rows}) == len(rows)
    return {row["name"]: row for row in rows}


def under(rows, folder):
    return [name.removeprefix(folder) for name in rows if name.startswith(folder)]


def test_every_kernel_and_published_method_has_a_row(backend):
    rows = bench("--size", "tiny", "--backend", backend)
    gpu = backend == "cuda"
    assert [name for name in rows if "/" not in name] == PRODUCT
    voting = ["serial", "openmp"] + gpu * ["gpu1", "gpu2", "gpu3", "gpu4"]
    assert under(rows, "baseline/hough/") == voting
    for amplitude in (16, 64, 256):
        assert under(rows, f"baseline/sweep/side8/b{amplitude}/") == voting
    assert under(rows, "baseline/backproject/") == WAYS + gpu * GPU_WAYS
    assert under(rows, "baseline/project/") == WAYS + gpu * GPU_WAYS
    assert under(rows, "baseline/sat/") == ["naive", "two-scans"] + gpu * ["overlapped"]
    for row in rows.values():
        assert row["seconds"] > 0
        assert 1 <= row["runs"] <= 5
        assert ("speedup" in row) == ("baseline" in row)
        if "baseline" in row:
            assert row["speedup"] == pytest.approx(row["rate"] / rows[row["baseline"]]["rate"])


def test_a_rate_is_the_work_over_the_time(backend):
    work = {
        "hough": 3771 * 1024,
        "backproject-parallel": 64 * 64 * 16 * 64,
        "backproject-cone": 32**4,
        "project-cone": 32**4,
        "dedisperse": 32 * 16384 * 10,
        "baseline/hough/serial": 16**4,
    }
    rows = bench("--size", "tiny", "--backend", backend, "--only", ",".join(work))
    assert {name: row["rate"] * row["seconds"] for name, row in rows.items()} == pytest.approx(work)


@pytest.mark.full_size
def test_the_usual_workloads_match_their_references(backend):
    rows = bench("--backend", backend, "--only", "hough,backproject-parallel,*-cone")
    assert list(rows) == ["hough", "backproject-parallel", "backproject-cone", "project-cone"]
    assert rows["hough"]["error"] < 1e-5
    assert rows["backproject-parallel"]["error"] < 1e-3
    limit = 1e-2 if backend == "cuda" else 1e-4  # a texture unit's weights have 8 bits
    assert rows["backproject-cone"]["error"] < limit
    assert rows["project-cone"]["error"] < limit


@pytest.mark.parametrize(
    ("only", "names"),
    [
        ("sat", ["sat"]),
        ("sat, copy,sat", ["copy", "sat"]),
        ("hough-*", ["hough-narrow", "hough-wide"]),
        ("baseline/sat", ["baseline/sat/naive", "baseline/sat/two-scans"]),
        ("baseline/sat/", ["baseline/sat/naive", "baseline/sat/two-scans"]),
    ],
)
def test_only_picks_rows(only, names):
    assert list(bench("--size", "tiny", "--backend", "cpu", "--only", only)) == names


def test_a_row_without_its_baseline_claims_no_speedup():
    rows = bench("--size", "tiny", "--backend", "cpu", "--only", "baseline/hough/openmp")
    assert "speedup" not in rows["baseline/hough/openmp"]


@pytest.mark.parametrize("only", ["hough,hugh", "baseline/hough/gpu1", "hough,", ""])
def test_an_unknown_row_is_refused_before_any_is_run(only):
    refused("bench --backend cpu", f"--only={only}", naming="only")


def test_a_kernel_that_does_nothing_gets_no_time(backend):
    idle = {
        **os.environ,
        "LD_PRELOAD": str(BUILD / "tests" / "libidle-kernels.so"),
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }
    command = [PROGRAM, "bench", "--json", "--size", "tiny", "--backend", backend]
    done = finish(command, status=1, env=idle)
    assert [json.loads(line)["name"] for line in done.stdout.splitlines()] == ["copy"]
    assert "rows failed. hough gave a wrong result" in done.stderr


def test_the_table_names_the_device_and_each_speedup():
    lines = sinoflow("bench --size tiny --backend cpu --only baseline/hough").stdout.splitlines()
    assert "CPU" in lines[0]
    assert lines[2].startswith("baseline/hough/openmp")
    assert lines[2].endswith(" x serial")
