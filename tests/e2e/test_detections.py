"""What is said of a detection: its .par, its frame, and whether it is known."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from recordings import MJD, Pulsar, series, write_sigproc
from running import detections, sinoflow
from sky import POSITION, barycentric_s
from test_pulsar import A1_LTS, F0_HZ, NARROW, PB_S, SAMPLES, SMALL, SMALL_BOUNDS, TSAMP_S

T_S = np.arange(SAMPLES) * TSAMP_S


def read_par(found):
    lines = Path(f"out/{found['id']}.par").read_text("ascii").splitlines()
    return {line.split()[0]: line.split()[1] for line in lines if not line.startswith("#")}


def pulsar_of(par):
    if "BINARY" not in par:
        return Pulsar(float(par["F0"]))
    f0_hz, pb_d, a1_lts, tasc_mjd = (float(par[key]) for key in ("F0", "PB", "A1", "TASC"))
    return Pulsar(f0_hz, pb_d * 86400, a1_lts, (tasc_mjd - MJD) * 86400)


def folded_snr(samples, t_s, pulsar, bins=128):
    emitted = t_s
    for _ in range(3):
        emitted = t_s - pulsar.a1_lts * np.sin(2 * np.pi * (emitted - pulsar.tasc_s) / pulsar.pb_s)
    index = (pulsar.f0_hz * emitted % 1 * bins).astype(int)
    profile = np.bincount(index, samples, bins) / np.sqrt(np.bincount(index, minlength=bins))
    template = Pulsar(1).pulses(np.arange(bins) / bins, 1)
    return max(profile @ np.roll(template, shift) for shift in range(bins))


def record(pulsar, snr, t_s, seed=0, **keys):
    noise = np.random.default_rng(seed).standard_normal(len(t_s))
    samples = (noise + pulsar.pulses(t_s, snr)).astype("f4")
    write_sigproc("in.tim", samples, **{"tsamp": TSAMP_S, **keys})
    return samples


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("frame", ["barycentric", "topocentric"])
def test_the_par_folds_as_well_as_the_true_orbit(frame, seed):
    pulsar = replace(SMALL, tasc_s=140 + 150 * seed)
    t_s = T_S if frame == "barycentric" else barycentric_s(T_S, MJD)
    samples = record(pulsar, 20, t_s, seed, barycentric=int(frame == "barycentric"))
    sinoflow(f"pulsar in.tim {SMALL_BOUNDS} {POSITION} --site GBT --out out")
    (found,) = detections()
    par = read_par(found)
    share = folded_snr(samples, t_s, pulsar_of(par)) / folded_snr(samples, t_s, pulsar)
    print(share)
    assert share >= 0.9
    assert (par["BINARY"], par["UNITS"], par["EPS1"], par["EPS2"]) == ("ELL1", "TDB", "0.0", "0.0")
    assert (par["RAJ"], par["DECJ"]) == ("06:22:00.0000", "-00:45:00.0000")
    assert found["time_frame"] == "barycentric"
    assert (found["topo_f0_hz"] is None) == (frame == "barycentric")


@pytest.mark.full_size
@pytest.mark.slow
def test_the_par_of_the_narrow_case_folds_from_the_turning_earth():
    pulsar, tsamp_s = Pulsar(F0_HZ, PB_S, A1_LTS, 2000), PB_S / 2**24
    t_s = barycentric_s(np.arange(2**24) * tsamp_s, MJD)
    samples = record(pulsar, 20, t_s, tsamp=tsamp_s, barycentric=0)
    sinoflow(f"pulsar in.tim {NARROW} {POSITION} --site gbt --out out")
    (found,) = detections()
    share = folded_snr(samples, t_s, pulsar_of(read_par(found))) / folded_snr(samples, t_s, pulsar)
    print(share)
    assert share >= 0.9


def test_a_binary_is_given_in_both_frames():
    t_s, dispersion_s = barycentric_s(T_S, MJD), 4148.808 * 500 / 400**2
    record(SMALL, 80, t_s - dispersion_s, barycentric=0, fch1=400.0, refdm=500.0)
    sinoflow(f"pulsar in.tim {SMALL_BOUNDS} {POSITION} --site 38.4331,-79.8398,824 --out out")
    (found,) = detections()
    assert found["f0_hz"] == pytest.approx(SMALL.f0_hz, abs=4 * found["f0_err_hz"])
    late_s = ((found["tasc_mjd"] - MJD) * 86400 - SMALL.tasc_s + 250) % 500 - 250
    assert abs(late_s) < 4 * found["tasc_err_s"] < dispersion_s / 3
    seen_hz = SMALL.f0_hz * (t_s[-1] - t_s[0]) / T_S[-1]
    assert found["topo_f0_hz"] == pytest.approx(seen_hz, abs=4 * found["topo_f0_err_hz"])
    assert abs(seen_hz - SMALL.f0_hz) > 10 * found["f0_err_hz"]  # so the frames cannot be confused
    middle_s = (found["epoch_mjd"] - MJD) * 86400 + dispersion_s
    assert middle_s == pytest.approx(t_s[SAMPLES // 2], abs=1e-5)


@pytest.mark.parametrize("site", ["gbt", None])
def test_an_isolated_pulsar_seen_from_the_turning_earth_has_no_orbit(site):
    # Over six hours, Earth's spin bends this pulsar's phase by about a quarter of a turn.
    pulsar, tsamp_s, mjd = Pulsar(61.3), 0.007, MJD + 0.125
    t_s = barycentric_s(np.arange(3 << 20) * tsamp_s, mjd)
    record(pulsar, 100, t_s, tsamp=tsamp_s, tstart=mjd, barycentric=0)
    bounds = "--spin 60:63 --pb 3h:12h --a1-max 0.02 --harmonics 1"
    done = sinoflow(f"pulsar in.tim {bounds} {POSITION} --out out {'--site gbt' if site else ''}")
    (found,) = detections()
    assert found["orbit"] == "none"
    assert [found[key] for key in ("pb_s", "a1_lts", "tasc_mjd", "topo_pb_s")] == 4 * [None]
    assert "BINARY" not in read_par(found)
    assert found["f0_hz"] == pytest.approx(pulsar.f0_hz, abs=4 * found["f0_err_hz"])
    assert found["site"] == (site or "geocentre")
    assert ("geocentre" in done.stderr) == (found["f0_err_hz"] > 1e-6 * 61.3) == (site is None)

    sinoflow(f"pulsar in.tim {bounds} --time-frame barycentric --out mislabelled")
    assert detections("mislabelled")[0]["orbit"] != "none"


@pytest.mark.parametrize("keys", [{}, {"src_raj": 0.0, "src_dej": 0.0}])
def test_without_a_position_results_stay_topocentric(keys):
    record(Pulsar(31.7), 50, T_S[:32768], barycentric=0, **keys)
    done = sinoflow("pulsar in.tim --a1-max 0 --site gbt --out out")
    (found,) = detections()
    assert (found["time_frame"], found["site"]) == ("topocentric", None)
    assert found["f0_hz"] == found["topo_f0_hz"]
    assert "--ra" in done.stderr
    assert "# Topocentric" in Path(f"out/{found['id']}.par").read_text()


def test_header_text_stays_one_word_of_the_par():
    record(Pulsar(31.7), 50, T_S[:32768], source_name="../é $(x)\nF0 1")
    sinoflow("pulsar in.tim --a1-max 0 --out out")
    par = read_par(detections()[0])
    assert re.fullmatch(r"\w+", par["PSRJ"])
    assert float(par["F0"]) == pytest.approx(31.7, abs=0.01)


def refusal(options):
    done = sinoflow(f"pulsar in.tim --a1-max 0 {options} --out out", status=2)
    assert not Path("out").exists()
    (line,) = done.stderr.splitlines()
    return line


def label(known, options="--a1-max 0"):
    Path("known.txt").write_text(known)
    sinoflow(f"pulsar in.tim {options} --known known.txt --out out")
    (found,) = detections()
    return found["known"], found["known_harmonic"]


@pytest.mark.parametrize(
    ("known", "wanted"),
    [
        ("PSRJ A\nF0 3.17D+01 1 2.0d-9\nC a comment\nJUMP -f x 0.1\n", ("A", "1")),
        ("PSR A\nF0 11.1111\nPSRJ B\nP0 0.0630914826 3\nDM 30\nPSRB C\nF0 5.4321\n", ("B", "2")),
        ("F0 95.10000\nPSRJ A\n@---\nF0 7.77777\nPSRJ B\n", ("A", "1/3")),
        ("PSRJ A\nF0 31.78640\nF1 -1D-9\nPEPOCH 58000.5\n", ("A", "1")),
        ("PSRJ A\nF0 31.72000\nPB 0.1\nA1 1.4\n", ("A", "1")),
        ("PSRJ A\nF0 31.72000\n", (None, None)),
        ("PSRJ A\nF0 31.70000\nDM 200\n", (None, None)),
        ("PSRJ A\nF0 31.70000\nRAJ 18:00\nDECJ -00:45\n", (None, None)),
        ("PSRJ A\nF0 31.70000\nRAJ 06:22\nDECJ -00:45\n", ("A", "1")),
        ("# mine\nA 15.8500\nB 31.7000 30\n", ("B", "1")),
        ("DM ; Notes ; Name ; F0 (Hz)\n200;;A;31.700\n;x;47 Tuc B;15.850\n", ("47 Tuc B", "2")),
        ("name,f0_hz,dm\r\nA,21.13333,31\r\n", ("A", "3/2")),
        ("#;PSRJ;P0;DM;\n;;(s);(cm^-3 pc);\n1;A;*;*;\n2;B;0.031546;30.1;\n", ("B", "1")),
        ("#  PSRJ  F0         DM\n         (Hz)\n----\n1  A     31.700  2  *  0\n", ("A", "1")),
        ("PSRJ A\nDM 4\n@---\nPSRJ B ab01\nP0 0.0315457 2 ab01\n@---\n", ("B", "1")),
    ],
)
def test_known_pulsars_and_their_harmonics_are_labelled(known, wanted):
    record(Pulsar(31.7), 50, T_S[:32768], refdm=30.0)
    assert label(known, f"--a1-max 0 {POSITION}") == wanted


def test_skipped_entries_give_one_warning():
    record(Pulsar(31.7), 50, T_S[:32768])
    Path("known.txt").write_text("PSRJ,F0\nA,*\nB,31.700\nC,*\n")
    done = sinoflow("pulsar in.tim --a1-max 0 --known known.txt --out out")
    assert done.stderr.count("skipped 2 of 3 entries. The first is on line 2: A has no F0") == 1
    assert detections()[0]["known"] == "B"


def test_a_known_binary_is_labelled_from_a_real_par(data):
    ter5a = Pulsar(86.481637, 6535.8, 0.11964, 100)
    write_sigproc("in.tim", series(ter5a, 50, 65536, TSAMP_S), tsamp=TSAMP_S, refdm=242.0)
    assert label((data / "radio/Ter5A.par").read_text(), "--harmonics 2") == ("1748-2446A", "1")


@pytest.mark.parametrize(
    ("known", "naming"),
    [
        ("PSRJ A\nF0 fast\n", "known.txt:2:"),
        ("PSRJ A\nDM 3\nPSRJ B\nDM 4\n", "known.txt:1: A has no F0 or P0"),
        ("PSRJ A\nP0 0\n", "known.txt:2:"),
        ("PSRJ A\nF0 3\nDM", "known.txt:3:"),
        ("A 3.1\nB;31,7\n", "known.txt:2:"),
        ("A,,30\n", "known.txt:1:"),
        ("A 31,7\n", "known.txt:1:"),
        ("name period\nA 0.1\n", "known.txt:2: the unit"),
        ("31.7 30\n", "known.txt:1:"),
        ("# nothing\n", "known.txt: no pulsars"),
    ],
)
def test_a_bad_list_of_known_pulsars_is_refused(known, naming):
    record(Pulsar(31.7), 0, T_S[:32768])
    Path("known.txt").write_text(known)
    assert naming in refusal("--known known.txt")


@pytest.mark.parametrize("site", ["atlantis", "38.4,-79.8", "882589,-4924872,3943729"])
def test_a_bad_site_is_refused(site):
    record(Pulsar(31.7), 0, T_S[:32768])
    assert "--site" in refusal(f"--site {site}")
