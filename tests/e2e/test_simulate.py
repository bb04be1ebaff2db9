"""What `sinoflow simulate pulsar` writes, judged by NumPy."""

import json
from pathlib import Path

import numpy as np
import pytest
from recordings import MJD, Pulsar, write_sigproc
from running import detections, info, refused, sinoflow
from sky import POSITION, barycentric_s
from test_pulsar import SAMPLES, SMALL, SMALL_BOUNDS

ORBIT = "--f0 31.7 --pb 500 --a1 0.05 --orbital-phase 0.28"
T_S = np.arange(SAMPLES) * 500 / SAMPLES


def simulate(options, nchans=1):
    """As [spectrum][channel] in units of the noise, and the truth."""
    sinoflow(f"simulate pulsar in.fil --overwrite --samples {SAMPLES} --nchans {nchans} {options}")
    truth = json.loads(Path("in.fil.truth.json").read_text())
    return samples_of("in.fil", nchans, "u1" if nchans > 1 else "f4"), truth


def samples_of(path, nchans, kind):
    stored = np.frombuffer(Path(path).read_bytes().split(b"HEADER_END", 1)[1], kind)
    return ((stored - 128.0) / 16 if kind == "u1" else stored).reshape(-1, nchans)


def test_an_eccentric_orbit_follows_kepler():
    samples, truth = simulate(f"{ORBIT} --snr 200 --eccentricity 0.4")
    # From the eccentric anomaly to the times, so that nothing has to be solved.
    e, omega = 0.4, np.radians(truth["periastron_deg"])
    anomaly = np.linspace(-6 * np.pi, 6 * np.pi, 100000)
    emitted_s = 140 + 500 * (anomaly - e * np.sin(anomaly) + omega) / (2 * np.pi)
    true = 2 * np.arctan(np.sqrt((1 + e) / (1 - e)) * np.tan(anomaly / 2))
    arrival_s = emitted_s + 0.05 * (1 - e * np.cos(anomaly)) * np.sin(omega + true)
    template = Pulsar(31.7).pulses(np.interp(T_S, arrival_s, emitted_s), 1)
    assert samples[:, 0] @ template == pytest.approx(200, abs=4)
    assert samples[:, 0] @ SMALL.pulses(T_S, 1) < 100


def test_an_eclipse_hides_the_pulses_around_superior_conjunction():
    samples, _ = simulate(f"{ORBIT} --snr 200 --eclipse 0.3")
    matched = samples[:, 0] * SMALL.pulses(T_S, 1)
    hidden = np.abs(T_S - 140 - 500 / 4) < 0.15 * 500
    assert matched[hidden].sum() == pytest.approx(0, abs=3)
    assert matched[~hidden].sum() == pytest.approx(140, abs=4)


def test_a_site_adds_earths_motion():
    samples, truth = simulate(f"{ORBIT} --snr 200 --dm 40 --site gbt {POSITION}", nchans=4)
    header = info("in.fil")
    assert header["time_frame"] == "topocentric"
    assert (header["ra_deg"], header["dec_deg"]) == pytest.approx((95.5, -0.75))
    t_s = barycentric_s(T_S, 60000)
    delays_s = 4148.808 * 40 / np.array([1468.0, 1404, 1340, 1276]) ** 2
    matched = sum(samples[:, i] @ SMALL.pulses(t_s - delays_s[i], 0.5) for i in range(4))
    assert matched == pytest.approx(200, abs=4)

    sinoflow(f"pulsar in.fil --dm 40 {SMALL_BOUNDS} --site gbt {POSITION} --out out")
    found = detections()[0]
    assert found["f0_hz"] == pytest.approx(truth["f0_hz"], abs=4 * found["f0_err_hz"])


def test_red_noise_and_hum_have_the_power_asked_for():
    samples, _ = simulate(f"{ORBIT} --snr 0 --red-noise 1 --hum 100 --hum-hz 60", nchans=4)
    power = np.abs(np.fft.rfft(samples.sum(1) / 2)) ** 2 / SAMPLES
    hz = np.fft.rfftfreq(SAMPLES, T_S[1])
    for low, high in [(0.1, 0.8), (0.8, 2), (10, 50)]:
        band = (hz > low) & (hz < high)
        assert np.mean(power[band] / (1 + hz[band] ** -2)) == pytest.approx(1, abs=0.25)
    lines = np.sqrt(2 * power[[30000, 60000, 90000]])
    assert lines == pytest.approx(100 * np.array([6, 3, 2]) / 7, abs=4)


def test_bursts_dropouts_and_dead_channels_are_as_many_as_asked_for():
    def runs(flags):
        edges = np.flatnonzero(np.diff(np.r_[0, flags, 0]))
        return list(edges[1::2] - edges[::2])

    samples, _ = simulate(f"{ORBIT} --snr 0 --dropouts 3 --dead-channels 2", nchans=8)
    assert (samples == -8).all(0).sum() == 2
    assert runs((samples == -8).all(1)) == 3 * [round(SAMPLES / 100)]
    samples, _ = simulate(f"{ORBIT} --snr 0 --bursts 7", nchans=8)
    assert runs(samples.mean(1) > 2.5) == 7 * [10]


def test_an_injection_follows_each_channels_noise_and_leaves_losses():
    gains, mhz = np.array([3, 8, 20, 5]), np.array([1400.0, 1350, 1300, 1250])
    ground = (128 + gains * np.random.default_rng(0).standard_normal((SAMPLES, 4))).astype("u1")
    ground[:2560] = 0
    write_sigproc("real.fil", ground, nchans=4, nbits=8, tsamp=T_S[1], fch1=1400.0, foff=-50.0)
    sinoflow(f"simulate pulsar in.fil --inject real.fil {ORBIT} --dm 40 --snr 30")
    added = (samples_of("in.fil", 4, "f4") - ground) / gains
    delays_s = 4148.808 * 40 * (mhz**-2 - mhz[0] ** -2)
    matched = [added[:, i] @ SMALL.pulses(T_S - delays_s[i], 1) for i in range(4)]
    assert matched == pytest.approx(4 * [15], rel=0.03)
    assert not added[:2560].any()
    truth = json.loads(Path("in.fil.truth.json").read_text())
    assert truth["tasc_mjd"] == pytest.approx(MJD + 140 / 86400, abs=1e-9)


def test_an_injection_into_a_real_recording_is_found_beside_its_pulsar(data):
    real = data / "radio/GBT_J1807-0847.dat"
    sinoflow("simulate pulsar in.tim --f0 217.3 --a1 0 --snr 30 --site gbt --inject", real)
    where = "--ra {ra_deg} --dec {dec_deg}".format(**info(real))
    sinoflow(f"pulsar in.tim --a1-max 0 --site gbt {where} --out out")
    found = {round(one["f0_hz"]): one for one in detections()}
    assert found[6]["f0_hz"] == pytest.approx(6.108, abs=0.01)
    assert found[217]["f0_hz"] == pytest.approx(217.3, abs=4 * found[217]["f0_err_hz"])


@pytest.mark.parametrize(
    ("options", "naming"),
    [
        ("--site gbt", "--ra"),
        (f"--site atlantis {POSITION}", "parkes"),
        ("--dead-channels 1", "--dead-channels"),
        ("--hum 10 --hum-hz 5000", "--hum-hz"),
        ("--inject missing.tim", "missing.tim"),
        ("--inject real.tim --samples 100", "--samples"),
        ("--inject real.tim --site gbt", "barycentric"),
    ],
)
def test_what_cannot_be_simulated_is_refused(options, naming):
    write_sigproc("real.tim", np.zeros(100, "f4"), tsamp=1e-3)
    refused(f"simulate pulsar in.tim {options}", naming=naming)
