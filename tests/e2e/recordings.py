"""Makes recordings with NumPy alone, so that sinoflow is not judged by its own simulator."""

import struct
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

MJD = 59000.5


@dataclass(frozen=True)
class Pulsar:
    f0_hz: float
    pb_s: float = 1e4
    a1_lts: float = 0
    tasc_s: float = 0
    duty: float = 0.2

    def pulses(self, t_s, snr):
        emitted = t_s
        for _ in range(2):
            emitted = t_s - self.a1_lts * np.sin(2 * np.pi * (emitted - self.tasc_s) / self.pb_s)
        phase = (self.f0_hz * emitted + 0.5) % 1 - 0.5
        signal = np.exp(-4 * np.log(2) * (phase / self.duty) ** 2)
        signal -= signal.mean()
        return signal * snr / np.linalg.norm(signal)


def series(pulsar, snr, samples, tsamp_s, seed=0):
    noise = np.random.default_rng(seed).standard_normal(samples, np.float32)
    return noise + pulsar.pulses(np.arange(samples) * tsamp_s, snr).astype(np.float32)


def filterbank(pulsar, snr, samples, tsamp_s, mhz, dm):
    """As [spectrum][channel], in unit noise."""
    delays_s = 4148.808 * dm * (mhz**-2.0 - mhz.max() ** -2.0)
    t_s = np.arange(samples) * tsamp_s
    signal = np.stack([pulsar.pulses(t_s - delay, snr / len(mhz) ** 0.5) for delay in delays_s], 1)
    return signal + np.random.default_rng(0).standard_normal(signal.shape)


def sigproc_header(**keys):
    def encode(value):
        if isinstance(value, str):
            return struct.pack("<i", len(value.encode())) + value.encode()
        if isinstance(value, bytes):
            return value
        return struct.pack("<i" if isinstance(value, int) else "<d", value)

    keys = {"nchans": 1, "nbits": 32, "nifs": 1, "tstart": MJD, "barycentric": 1, **keys}
    pairs = (encode(key) + encode(value) for key, value in keys.items() if value is not None)
    return encode("HEADER_START") + b"".join(pairs) + encode("HEADER_END")


def write_sigproc(path, samples, **keys):
    Path(path).write_bytes(sigproc_header(**keys) + samples.tobytes())
    return path


# x, y, radius and attenuation per pixel
DISCS = [(0, 0, 40, 0.01), (15, 20, 9, 0.02), (-22, 4, 7, -0.01)]
COLUMNS, CENTER = 100, 47.3


def attenuation(degrees, rows=2):
    angles = np.radians(degrees)[:, None]
    total = 0
    for x, y, radius, value in DISCS:
        s = np.arange(COLUMNS) - CENTER - x * np.cos(angles) - y * np.sin(angles)
        total = total + 2 * value * np.sqrt(np.clip(radius**2 - s**2, 0, None))
    return total[:, None, :] * np.linspace(1, 2, rows)[:, None]


def write_scan(path, degrees, rows=2, **datasets):
    gain = np.random.default_rng(0).uniform(50000, 65000, (rows, COLUMNS))
    datasets = {
        "data": np.round(100 + gain * np.exp(-attenuation(degrees, rows))).astype("u2"),
        "data_white": np.round([100 + gain] * 2).astype("u2"),
        "data_dark": np.full((3, rows, COLUMNS), 100, "u2"),
        "theta": degrees,
        **datasets,
    }
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            if values is not None:
                file[f"exchange/{name}"] = values
    return path
