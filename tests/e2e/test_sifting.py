"""One detection for each pulsar, at its DM, and none for interference."""

import json
from pathlib import Path

import numpy as np
import pytest
from recordings import Pulsar, series, write_sigproc
from running import detections, sinoflow

SAMPLES, TSAMP_S = 1 << 15, 0.001
T_S = np.arange(SAMPLES) * TSAMP_S
MHZ = 1500 - 8.0 * np.arange(32)
PULSAR = Pulsar(73.31, duty=0.15)
UNEVEN = np.random.default_rng(0).uniform(0.5, 1.5, len(MHZ))

LONG_SAMPLES = 1 << 17
LONG_T_S = np.arange(LONG_SAMPLES) * 0.004
BINARIES = "--spin 5:60 --pb 400:1000 --a1-max 0.03 --harmonics 2 --candidates 100"


def dispersed(pulsar, snr, dm):
    delays_s = 4148.808 * dm * (MHZ**-2.0 - MHZ[0] ** -2.0)
    return np.stack([pulsar.pulses(T_S - delay, snr / len(MHZ) ** 0.5) for delay in delays_s], 1)


def undispersed(hz, snr, gains):
    wave = sum(np.sin(2 * np.pi * k * hz * T_S + k) / k for k in (1, 2, 3))
    return np.outer(wave, gains) * snr / np.linalg.norm(wave) / len(MHZ) ** 0.5


def search(signal, backend, options="", seed=0):
    samples = signal + np.random.default_rng(seed).standard_normal(signal.shape)
    write_sigproc("in.fil", samples.astype("f4"), nchans=32, tsamp=TSAMP_S, fch1=MHZ[0], foff=-8.0)
    bounds = f"--spin 1:200 --a1-max 0 --dm 0:100 --candidates 100 {options}"
    sinoflow(f"pulsar in.fil {bounds} --out out --backend {backend}")
    return detections()


def search_series(signal, backend, options=""):
    samples = series(PULSAR, 0, LONG_SAMPLES, 0.004) + signal
    write_sigproc("in.tim", samples.astype("f4"), tsamp=0.004)
    sinoflow(f"pulsar in.tim {BINARIES} {options} --out out --backend {backend}")
    return detections()


def set_aside():
    misses = map(json.loads, Path("out/candidates.jsonl").read_text().splitlines())
    return {round(miss["f0_hz"], 1): miss["reason"] for miss in misses if miss["reason"]}


def spins(found):
    return [round(each["f0_hz"], 2) for each in found]


@pytest.mark.parametrize(
    "name", ["28.fil", "parkes_8bit_1.fil", "parkes_4bit.sf", "parkes_1bit.fil"]
)
def test_real_interference_is_no_pulsar(data, backend, name):
    sinoflow(f"pulsar --dm 0:100 --out out --backend {backend}", data / "radio" / name)
    assert detections() == []
    assert set_aside()


def test_what_is_surely_undispersed_is_set_aside(backend):
    found = search(dispersed(PULSAR, 25, 40) + undispersed(28.7, 60, UNEVEN), backend)
    assert spins(found) == [73.31]
    assert set_aside() == {28.7: "undispersed"}


def test_what_may_be_undispersed_ranks_last(backend):
    found = search(dispersed(PULSAR, 15, 40) + undispersed(2.1, 40, UNEVEN), backend)
    assert spins(found) == [73.31, 2.1]
    assert [each["suspect"] for each in found] == [None, "undispersed"]
    assert found[1]["sigma"] > found[0]["sigma"]


@pytest.mark.parametrize(
    ("hz", "gains", "reason"),
    [
        (60, UNEVEN, "mains hum"),
        (60, np.linspace(0.4, 1.6, 32), "mains hum"),
        (83.1, UNEVEN, "a birdie"),
    ],
)
def test_what_is_left_of_an_uneven_birdie_is_set_aside(backend, hz, gains, reason):
    found = search(dispersed(PULSAR, 25, 40) + undispersed(hz, 300, gains), backend)
    assert spins(found) == [73.31]
    assert set_aside()[hz] == reason


def test_a_dispersed_pulsar_beside_hum_is_no_suspect(backend):
    signal = dispersed(Pulsar(50.09, duty=0.1), 30, 60) + undispersed(50, 100, np.ones(32))
    (found,) = search(signal, backend)
    assert (round(found["f0_hz"], 2), found["suspect"]) == (50.09, None)


@pytest.mark.parametrize("hz", [9.1, 41.7])
def test_a_signal_in_one_channel_is_set_aside(backend, hz):
    signal = dispersed(PULSAR, 25, 40)
    signal[:, 10] += 0.6 * np.sign(np.sin(2 * np.pi * hz * T_S))
    assert spins(search(signal, backend)) == [73.31]
    assert set_aside() == {hz: "narrow-band"}


@pytest.mark.parametrize("channel", [1, 12])
def test_a_pulsar_in_one_scintle_is_no_suspect(backend, channel):
    gains = np.exp(-0.5 * ((np.arange(32) - channel) / 2.5) ** 2)
    (found,) = search(dispersed(Pulsar(31.3, duty=0.1), 30, 50) * gains / gains.mean(), backend)
    assert found["suspect"] is None
    assert found["dm"] == pytest.approx(50, abs=3 * found["dm_err"])


@pytest.mark.parametrize(
    ("pulsar", "dm", "options", "most_error"),
    [(Pulsar(1.2, duty=0.04), 12.4, "", 6), (PULSAR, 40, "--zero-dm on", 0.4)],
)
def test_the_dm_is_right_within_its_error(backend, pulsar, dm, options, most_error):
    signal, pulls = dispersed(pulsar, 20, dm), []
    for seed in range(8):
        (found,) = search(signal, backend, options, seed)
        assert found["dm_err"] < most_error
        pulls.append((found["dm"] - dm) / found["dm_err"])
    assert 0.4 < np.sqrt(np.mean(np.square(pulls))) < 1.7


def test_an_alias_at_another_dm_is_no_pulsar(backend):
    (found,) = search(dispersed(Pulsar(173.688, duty=0.1), 300, 2.64), backend)
    assert found["dm"] == pytest.approx(2.64, abs=0.1)


@pytest.mark.parametrize(
    ("bright", "snr", "faint", "faint_snr"),
    [
        (Pulsar(31.7), 100, Pulsar(31.76), 60),
        (Pulsar(31.7), 300, Pulsar(31.82, 500, 0.02, 90), 25),
        (Pulsar(31.7, 500, 0.02, 300), 100, Pulsar(31.78, 450, 0.02, 90), 60),
        (Pulsar(15.85, duty=0.1), 200, Pulsar(31.8), 40),
    ],
)
def test_a_pulsar_beside_a_brighter_one_is_found(backend, bright, snr, faint, faint_snr):
    signal = bright.pulses(LONG_T_S, snr) + faint.pulses(LONG_T_S, faint_snr)
    found = search_series(signal, backend)
    assert spins(found) == [bright.f0_hz, faint.f0_hz]
    assert [each["orbit"] for each in found] == [
        "measured" if pulsar.a1_lts else "none" for pulsar in (bright, faint)
    ]


def test_the_sidebands_of_scintillation_are_no_pulsars(backend):
    gain = np.exp(1.2 * np.sin(LONG_T_S / 17) + np.sin(LONG_T_S / 5.7)) / 2
    assert spins(search_series(gain * Pulsar(31.7).pulses(LONG_T_S, 200), backend)) == [31.7]


@pytest.mark.parametrize("harmonics", [6, 40])
def test_a_zapped_source_leaves_nothing_and_hides_nothing(backend, harmonics):
    gain = np.random.default_rng(1).lognormal(0, 0.5, 200)[(LONG_T_S / 3).astype(int)]
    signal = gain * Pulsar(6.1, duty=0.04).pulses(LONG_T_S, 300) + Pulsar(33.4).pulses(LONG_T_S, 20)
    Path("source.birds").write_text(f"6.1 0.05 {harmonics}\n")
    assert spins(search_series(signal, backend, "--zap source.birds")) == [33.4]


@pytest.mark.parametrize("hz", [21.7, 43.4])
def test_a_pulsar_with_one_harmonic_in_a_notch_is_found(backend, hz):
    Path("line.birds").write_text(f"{hz} 0.05\n")
    signal = Pulsar(21.7, duty=0.1).pulses(LONG_T_S, 100)
    assert spins(search_series(signal, backend, "--zap line.birds")) == [21.7]


def test_an_orbit_beyond_the_bounds_keeps_one_id(backend):
    signal = Pulsar(31.7, 500, 0.2, 75).pulses(LONG_T_S, 200)
    (found,) = search_series(signal, backend, "--window 300 --hop 105")
    assert found["revision"] > 3
