"""Radio files as they really come."""

import struct
from pathlib import Path

import numpy as np
import pytest
from radio_files import MHZ, source_bytes
from recordings import Pulsar, filterbank, series, sigproc_header, write_sigproc
from running import detections, info, launch, refused, sinoflow, summary

SERIES = series(Pulsar(12.3), 30, 20000, 1e-3)
BAND_KEYS = [("tsamp", "s"), ("fch1", "mhz"), ("foff", "mhz")]


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("GBT_J1807-0847.dat", {"format": "presto", "nsamples": 131072, "tsamp_s": 163.84e-6}),
        ("GBT_J1807-0847.inf", {"format": "presto", "nchans": 1, "dm": 112.3802}),
        ("GBT_J1807-0847.tim", {"format": "sigproc", "nsamples": 131130, "foff_mhz": None}),
        ("parkes_1bit.fil", {"nchans": 832, "nbits": 1, "nsamples": 4096}),
        ("parkes_4bit.fil", {"nchans": 832, "nbits": 4, "nsamples": 4096}),
        ("fake_presto_radio.dat", {"nsamples": 16, "tsamp_s": 64e-6}),
        ("fake_presto_radio_breaks.dat", {"nsamples": 16}),
        ("fake_presto_xray.dat", {"nsamples": 16, "dm": None}),
        ("fake_sigproc_float32.tim", {"nsamples": 16, "nbits": 32}),
        ("fake_sigproc_int8.tim", {"nsamples": 16, "signed": True}),
        ("fake_sigproc_uint8.tim", {"nsamples": 16, "signed": False}),
        ("fake_sigproc_uint8_nosignedkey.tim", {"nsamples": 16, "signed": False}),
    ],
)
def test_real_headers_are_understood(data, name, wanted):
    found = info(data / "radio" / name)
    assert {key: found[key] for key in wanted} == wanted


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("fake_presto_xray.dat", ""),
        ("parkes_1bit.fil", "--dm 0:5"),
        ("parkes_4bit.sf", "--dm 5"),
        ("28.fil", "--dm 474"),
    ],
)
def test_short_real_files_run_to_their_end(data, backend, name, options):
    sinoflow(f"pulsar {options} --out out --backend {backend}", data / "radio" / name)
    counts = summary()["counts"]
    assert counts["samples_in"] == counts["samples_out"] == info(data / "radio" / name)["nsamples"]


@pytest.mark.launch
def test_a_real_burst_is_dedispersed_to_its_known_sample(data, backend):
    launch(
        f"sinoradiosrc input={data}/radio/28.fil backend={backend} ! sinoclean ! "
        "sinodedisperse dm=474 ! filesink location=series"
    )
    assert np.fromfile("series", "f4").argmax() == 1602


@pytest.mark.launch
@pytest.mark.parametrize(
    ("name", "first", "mean"),
    [
        ("parkes_1bit.fil", [0, 1, 1, 0], 0.5010),
        ("parkes_2bit.fil", [1, 2, 2, 0], 1.5115),
        ("parkes_4bit.fil", [7, 8, 8, 5], 7.5292),
        ("parkes_8bit_1.fil", [113, 136, 142, 92], 127.9962),
    ],
)
def test_one_real_recording_reads_at_every_depth(data, backend, name, first, mean):
    path = data / "radio" / name
    nbits = info(path)["nbits"]
    packed = np.frombuffer(source_bytes(path), "u1")
    samples = (packed[:, None] >> np.arange(0, 8, nbits, "u1") & 2**nbits - 1).reshape(4096, 832)
    assert list(samples[0, :4]) == first
    assert samples.mean() == pytest.approx(mean, abs=5e-5)

    # The graph unpacks them as this test does: a byte for each sample gives the same series.
    write_sigproc("bytes.fil", samples, nchans=832, nbits=8, tsamp=1.0, fch1=1.0, foff=1.0)
    band = " ".join(f"{key}={info(path)[f'{key}_{unit}']}" for key, unit in BAND_KEYS)
    for source, out in [(path, "packed"), ("bytes.fil", "bytes")]:
        launch(
            f"sinoradiosrc input={source} {band} backend={backend} ! sinoclean ! "
            f"sinodedisperse dm=10 ! filesink location={out}"
        )
    assert np.corrcoef(np.fromfile("packed", "f4"), np.fromfile("bytes", "f4"))[0, 1] > 0.99


@pytest.mark.launch
@pytest.mark.parametrize(
    "name",
    [
        *(f"fake_presto_{kind}.dat" for kind in ("radio", "radio_breaks", "xray")),
        *(f"fake_sigproc_{kind}.tim" for kind in ("float32", "int8", "uint8", "uint8_nosignedkey")),
    ],
)
def test_every_header_form_leads_to_the_same_samples(data, name):
    found = info(data / "radio" / name)
    dtype = "f4" if found["nbits"] == 32 else "i1" if found["signed"] else "u1"
    samples = np.frombuffer(source_bytes(data / "radio" / name), dtype)
    assert (len(samples), samples.mean()) == (16, 7.5)


@pytest.mark.launch
def test_the_constant_end_of_real_noise_keeps_time_and_has_no_weight(data, backend):
    path, constant_from = data / "radio/palfa.tim", 2855754
    launch(
        f"sinoradiosrc input={path} backend={backend} ! sinoclean ! sinodedisperse "
        "! filesink location=series"
    )
    values = np.fromfile("series", "f4")
    assert len(values) == info(path)["nsamples"] == 2**22
    assert not values[constant_from + 256 :].any()
    assert np.count_nonzero(values) > 0.8 * constant_from
    assert np.flatnonzero(np.diff(np.frombuffer(source_bytes(path), "u1")))[-1] + 1 == constant_from


def search_filterbank(samples, **keys):
    band = {"nchans": 8, "tsamp": 1e-3, "fch1": MHZ[0], "foff": -20.0, **keys}
    write_sigproc("in.fil", samples.astype("f4"), **band)
    done = sinoflow("pulsar in.fil --dm 20 --a1-max 0 --out out")
    (found,) = detections()
    return pytest.approx((found["f0_hz"], found["folded_snr"]), rel=1e-4), done.stderr


def test_the_layout_of_a_filterbank_does_not_change_its_result():
    samples = filterbank(Pulsar(12.3), 30, 20000, 1e-3, MHZ, dm=20)
    plain = search_filterbank(samples)[0].expected
    assert plain == pytest.approx((12.3, 30), rel=0.1)
    assert search_filterbank(samples, data_type=0)[0] == plain
    assert search_filterbank(samples, data_type=1, refdm=99.0)[0] == plain
    assert search_filterbank(samples[:, ::-1], fch1=MHZ[-1], foff=20.0)[0] == plain

    other = 5 * np.random.default_rng(1).standard_normal(samples.shape)
    found, said = search_filterbank(np.stack([samples - other, other, other, other], 1), nifs=4)
    assert found == plain
    assert "4 products, and the first two are added" in said


def test_an_unknown_site_is_not_taken_for_the_barycentre():
    for telescope in (0, 999, None):
        write_sigproc("in.tim", SERIES, tsamp=1e-3, barycentric=None, telescope_id=telescope)
        assert info("in.tim")["time_frame"] == "topocentric"


@pytest.mark.parametrize("value", [7, 2.5, "some text", b"\x01"])
def test_an_unknown_key_is_named_and_never_misread(value):
    write_sigproc("in.tim", SERIES, novelty=value, tsamp=1e-3)
    assert "novelty" in sinoflow("info in.tim").stderr
    assert info("in.tim")["tsamp_s"] == 1e-3


def test_an_unknown_key_of_unclear_size_is_refused():
    write_sigproc("in.tim", SERIES, novelty=b"\xff" * 3, tsamp=1e-3)
    refused("pulsar in.tim", naming="novelty")


@pytest.mark.parametrize(("claimed", "used"), [(30000, 20000), (10000, 10000)])
def test_the_smaller_length_is_taken_with_a_warning(claimed, used):
    write_sigproc("in.tim", SERIES, tsamp=1e-3, nsamples=claimed)
    assert "warning" in sinoflow("pulsar in.tim --out out").stderr
    assert summary()["counts"]["samples_in"] == used
    assert summary()["counts"]["samples_lost"] == claimed - used


@pytest.mark.parametrize("source", ["in.tim", "- --window 20"])
def test_a_stream_cut_inside_its_data_is_searched_with_a_warning(backend, source):
    cut = sigproc_header(tsamp=1e-3) + SERIES.tobytes()[:-4002]
    Path("in.tim").write_bytes(cut)
    done = sinoflow(f"pulsar {source} --out out --backend {backend}", piped=cut)
    assert "warning" in done.stderr
    assert "cut off" in summary()["warnings"][0]
    assert summary()["counts"]["samples_out"] == 18999
    assert detections()[0]["f0_hz"] == pytest.approx(12.3, abs=0.01)


def test_a_file_cut_anywhere_in_its_header_is_refused():
    header = sigproc_header(source_name="J0000", tsamp=1e-3)
    for length in range(1, len(header), 7):
        Path("in.tim").write_bytes(header[:length])
        refused("pulsar in.tim", naming="cut off")
    refused("pulsar - --window 9", naming="cut off", piped=header[:-3])
    refused("pulsar - --window 9", naming="not one whole sample", piped=header)


@pytest.mark.parametrize(
    ("keys", "naming"),
    [
        ({"tsamp": None}, "--tsamp"),
        ({"tsamp": float("nan")}, "--tsamp"),
        ({"tsamp": -1.0}, "tsamp cannot be -1"),
        ({"nbits": 3}, "nbits cannot be 3"),
        ({"nchans": 2**30}, "nchans"),
        ({"nchans": 4, "fch1": 1400.0}, "--foff"),
        ({"nchans": 4, "fch1": 1400.0, "foff": -1.0}, "--dm"),
        ({"source_name": struct.pack("<i", -5)}, "damaged"),
    ],
)
def test_a_bad_header_value_is_named(keys, naming):
    write_sigproc("in.fil", SERIES, **{"tsamp": 1e-3, **keys})
    refused("pulsar in.fil", naming=naming)


def test_options_supply_and_override_the_header():
    write_sigproc("in.fil", SERIES, nchans=4, src_dej=-3000.0, src_raj=60000.0)
    found = info("in.fil", "--tsamp 64us --fch1 1400 --foff -2 --nbits 8 --target B1 --tstart 5.5")
    assert (found["tsamp_s"], found["foff_mhz"], found["nsamples"]) == (64e-6, -2, 20000)
    assert (found["target"], found["tstart_mjd"]) == ("B1", 5.5)
    assert (found["ra_deg"], found["dec_deg"]) == (90, -0.5)


@pytest.mark.parametrize(("dtype", "level", "signed"), [("i1", 0, True), ("u1", 128, False)])
def test_an_unclear_sign_is_decided_from_the_data(dtype, level, signed):
    write_sigproc(
        "in.tim", (level + 10 * SERIES).astype(dtype), tsamp=1e-3, nbits=8, signed=b"\x01"
    )
    assert info("in.tim")["signed"] == signed
    assert info("in.tim", f"--signed {'no' if signed else 'yes'}")["signed"] != signed


def test_header_text_stays_text():
    name = b'../"\\\n\x1f\xff%s'
    write_sigproc("in.tim", SERIES, tsamp=1e-3, source_name=struct.pack("<i", len(name)) + name)
    sinoflow("pulsar in.tim --out out")
    assert detections()[0]["target"] == '../"\\??\ufffd%s'


@pytest.fixture
def inf():
    sinoflow("simulate pulsar in.dat --f0 12.3 --a1 0 --duration 20 --samples 20000")
    return Path("in.inf")


@pytest.mark.parametrize("options", ["--inf in.inf", "--tsamp 1ms"])
def test_a_presto_series_comes_through_standard_input(inf, options):
    sinoflow(
        f"pulsar - {options} --window 20 --hop 20 --out out", piped=Path("in.dat").read_bytes()
    )
    assert detections()[0]["f0_hz"] == pytest.approx(12.3, abs=0.01)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_an_inf_reads_the_same_however_it_was_saved(inf, encoding):
    clean = info("in.dat")
    lines = [
        "# édité",
        "",
        *(" ".join(line.split()) + " \t" for line in inf.read_text().split("\n")),
    ]
    inf.write_bytes("\r\n".join(lines).encode(encoding))
    assert info("in.dat") == clean


def test_a_missing_or_cut_inf_is_refused(inf):
    text = inf.read_text()
    for length in (20, text.index("Width of each") + 44, text.index("Dispersion")):
        inf.write_text(text[:length])
        refused("pulsar in.dat", naming="cut off")
    inf.unlink()
    refused("pulsar in.dat", naming="in.inf is missing")


@pytest.mark.parametrize("samples", [20000, 16382])  # the second puts the header across two blocks
def test_a_second_header_ends_the_search_and_is_named(samples):
    first = sigproc_header(tsamp=1e-3) + SERIES[:samples].tobytes()
    done = sinoflow("pulsar - --window 30 --hop 30 --out out", piped=first + first, status=2)
    assert "second SIGPROC header" in done.stderr
    assert samples <= summary()["counts"]["samples_out"] < samples + 4
    assert detections()[0]["f0_hz"] == pytest.approx(12.3, abs=0.01)
