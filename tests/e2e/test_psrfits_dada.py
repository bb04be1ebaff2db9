"""PSRFITS and PSRDADA files."""

from pathlib import Path

import numpy as np
import pytest
from radio_files import MHZ, TSAMP_S, source_bytes, write_dada, write_psrfits
from recordings import MJD, Pulsar, filterbank
from running import detections, info, refused, sinoflow, summary

BYTES = (128 + 10 * filterbank(Pulsar(12.3), 40, 20000, TSAMP_S, MHZ, dm=20)).round().astype("u1")
ROWS = BYTES.reshape(200, 100, 1, 8)
SEARCH = "--dm 20 --a1-max 0 --out out"


def power(path, nchans=8):
    return np.frombuffer(source_bytes(path), "f4").reshape(-1, nchans)


def seconds_after_start(found):
    return 86400 * (found["tstart_mjd"] - MJD)


@pytest.mark.launch
def test_the_real_psrfits_file_gives_its_known_power(data):
    path = data / "radio/parkes_4bit.sf"
    sums = power(path, 416).sum(1, "f8")
    assert len(sums) == 4096
    assert sums[:3] == pytest.approx([9.17840e9, 6.80629e9, 5.98649e9], rel=1e-6)
    found = info(path)
    assert found["tstart_mjd"] == pytest.approx(58543 + 28543.3605 / 86400, abs=2e-11)
    wanted = {"fch1_mhz": 4028, "foff_mhz": -8, "nbits": 4, "nifs": 4, "summed_ifs": 2, "beam": 1}
    assert {key: found[key] for key in wanted} == wanted


def test_the_real_voltages_have_a_header_and_no_search(data):
    path = data / "radio/sample.dada"
    found = info(path)
    wanted = {"format": "psrdada", "values": "voltages", "nsamples": 16000, "fch1_mhz": 320}
    assert {key: found[key] for key in wanted} == wanted
    assert found["tsamp_s"] == pytest.approx(62.5e-9)
    # 01:37:40, and then 6.4e9 bytes at 64e6 a second.
    assert found["tstart_mjd"] == pytest.approx(56475 + (5860 + 100) / 86400, abs=2e-11)
    refused("pulsar", path, naming="voltages, not detected power")


@pytest.mark.launch
@pytest.mark.parametrize(
    ("nbits", "signed", "pol_type", "summed", "scales"),
    [
        (1, 0, "AABBCRCI", 2, 12),
        (2, 0, "IQUV", 1, 12),
        (4, 1, "AABBCRCI", 2, 3),
        (8, 0, "AABBCRCI", 2, 3),
        (8, 1, "IQUV", 1, 12),
        (16, 1, "AABBCRCI", 2, 12),
        (32, 1, "AABBCRCI", 2, 12),
    ],
)
def test_psrfits_values_follow_the_formula(nbits, signed, pol_type, summed, scales):
    random = np.random.default_rng(nbits)
    levels = 2 ** min(nbits, 16)
    raw = random.integers(0, levels, (5, 333, 4, 3)) - signed * levels // 2
    scale, offset = random.uniform(1, 9, (2, 5, scales)).astype("f4")
    weight = random.uniform(0.5, 1, (5, 3)).astype("f4")
    weight[2, 1] = 0
    columns = {"DAT_SCL": scale, "DAT_OFFS": offset, "DAT_WTS": weight}
    write_psrfits("in.sf", raw, nbits, (), columns, POL_TYPE=pol_type, SIGNINT=signed, ZERO_OFF=0.5)
    values = (raw - 0.5) * scale.reshape(5, 1, -1, 3) + offset.reshape(5, 1, -1, 3)
    wanted = values[:, :, :summed].sum(2) * np.where(weight, weight, np.nan)[:, None]
    np.testing.assert_allclose(power("in.sf", 3), wanted.reshape(-1, 3), atol=1e-5 * levels)


@pytest.mark.launch
@pytest.mark.parametrize(
    "changes",
    [
        {"ZERO_OFF": "*", "SIGNINT": "*", "NSUBOFFS": "*", "NSTOT": "*", "primary": {"IBEAM": ""}},
        {"NCHAN": "8", "TBIN": "1.0D-3", "CHAN_BW": 99.0},
        {"columns": {"OFFS_SUB": np.zeros(200)}},
        {"columns": dict.fromkeys(["OFFS_SUB", "DAT_SCL", "DAT_OFFS", "DAT_WTS"])},
        {"columns": {"DAT_FREQ": None}, "CHAN_BW": -20.0, "primary": {"OBSFREQ": 430.0}},
    ],
)
def test_psrfits_reads_the_same_however_it_was_written(changes):
    write_psrfits("in[1].sf", ROWS, **changes)  # CFITSIO can take brackets for a filter
    found = info("in[1].sf")
    assert (found["fch1_mhz"], found["foff_mhz"], found["tsamp_s"]) == (500, -20, TSAMP_S)
    assert (found["tstart_mjd"], found["ra_deg"], found["dec_deg"]) == (MJD, 90, -0.5)
    assert np.array_equal(power("in[1].sf"), BYTES)


@pytest.mark.launch
def test_lost_rows_keep_time(backend):
    kept = np.r_[0:30, 31:90, 127:200]
    write_psrfits("in.sf", ROWS[kept], columns={"OFFS_SUB": (kept + 0.5) * 0.1})
    wanted = np.zeros_like(ROWS)
    wanted[kept] = ROWS[kept]
    assert np.array_equal(power("in.sf"), wanted.reshape(-1, 8))
    blanked = np.where(wanted, wanted, np.nan).astype("f4")
    sinoflow(f"pulsar {SEARCH} --backend {backend}", write_dada("blanked.dada", blanked))
    (reference,) = detections()
    assert "lost 38 of its rows" in sinoflow(f"pulsar in.sf {SEARCH} --backend {backend}").stderr
    (found,) = detections()
    assert found["f0_hz"] == pytest.approx(12.3, abs=0.005)
    assert found["folded_snr"] == pytest.approx(reference["folded_snr"], rel=0.02)
    counts = summary()["counts"]
    assert (counts["samples_out"], counts["samples_lost"]) == (20000, 3800)


@pytest.mark.parametrize(
    "later",
    [
        {"columns": {"OFFS_SUB": (np.arange(110, 200) + 0.5) * 0.1}},
        {"columns": {"OFFS_SUB": np.zeros(90)}, "NSUBOFFS": 110},
        {"NSUBOFFS": 110},
        {"primary": {"STT_SMJD": 43210}},
    ],
)
def test_a_later_psrfits_file_finds_its_place(later):
    write_psrfits("a.sf", ROWS[:100])
    write_psrfits("b.sf", ROWS[110:], **later)
    assert seconds_after_start(info("b.sf")) == pytest.approx(11, abs=1e-5)
    sinoflow(f"pulsar a.sf b.sf {SEARCH}")
    counts = summary()["counts"]
    assert (counts["samples_out"], counts["samples_lost"], counts["detections"]) == (20000, 1000, 1)


def test_the_padding_of_the_last_row_is_left_out():
    assert info(write_psrfits("in.sf", ROWS, NSTOT=19950))["nsamples"] == 19950


def test_a_cut_psrfits_file_is_searched_to_its_last_whole_row():
    whole = Path(write_psrfits("in.sf", ROWS)).read_bytes()
    Path("in.sf").write_bytes(whole[: 2 * 2880 + 50 * 2880 + 7])
    assert "cut off" in sinoflow(f"pulsar in.sf {SEARCH}").stderr
    rows = 50 * 2880 // (8 + 8 * (8 + 3 * 4) + 800)
    counts = summary()["counts"]
    assert (counts["samples_out"], counts["samples_lost"]) == (100 * rows, 100 * (200 - rows))
    assert detections()[0]["f0_hz"] == pytest.approx(12.3, abs=0.01)
    for length in (9, 1000, 2880, 4000, 5760, 6000):
        Path("in.sf").write_bytes(whole[:length])
        refused("pulsar in.sf", naming="cut off")
    refused("pulsar - --window 9", naming="from a pipe", piped=whole[:9000])


@pytest.mark.parametrize(
    ("changes", "naming"),
    [
        ({"primary": {"OBS_MODE": "PSR"}}, "folded profiles"),
        ({"EXTNAME": "EVENTS"}, "no SUBINT table"),
        ({"TBIN": "*"}, "--tsamp"),
        ({"NSBLK": None}, "NSBLK"),
        ({"NBITS": 4}, "DATA column"),
        ({"NCHAN": 2**30}, "nchans"),
        ({"columns": {"DAT_SCL": np.ones((3, 2))}}, "fewer entries"),
        ({"columns": {"OFFS_SUB": np.array([0.25, 0.15, 0.05])}}, "row 2"),
        ({"columns": {"OFFS_SUB": np.array([0.05, 0.15, 1e30])}}, "row 3"),
        ({"columns": {"DAT_FREQ": np.tile(np.geomspace(100, 900, 8), (3, 1))}}, "evenly"),
    ],
)
def test_a_bad_psrfits_file_is_refused(changes, naming):
    refused("pulsar --dm 1", write_psrfits("in.sf", ROWS[:3], **changes), naming=naming)


@pytest.mark.parametrize(
    ("samples", "keys"),
    [
        (BYTES, {}),
        ((BYTES - 128.0).astype("i1"), {"HDR_SIZE": 8192, "STATE": "Intensity"}),
        (BYTES.astype("f4"), {"NBIT": -32, "HDR_VERSION": "", "UTC_START": "", "MJD_START": MJD}),
        (BYTES[:, ::-1].astype("u2"), {"BW": 160}),
    ],
)
def test_a_pulsar_is_found_in_psrdada_power(backend, samples, keys):
    sinoflow(f"pulsar {SEARCH} --backend {backend}", write_dada("in.dada", samples, **keys))
    (found,) = detections()
    assert found["f0_hz"] == pytest.approx(12.3, abs=0.005)
    assert found["folded_snr"] == pytest.approx(40, rel=0.1)
    assert (found["target"], found["ra_deg"], found["dec_deg"]) == ("J0600-0030", 90, -0.5)
    read = summary()["input"]
    assert (read["tstart_mjd"], read["nsamples"]) == (MJD, 20000)
    assert read["fch1_mhz"] == (360 if "BW" in keys else 500)


def test_psrdada_comes_through_a_pipe():
    piped = Path(write_dada("in.dada", BYTES)).read_bytes()
    sinoflow(f"pulsar - --window 20 --hop 20 {SEARCH}", piped=piped)
    assert detections()[0]["f0_hz"] == pytest.approx(12.3, abs=0.005)


@pytest.mark.launch
@pytest.mark.parametrize(
    ("order", "axes"), [("", (0, 2, 1)), ("TFP", (0, 2, 1)), ("TPF", (0, 1, 2))]
)
def test_psrdada_products_are_read_in_their_order(order, axes):
    products = np.arange(1000 * 4 * 8, dtype="f4").reshape(1000, 4, 8)
    write_dada("in.dada", products.transpose(axes), NPOL=4, STATE="Stokes", ORDER=order)
    assert source_bytes("in.dada") == products.tobytes()
    assert info("in.dada")["summed_ifs"] == 1


def test_psrdada_files_are_placed_by_their_offset():
    write_dada("a.dada", BYTES[:9000])
    write_dada("b.dada", BYTES[9500:], OBS_OFFSET=9500 * 8)
    assert seconds_after_start(info("b.dada")) == pytest.approx(9.5, abs=1e-5)
    sinoflow(f"pulsar a.dada b.dada {SEARCH}")
    counts = summary()["counts"]
    assert (counts["samples_out"], counts["samples_lost"], counts["detections"]) == (20000, 500, 1)


@pytest.mark.parametrize(
    ("keys", "naming"),
    [
        ({"NDIM": 2}, "voltages"),
        ({"STATE": "Nyquist"}, "voltages"),
        ({"TSAMP": 0.025}, "voltages"),
        ({"TSAMP": ""}, "--tsamp"),
        ({"TSAMP": "fast"}, 'TSAMP cannot be "fast"'),
        ({"UTC_START": "noon"}, "UTC_START"),
        ({"NCHAN": 0}, "nchans"),
        ({"ORDER": "FT"}, "ORDER FT"),
        ({"NPOL": 2, "NBIT": 2}, "ORDER TPF"),
        ({"HDR_SIZE": -1}, "HDR_SIZE"),
    ],
)
def test_a_bad_psrdada_file_is_refused(keys, naming):
    refused("pulsar --dm 1", write_dada("in.dada", BYTES, **keys), naming=naming)


def test_a_psrdada_file_cut_in_its_header_is_refused():
    whole = Path(write_dada("in.dada", BYTES)).read_bytes()
    for length in (20, 300, 4095):
        Path("in.dada").write_bytes(whole[:length])
        refused("pulsar in.dada", naming="cut off")
