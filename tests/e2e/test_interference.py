"""What the search finds through interference."""

from pathlib import Path

import numpy as np
import pytest
from recordings import Pulsar, filterbank, series, write_sigproc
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


def search_series(samples, options, backend):
    write_sigproc("in.tim", samples.astype("f4"), tsamp=TSAMP_S, barycentric=0)
    sinoflow(f"pulsar in.tim {options} --out out --backend {backend}")
    return detections()


@pytest.mark.parametrize(("mains_hz", "wander_hz"), [(60, 0), (49.9, 0.02), (60.05, 0.06)])
def test_strong_hum_never_ranks_above_the_pulsar(backend, mains_hz, wander_hz):
    walk = np.random.default_rng(1).standard_normal(SAMPLES).cumsum()
    phase = (
        2 * np.pi * TSAMP_S * (mains_hz + wander_hz * (walk - walk.mean()) / walk.std()).cumsum()
    )
    wave = sum(np.sin(k * phase + k) / k for k in (1, 2, 3, 5, 7))
    first, *rest = search_series(
        series(PULSAR, 15, SAMPLES, TSAMP_S) + wave, "--spin 5:450", backend
    )
    assert first["f0_hz"] == pytest.approx(PULSAR.f0_hz, abs=0.002)
    assert first["suspect"] is None
    assert {each["suspect"] for each in rest} == {"mains hum"}
    assert rest[0]["sigma"] > first["sigma"]


@pytest.mark.parametrize("slope", [1, 2, 3])
def test_strong_red_noise_never_ranks_above_the_pulsar(backend, slope):
    """It passes the white noise at 10 Hz."""
    spectrum = np.fft.rfft(np.random.default_rng(slope).standard_normal(SAMPLES))
    spectrum[1:] *= (10 / np.fft.rfftfreq(SAMPLES, TSAMP_S)[1:]) ** (slope / 2)
    samples = series(PULSAR, 20, SAMPLES, TSAMP_S) + np.fft.irfft(spectrum)
    (found,) = search_series(samples, "--spin 0.1:130", backend)
    assert found["f0_hz"] == pytest.approx(PULSAR.f0_hz, abs=0.002)


def test_a_pulsar_at_the_mains_frequency_is_kept_and_cleared_if_known(backend):
    samples = series(Pulsar(100.0), 25, SAMPLES, TSAMP_S)
    (found,) = search_series(samples, BOUNDS, backend)
    assert (round(found["f0_hz"], 2), found["suspect"]) == (100, "mains hum")
    Path("known.par").write_text("PSRJ J0000+0000\nF0 100.0000\n")
    (found,) = search_series(samples, f"{BOUNDS} --known known.par --overwrite", backend)
    assert (found["known"], found["suspect"]) == ("J0000+0000", None)
