"""Parts with defects, and parallel scans of them from exact line integrals. Lengths are in voxels,
and a place is (slice, row, column)."""

import h5py
import numpy as np

MU = 0.015
SIZE, SLICES, VIEWS = 96, 48, 150
MIDDLE = (SIZE - 1) / 2
HALF_BOX, BOX_TURN = (32, 26), 0.3
FINE = np.array([-0.25, 0.25])  # where a pixel is sampled, each way


def chord(radius_squared, offset):
    return 2 * np.sqrt(np.clip(radius_squared - offset**2, 0, None))


def box_chord(angle, s):
    angle = angle - BOX_TURN + 1e-9
    ends = [
        np.sort([(sign * half - s * across) / along for sign in (-1, 1)], axis=0)
        for half, across, along in zip(
            HALF_BOX, (np.cos(angle), np.sin(angle)), (-np.sin(angle), np.cos(angle)), strict=True
        )
    ]
    return np.clip(np.minimum(ends[0][1], ends[1][1]) - np.maximum(ends[0][0], ends[1][0]), 0, None)


def body_chord(shape, angle, z, s):
    """`z` counts from the middle slice."""
    if shape == "cylinder":
        return chord(40**2, s) + 0 * z
    if shape == "box":
        return box_chord(angle, s) * (np.abs(z) < 20)
    width_squared = (42 * np.cos(angle)) ** 2 + (34 * np.sin(angle)) ** 2
    return 42 * 34 / width_squared * chord(width_squared * (1 - (z / 22) ** 2), s)


def is_inside(shape, z, y, x):
    if shape == "cylinder":
        return np.hypot(x, y) < 40
    if shape == "box":
        turned = (x + 1j * y) * np.exp(-1j * BOX_TURN)
        return (abs(turned.real) < HALF_BOX[0]) & (abs(turned.imag) < HALF_BOX[1]) & (abs(z) < 20)
    return (x / 42) ** 2 + (y / 34) ** 2 + (z / 22) ** 2 < 1


def scatter_balls(shape, diameters, rng, wall=3, slices=SLICES):
    """Balls as (place, diameter). Every third lies `wall` under the surface, and every third lies
    `wall` from the one before."""
    around = rng.standard_normal((3, 400))
    around /= np.linalg.norm(around, axis=0)

    def fits(place, radius):
        z, row, column = place[:, None] + radius * around
        inside = is_inside(shape, z - (slices - 1) / 2, MIDDLE - row, column - MIDDLE)
        return np.all(inside & (z > -0.5) & (z < slices - 0.5))

    balls = []
    for index, diameter in enumerate(diameters):
        while True:
            place, reach = rng.uniform(0, (slices, SIZE, SIZE)), diameter / 2 + wall
            if index % 3 == 2 and rng.random() < 0.99:
                place = balls[-1][0] + rng.choice(around.T) * (reach + balls[-1][1] / 2 + 0.01)
            apart = all(np.linalg.norm(place - at) > reach + size / 2 for at, size in balls)
            if apart and fits(place, reach) and (index % 3 or not fits(place, reach + 0.5)):
                balls.append((place, diameter))
                break
    return balls


def project(shape, balls, degrees, slices=SLICES, contrast=-1):
    """The part's line integrals, or with `shape` None those of the balls alone."""
    angle = np.radians(degrees)[:, None, None]
    z = (np.arange(slices)[:, None] + FINE).reshape(-1, 1)
    s = (np.arange(SIZE)[:, None] + FINE).ravel() - MIDDLE
    total = np.zeros((len(degrees), len(z), len(s)))
    if shape:
        total += body_chord(shape, angle, z - (slices - 1) / 2, s)
    for (at, row, column), diameter in balls:
        near = np.abs(z[:, 0] - at) < diameter / 2
        centre = (column - MIDDLE) * np.cos(angle) + (MIDDLE - row) * np.sin(angle)
        total[:, near] += contrast * chord(diameter**2 / 4 - (z[near] - at) ** 2, s - centre)
    return MU * total.reshape(len(degrees), slices, 2, SIZE, 2).mean(axis=(2, 4))


def write_counts(integrals, degrees, photons, rng):
    """Without noise if `photons` is None."""
    flat = photons or 1e4
    counts = flat * np.exp(-integrals)
    with h5py.File("in.h5", "w") as file:
        file["exchange/data"] = (rng.poisson(counts) if photons else counts).astype("f4")
        file["exchange/data_white"] = np.full((1, *counts.shape[1:]), flat, "f4")
        file["exchange/theta"] = degrees
