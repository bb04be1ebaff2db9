"""What the search finds."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from recordings import MJD, Pulsar, filterbank, series, write_sigproc
from running import detections, sinoflow, summary

NARROW = "--spin 50:500 --pb 60m:190m --a1-max 0.05"
F0_HZ, PB_S, A1_LTS = 287.318119, 5722.4, 0.033363

# A small binary, for tests of everything but sensitivity.
SMALL = Pulsar(31.7, 500, 0.05, 140)
SMALL_BOUNDS = "--spin 5:60 --pb 400:1000 --a1-max 0.08 --harmonics 4"
SAMPLES, TSAMP_S = 1 << 18, 0.002


def is_narrow_case(found):
    return (
        abs(found["f0_hz"] - F0_HZ) < 0.002
        and found["pb_s"] == pytest.approx(PB_S, rel=0.2)
        and found["a1_lts"] == pytest.approx(A1_LTS, rel=0.2)
    )


@pytest.mark.parametrize("suffix", ["dat", "tim"])
def test_the_real_pulsar_ranks_first(data, backend, suffix):
    sinoflow(f"pulsar --out out --backend {backend}", data / f"radio/GBT_J1807-0847.{suffix}")
    best, *others = detections()
    assert best["f0_hz"] == pytest.approx(6.108, abs=0.01)
    assert (best["orbit"], best["pb_s"], best["a1_lts"], best["tasc_mjd"]) == (
        "none",
        None,
        None,
        None,
    )
    assert (best["target"], best["time_frame"]) == ("J1807-0847", "barycentric")
    assert best["dm"] == pytest.approx(112.38, abs=0.01)
    assert {round(other["f0_hz"]) for other in others} <= {60}  # nothing else but the mains
    assert Image.open(f"out/{best['id']}.png").size == (1000, 620)
    assert summary()["backend"] == backend


@pytest.mark.full_size
@pytest.mark.slow
def test_the_narrow_case_is_found_on_five_seeds(backend):
    for seed in range(5):
        pulsar = Pulsar(F0_HZ, PB_S, A1_LTS, np.random.default_rng(seed).uniform(0, PB_S))
        tsamp_s = PB_S / 2**24
        write_sigproc("in.tim", series(pulsar, 25, 2**24, tsamp_s, seed), tsamp=tsamp_s)
        sinoflow(f"pulsar in.tim {NARROW} --out out --backend {backend}")
        (found,) = detections()
        print({key: found[key] for key in ("f0_hz", "pb_s", "a1_lts", "sigma", "folded_snr")})
        assert is_narrow_case(found)
        assert found["orbit"] == "measured"
        assert found["folded_snr"] == pytest.approx(25, abs=4)
        late_s = ((found["tasc_mjd"] - MJD) * 86400 - pulsar.tasc_s + PB_S / 2) % PB_S - PB_S / 2
        assert abs(late_s) < 30


@pytest.mark.full_size
@pytest.mark.slow
def test_the_narrow_case_is_found_dispersed(backend):
    sinoflow("simulate pulsar in.fil --snr 25 --dm 24.36 --nchans 32 --seed 7")
    sinoflow(f"pulsar in.fil --dm 24.36 {NARROW} --out out --backend {backend}")
    (found,) = detections()
    print({key: found[key] for key in ("f0_hz", "pb_s", "a1_lts", "sigma", "folded_snr")})
    assert is_narrow_case(found)
    assert summary()["counts"]["samples_out"] == 2**24


@pytest.mark.parametrize("foff", [-20.0, 20.0])
def test_a_dm_range_gives_one_detection_at_the_pulsars_dm(backend, foff):
    mhz = 500 + foff * np.arange(-4, 4)
    samples = 128 + 16 * filterbank(SMALL, 40, SAMPLES, TSAMP_S, mhz, dm=3)
    write_sigproc(
        "in.fil",
        samples.round().astype("u1"),
        nchans=8,
        nbits=8,
        tsamp=TSAMP_S,
        fch1=mhz[0],
        foff=foff,
    )
    sinoflow(f"pulsar in.fil --dm 1:5 {SMALL_BOUNDS} --out out --backend {backend}")
    (found,) = detections()
    assert found["dm"] == pytest.approx(3, abs=2 * found["dm_err"])
    assert summary()["settings"]["dm_trials"] >= 5
    assert found["f0_hz"] == pytest.approx(SMALL.f0_hz, abs=5 * found["f0_err_hz"])
    assert found["pb_s"] == pytest.approx(SMALL.pb_s, abs=5 * found["pb_err_s"])
    assert found["a1_lts"] == pytest.approx(SMALL.a1_lts, abs=5 * found["a1_err_lts"])


@pytest.mark.parametrize(
    "pulsar", [SMALL, Pulsar(31.7), Pulsar(7.3, duty=0.03), Pulsar(7.3, 700, 0.07, 9, duty=0.05)]
)
def test_a_bright_pulsar_is_one_detection_at_its_fundamental(backend, pulsar):
    write_sigproc("in.tim", series(pulsar, 300, SAMPLES, TSAMP_S), tsamp=TSAMP_S)
    sinoflow(f"pulsar in.tim {SMALL_BOUNDS} --out out --backend {backend}")
    (found,) = detections()
    assert found["f0_hz"] == pytest.approx(pulsar.f0_hz, abs=1e-3)
    assert (found["orbit"] == "none") == (pulsar.a1_lts == 0)


def test_noise_with_a_dropout_gives_nothing(backend):
    samples = 1000 + series(SMALL, 0, SAMPLES, TSAMP_S)
    samples[50000:90000] = 0
    samples[200000] = np.nan
    write_sigproc("in.tim", samples, tsamp=TSAMP_S)
    sinoflow(f"pulsar in.tim {SMALL_BOUNDS} --out out --backend {backend}")
    assert Path("out/detections.jsonl").read_text() == ""
    assert 40001 <= summary()["counts"]["channel_samples_masked"] < 42000


def test_the_simulator_writes_what_its_truth_says():
    sinoflow(
        "simulate pulsar in.fil --f0 31.7 --pb 500 --a1 0.05 --samples 262144 "
        "--nchans 4 --dm 40 --snr 100"
    )
    truth = json.loads(Path("in.fil.truth.json").read_text())
    pulsar = Pulsar(
        truth["f0_hz"], truth["pb_s"], truth["a1_lts"], (truth["tasc_mjd"] - 60000) * 86400
    )
    samples = (np.fromfile("in.fil", "u1")[-4 * SAMPLES :].reshape(-1, 4) - 128.0) / 16
    mhz = np.array([1468.0, 1404, 1340, 1276])
    t_s = np.arange(SAMPLES) * 500 / SAMPLES
    delays_s = 4148.808 * 40 * (mhz**-2 - mhz[0] ** -2)
    matched = sum(samples[:, i] @ pulsar.pulses(t_s - delays_s[i], 0.5) for i in range(4))
    assert matched == pytest.approx(100, abs=4)
    assert samples.std() == pytest.approx(1, abs=0.02)


def test_a_nulling_pulsar_is_one_isolated_pulsar(backend):
    on = np.repeat(np.random.default_rng(1).integers(0, 2, 64), SAMPLES // 64)
    pulses = on * Pulsar(11.7).pulses(np.arange(SAMPLES) * TSAMP_S, 200)
    write_sigproc(
        "in.tim", (series(SMALL, 0, SAMPLES, TSAMP_S) + pulses).astype("f4"), tsamp=TSAMP_S
    )
    sinoflow(f"pulsar in.tim {SMALL_BOUNDS} --out out --backend {backend}")
    assert [(round(found["f0_hz"], 3), found["orbit"]) for found in detections()] == [
        (11.7, "none")
    ]


@pytest.mark.parametrize("pulsar", [Pulsar(161.3), Pulsar(41.7, 500, 0.05, 9, duty=0.04)])
def test_aliased_harmonics_are_not_other_pulsars(backend, pulsar):
    write_sigproc("in.tim", series(pulsar, 150, SAMPLES, TSAMP_S), tsamp=TSAMP_S)
    sinoflow(f"pulsar in.tim {SMALL_BOUNDS} --spin 5:240 --out out --backend {backend}")
    assert [round(found["f0_hz"], 2) for found in detections()] == [pulsar.f0_hz]


@pytest.mark.parametrize("pulsar", [Pulsar(31.7, 230, 0.03, 9), Pulsar(31.7, 500, 0.17, 200)])
def test_an_orbit_outside_the_bounds_is_not_called_measured(backend, pulsar):
    write_sigproc("in.tim", series(pulsar, 70, SAMPLES, TSAMP_S), tsamp=TSAMP_S)
    done = sinoflow(f"pulsar in.tim {SMALL_BOUNDS} --out out --backend {backend}")
    assert [(round(found["f0_hz"]), found["orbit"]) for found in detections()] == [(32, "partial")]
    assert "wider --pb" in done.stderr


def test_an_eclipse_does_not_spoil_an_orbit(backend):
    pulses = SMALL.pulses(np.arange(SAMPLES) * TSAMP_S, 100)
    pulses[100000:170000] = 0
    write_sigproc(
        "in.tim", (series(SMALL, 0, SAMPLES, TSAMP_S) + pulses).astype("f4"), tsamp=TSAMP_S
    )
    sinoflow(f"pulsar in.tim {SMALL_BOUNDS} --out out --backend {backend}")
    (found,) = detections()
    assert (found["orbit"], found["pb_s"]) == ("measured", pytest.approx(SMALL.pb_s, rel=0.01))


def test_scattered_nans_and_a_spike_cost_almost_nothing(backend):
    samples = series(SMALL, 30, SAMPLES, TSAMP_S)
    samples[::700] = np.nan
    samples[123456] = 1e8
    write_sigproc("in.tim", samples, tsamp=TSAMP_S)
    sinoflow(f"pulsar in.tim {SMALL_BOUNDS} --out out --backend {backend}")
    assert [found["folded_snr"] for found in detections()] == [pytest.approx(30, abs=4)]
    assert summary()["counts"]["channel_samples_masked"] == 375


@pytest.mark.parametrize(("tsamp_us", "method"), [(244, "direct"), (61, "subbands")])
def test_dms_share_sums_only_where_a_fast_pulsar_keeps_its_strength(backend, tsamp_us, method):
    pulsar = "--a1 0 --f0 473.3 --dm 28.5 --duty 0.1 --snr 100 --nchans 512 --samples 32768"
    sinoflow(f"simulate pulsar in.fil --duration {0.032768 * tsamp_us} {pulsar}")
    search = f"pulsar in.fil --a1-max 0 --spin 400:500 --candidates 0 --backend {backend} --out out"
    sinoflow(f"{search} --dm 0:57 --dm-trials 191 --subbands off")
    assert summary()["dedispersion"] == "direct"
    direct = detections()[0]["folded_snr"]
    sinoflow(f"{search} --dm 0:57 --dm-trials 191")
    assert summary()["dedispersion"] == method
    assert detections()[0]["folded_snr"] > 0.97 * direct
