"""Writes one small scan in each format, and checks that it was understood."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from recordings import CENTER, COLUMNS, attenuation
from running import sinoflow, summary

DEGREES = np.arange(90) * 2.0
ROWS, FLAT, DARK = 2, 40000, 300
RECONSTRUCT = f"--center {CENTER} --out out --backend cpu"


def views(degrees=DEGREES, flat=FLAT, dark=DARK):
    return np.round(dark + (flat - dark) * np.exp(-attenuation(degrees, ROWS))).astype("u2")


def level(counts, frames=2):
    return np.full((frames, ROWS, COLUMNS), counts, "u2")


def check_volume(unit=1):
    """The discs are where they should be, and not mirrored."""
    image = tifffile.imread("out/volume.tif")[0]
    rows, columns = np.indices(image.shape) - (len(image) - 1) / 2
    for x, y, wanted in [(15, 20, 0.03), (-22, 4, 0), (15, -20, 0.01), (-15, 20, 0.01)]:
        mean = image[np.hypot(columns - x, -rows - y) < 4].mean()
        assert mean / unit == pytest.approx(wanted, abs=6e-4)
    return image


def reconstruct(line, unit=1):
    sinoflow(f"ct {line} {RECONSTRUCT}")
    return check_volume(unit)


def counted():
    return summary()["counts"]["views_in"], summary()["counts"]["views_lost"]


def write_files(pattern, frames, numbers=None, **how):
    Path(pattern).parent.mkdir(parents=True, exist_ok=True)
    for number, frame in zip(numbers or range(len(frames)), frames, strict=True):
        tifffile.imwrite(pattern.format(number), frame, **how)


def write_nexus(parts, entry="entry0000", path="in.nxs"):
    """`parts` has a key, frames and their angles for each stretch of the scan."""
    with h5py.File(path, "a") as file:
        group = file.create_group(entry)
        group["instrument/detector/data"] = np.concatenate([part[1] for part in parts])
        for name, column in ("instrument/detector/image_key", 0), ("sample/rotation_angle", 2):
            group[name] = np.concatenate([np.resize(part[column], len(part[1])) for part in parts])
        group["sample/rotation_angle"].attrs["units"] = "degree"
        group["data/data"] = h5py.SoftLink(f"/{entry}/instrument/detector/data")
        group["sample/loop"] = h5py.SoftLink(f"/{entry}")


def write_nikon(path="scan/part.xtekct", **keys):
    """The source is so far away that the rays are parallel."""
    keys = {
        "Name": "part",
        "SrcToObject": 1e6,
        "SrcToDetector": 2e6,
        "DetectorPixelsX": COLUMNS,
        "DetectorPixelsY": ROWS,
        "DetectorPixelSizeX": 0.2,
        "DetectorPixelSizeY": 0.2,
        "WhiteLevel": FLAT,
        "Projections": 90,
        "InitialAngle": 30,
        "AngularStep": 4,
        **keys,
    }
    Path(path).parent.mkdir(exist_ok=True)
    lines = ["[XTekCT]", *(f"{key}={value}" for key, value in keys.items()), "[Xrays]", "Name=x"]
    Path(path).write_bytes("\r\n".join(lines).encode())
