"""SART with total variation."""

import numpy as np
import pytest
import tifffile
from phantoms import distance, read_volume, reconstruct, simulate, true_volume, worst_region
from running import sinoflow, summary
from scipy.ndimage import gaussian_filter

HTC = "--values attenuation --source-axis 410.66 --source-detector 553.74 --pixel 0.2"


def test_a_real_fan_of_60_degrees_matches_astra(data, backend):
    grid = "--size 256 --voxel 0.29664"
    done = sinoflow(
        f"ct {HTC} {grid} --method sart --out out --backend {backend}", data / "ct/htc_fan.h5"
    )
    ours, theirs = read_volume("out/volume.tif")[0], tifffile.imread(data / "ct/htc_fan_astra.tif")
    apart = distance(gaussian_filter(ours, 1.5), gaussian_filter(theirs, 1.5))
    print(f"residual {summary()['residual']:.2%}, and {apart:.1%} from ASTRA")
    assert summary()["residual"] < 0.02
    assert apart < 0.15
    assert f"{summary()['residual']:.2%}" in done.stdout


@pytest.mark.parametrize("beam", ["", "--geometry cone"])
def test_few_noisy_views_have_under_half_the_error_of_fbp(backend, beam):
    options = simulate(f"--rows 1 --columns 256 --views 60 --photons 10000 {beam}")
    fbp, plain, smooth = (
        distance(reconstruct(f"{options} {method} --backend {backend}"), true_volume())
        for method in ("", "--method sart --tv 0", "--method sart")
    )
    print(f"SART has {smooth / fbp:.2f} of FBP's error, and {plain / fbp:.2f} without TV")
    assert smooth < 0.5 * fbp
    assert smooth < 0.7 * plain


@pytest.mark.parametrize(
    "scan",
    [
        "--geometry cone --views 60",
        "--geometry cone --views 90 --center 17.3",
        "--pitch 1 --views 180",
        "--pitch 0.5 --views 240 --arc 1800 --shuffle --lost 0.05",
    ],
)
def test_grey_levels_are_right(backend, scan):
    options = simulate(f"--rows 16 --columns 64 --noiseless {scan}")
    volume = reconstruct(f"{options} --method sart --iterations 8 --backend {backend}")
    assert worst_region(volume, true_volume(), slice(5, -5))[0] < 0.01
    assert summary()["device"]["peak_bytes"] <= summary()["settings"]["planned_bytes"]


def test_a_small_grid_takes_none_of_what_is_around_it(backend):
    options = f"{simulate('--rows 1 --columns 96 --views 90')} --method sart --backend {backend}"
    assert (
        distance(reconstruct(f"{options} --size 40"), reconstruct(options)[:, 28:68, 28:68]) < 0.01
    )


@pytest.mark.parametrize("scan", ["--arc 1440", "--pitch 0.4 --arc 1440"])
def test_a_stream_starts_from_the_last_volume(backend, scan):
    options = simulate(f"--rows 12 --columns 48 --views 240 --noiseless {scan}")
    residuals = []
    for hop in (120, 8):
        reconstruct(
            f"{options} --method sart --iterations 1 --window 120 --hop {hop} --backend {backend}"
        )
        residuals.append(summary()["residual"])
    assert np.divide(*residuals) > 1.2
