"""What the search finds through interference."""

import numpy as np
import pytest
from recordings import Pulsar, filterbank, write_sigproc
from running import detections, sinoflow, summary

PULSAR = Pulsar(31.7, duty=0.1)
BOUNDS = "--spin 5:130 --a1-max 0 --harmonics 4"
SAMPLES, TSAMP_S = 1 << 17, 0.001
MHZ = 1500 - 10.0 * np.arange(32)


def search(samples, options, backend):
    raw = (100 + 10 * samples).round().clip(0, 255).astype("u1")
    write_sigproc("in.fil", raw, nchans=32, nbits=8, tsamp=TSAMP_S, fch1=MHZ[0], foff=-10.0)
    sinoflow(f"pulsar in.fil {BOUNDS} {options} --out out --backend {backend}")
    return detections()


def hum(mains_hz):
    """Its frequency wanders, and it is stronger at one end of the band."""
    t_s = np.arange(SAMPLES) * TSAMP_S
    phase = 2 * np.pi * mains_hz * t_s + 0.5 * np.sin(2 * np.pi * t_s / 100)
    wave = 0.1 * np.sin(phase) + 0.05 * np.sin(2 * phase + 1) + 0.03 * np.sin(3 * phase)
    return wave[:, None] * np.linspace(0.8, 1.2, len(MHZ))


def spoiled(mains_hz):
    samples = filterbank(PULSAR, 30, SAMPLES, TSAMP_S, MHZ, dm=40) + hum(mains_hz)
    rng = np.random.default_rng(3)
    for start in rng.integers(0, SAMPLES, 20):
        samples[start : start + rng.integers(1, 60)] += rng.uniform(3, 10)
    samples[20000:24000, 7] += 5 * np.sin(2 * np.pi * 17 * TSAMP_S * np.arange(4000))
    samples[90000:93000, 20:23] += 4
    samples[:, [0, 13, 14]] = 0
    samples[60000:66000] = -10
    return samples


@pytest.mark.parametrize("mains_hz", [50.02, 59.97])
def test_only_the_pulsar_is_found_through_interference(backend, mains_hz):
    (found,) = search(spoiled(mains_hz), "--dm 0:100", backend)
    assert found["f0_hz"] == pytest.approx(PULSAR.f0_hz, abs=0.002)
    assert found["dm"] == pytest.approx(40, abs=4)
    assert found["folded_snr"] > 24
    birdies_hz = sorted(map(float, summary()["device"]["birdies_hz"].split()))
    assert birdies_hz == pytest.approx(mains_hz * np.arange(1, 4), abs=0.05)
    assert 0.13 < summary()["counts"]["channel_samples_masked"] / (32 * SAMPLES) < 0.18


def test_the_options_turn_cleaning_off(backend):
    found = search(spoiled(50.02), "--dm 0 --mask off --zero-dm off", backend)
    assert 50 in [round(each["f0_hz"]) for each in found]
    assert summary()["device"]["zero_dm"] == "kept"


def test_subtracting_the_whole_zero_dm_series_leaves_the_pulsar(backend):
    (found,) = search(spoiled(43.0), "--dm 0:100 --zero-dm on", backend)
    assert found["f0_hz"] == pytest.approx(PULSAR.f0_hz, abs=0.002)


@pytest.mark.parametrize("snr", [20, 300])
def test_a_pulsar_of_low_dm_survives_beside_hum(backend, snr):
    samples = filterbank(PULSAR, snr, SAMPLES, TSAMP_S, MHZ, dm=2.5) + hum(50.02)
    (found,) = search(samples, "--dm 0:10", backend)
    assert found["f0_hz"] == pytest.approx(PULSAR.f0_hz, abs=0.002)
    assert found["folded_snr"] > 0.8 * snr
    assert summary()["counts"]["channel_samples_masked"] < 32 * SAMPLES / 1000
