"""Simulated scans, and how near a volume is to their truth."""

import json
from pathlib import Path

import numpy as np
import tifffile
from running import sinoflow
from scipy.ndimage import label, maximum_filter, minimum_filter


def simulate(options):
    """Writes in.h5, and returns the options that give its geometry and its true centre."""
    sinoflow(f"simulate ct in.h5 --overwrite {options}")
    return " ".join(truth()["options"])


def truth():
    return json.loads(Path("in.h5.truth.json").read_text())


def read_volume(path):
    pages = tifffile.imread(path)
    return pages.reshape(-1, *pages.shape[-2:])


def true_volume(summary=None):
    """On the simulator's own grid, or at the voxels of a run."""
    if not summary:
        return read_volume("in.h5.truth.tif")
    grid, whole = summary["settings"], truth()["grid"]
    voxel = grid["voxel_mm"] or grid["bin"] * grid["window_bin"]
    first_z = grid["first_z_mm"]
    if first_z is None:
        first_z = whole["first_z"] + (whole["slices"] - 1 - (grid["slices"] - 1) * voxel) / 2
    across = (np.arange(grid["size"]) - (grid["size"] - 1) / 2) * voxel
    z, y, x = np.meshgrid(
        first_z + voxel * np.arange(grid["slices"]), -across, across, indexing="ij"
    )
    values = np.zeros(x.shape)
    for part in truth()["ellipsoids"]:
        (x0, y0, z0), (a, b, c) = part["middle"], part["half_axes"]
        flat = (x - x0 + 1j * (y - y0)) * np.exp(-1j * np.radians(part["turn_deg"]))
        values += part["density"] * (
            (flat.real / a) ** 2 + (flat.imag / b) ** 2 + ((z - z0) / c) ** 2 < 1
        )
    return values


def reconstruct(options):
    sinoflow(f"ct in.h5 --out out --overwrite {options}")
    return read_volume("out/volume.tif")


def distance(volume, wanted):
    return np.linalg.norm(volume - wanted) / np.linalg.norm(wanted)


def worst_region(volume, wanted, slices=slice(None)):
    """The largest relative error of a uniform region's mean, and how many regions there are."""
    reach = (3, 5, 5)
    uniform = minimum_filter(wanted, reach) == maximum_filter(wanted, reach)
    uniform &= wanted > 0.01 * wanted.max()
    regions, count = label(uniform[slices])
    inside = [regions == index + 1 for index in range(count)]
    errors = [
        abs(volume[slices][each].mean() / wanted[slices][each].mean() - 1)
        for each in inside
        if each.sum(axis=(1, 2)).max() >= 10  # smaller ones are beads, which test the resolution
    ]
    return max(errors), len(errors)
