"""Faint pulsars, false alarms, zap lists, and series that must be made to fit."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from recordings import Pulsar, filterbank, series, write_sigproc
from running import detections, info, refused, sinoflow, summary
from test_pulsar import SAMPLES, SMALL, SMALL_BOUNDS, TSAMP_S

DRAWS = (
    "sensitivity --json --window 300 --tsamp 4ms --pulsar-f0 31.7 --pulsar-pb 300 --pulsar-a1 0.04 "
    "--spin 10:50 --pb 200:600 --a1-max 0.05 --harmonics 2"
)


def tally(options):
    (point,) = json.loads(sinoflow(f"{DRAWS} {options}").stdout)["points"]
    return point


def test_climbing_finds_what_the_hough_transform_alone_cannot(backend):
    options = f"--snr 9 --draws 20 --backend {backend}"
    assert tally(options)["found"] >= tally(f"{options} --candidates 0")["found"] + 5


@pytest.mark.full_size
def test_noise_gives_no_more_false_alarms_than_were_asked_for(backend):
    point = tally(f"--snr 0 --draws 200 --false-alarms 1 --backend {backend}")
    print(point)
    assert 10 < point["false_alarms"] <= 200


def test_near_misses_are_listed(backend):
    write_sigproc("in.tim", series(SMALL, 14, SAMPLES, TSAMP_S), tsamp=TSAMP_S)
    sinoflow(f"pulsar in.tim {SMALL_BOUNDS} --false-alarms 1e-30 --out out --backend {backend}")
    misses = [json.loads(line) for line in Path("out/candidates.jsonl").read_text().splitlines()]
    assert not detections()
    assert misses[0]["f0_hz"] == pytest.approx(SMALL.f0_hz, abs=1e-3)
    assert [miss["expected"] for miss in misses] == sorted(miss["expected"] for miss in misses)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("hum.birds", "\ufeff# freq width harmonics\r\n 20.0\t0.01 2 1 0 \r\n"),
        ("hum.zaplist", "20 0.01\n\nB 40.002 0.004\n"),
        ("HUM.ZAP", "19.99 20.01\n39.99 40.01"),
    ],
)
def test_zapped_lines_are_not_reported(backend, name, text):
    hum = sum(0.05 * np.sin(2 * np.pi * hz * TSAMP_S * np.arange(SAMPLES)) for hz in (20, 40))
    write_sigproc("in.tim", (series(SMALL, 20, SAMPLES, TSAMP_S) + hum).astype("f4"), tsamp=TSAMP_S)
    Path(name).write_text(text, "utf-8")
    sinoflow(f"pulsar in.tim {SMALL_BOUNDS} --zap {name} --out out --backend {backend}")
    assert [round(found["f0_hz"], 2) for found in detections()] == [SMALL.f0_hz]


@pytest.mark.parametrize(
    ("name", "text", "naming"),
    [
        ("a.txt", "60 1", "name it .birds"),
        ("a.zap", "1 2\n60 0.1", "a.zap:2: expected low and high"),
        ("a.zaplist", "60", "a.zaplist:1"),
        ("a.birds", "60,5 0,1", "a.birds:1"),
    ],
)
def test_a_bad_zap_list_is_refused_by_line(name, text, naming):
    write_sigproc("in.tim", series(SMALL, 0, 5000, TSAMP_S), tsamp=TSAMP_S)
    Path(name).write_text(text)
    refused(f"pulsar in.tim --zap {name}", naming=naming)


def test_prestos_own_birds_file_is_read(data):
    write_sigproc("in.tim", series(SMALL, 0, 5000, TSAMP_S), tsamp=TSAMP_S)
    sinoflow("pulsar in.tim --out out --zap", data / "radio/Lband.birds")
    rows = np.loadtxt(data / "radio/Lband.birds", ndmin=2)
    assert summary()["settings"]["zapped_ranges"] == rows[:, 2].sum()


def test_real_noise_gives_no_binary_and_hides_none(data, backend):
    real = data / "radio/palfa.tim"
    search = f"--pb 10m:4h --a1-max 0.1 --spin 1:400 --out out --backend {backend} --zap"
    sinoflow("pulsar", real, *search.split(), data / "radio/palfa.zap")
    print(detections())
    assert [found for found in detections() if found["orbit"] != "none"] == []

    header = info(real)
    noise = np.frombuffer(
        real.read_bytes()[-header["nsamples"] :], "i1" if header["signed"] else "u1"
    )
    noise = noise[:2855000].astype("f4")
    pulsar, deviation = Pulsar(211.3, 900, 0.02, 300), np.diff(noise).std() / 2**0.5
    pulses = pulsar.pulses(np.arange(len(noise)) * header["tsamp_s"], 25 * deviation)
    write_sigproc("in.tim", (noise + pulses).astype("f4"), tsamp=header["tsamp_s"], barycentric=0)
    sinoflow(f"pulsar in.tim {search}", data / "radio/palfa.zap")
    (binary,) = [found for found in detections() if found["orbit"] != "none"]
    assert binary["f0_hz"] == pytest.approx(pulsar.f0_hz, abs=0.1)


@pytest.fixture
def fast_filterbank():
    mhz = 1500 - 30.0 * np.arange(4)
    samples = 128 + 16 * filterbank(SMALL, 30, 4 * SAMPLES + 3, TSAMP_S / 4, mhz, dm=50)
    write_sigproc(
        "in.fil",
        samples.round().astype("u1"),
        nchans=4,
        nbits=8,
        tsamp=TSAMP_S / 4,
        fch1=1500.0,
        foff=-30.0,
    )


@pytest.mark.usefixtures("fast_filterbank")
def test_a_downsampled_8_bit_series_finds_the_same_pulsar(backend):
    search = f"pulsar in.fil --dm 50 {SMALL_BOUNDS} --backend {backend}"
    sinoflow(f"{search} --out whole")
    sinoflow(f"{search} --downsample 3 --series-bits 8 --out out")
    (whole,), (packed,) = detections("whole"), detections()
    assert packed["folded_snr"] == pytest.approx(whole["folded_snr"], rel=0.04)
    assert packed["pb_s"] == pytest.approx(whole["pb_s"], abs=whole["pb_err_s"])
    assert packed["tasc_mjd"] == pytest.approx(whole["tasc_mjd"], abs=1e-5)
    assert summary()["counts"]["samples_out"] == 4 * SAMPLES + 3


@pytest.mark.usefixtures("fast_filterbank")
def test_a_series_is_made_to_fit_and_its_loss_is_said(backend):
    search = "pulsar in.fil --dm 0:50 --dm-trials 100 --spin 5:200 --a1-max 0 --out out"
    done = sinoflow(f"{search} --memory 205M --backend {backend}")
    settings = summary()["settings"]
    assert (settings["series_bits"], settings["downsample"]) == (8, 2)
    assert "harmonics above 500 Hz are lost" in done.stderr
    assert summary()["device"]["peak_bytes"] <= settings["planned_bytes"] <= 205 << 20
    refused(f"{search} --memory 120M", naming="--memory")


def test_the_plan_is_printed_and_nothing_is_searched():
    write_sigproc("in.tim", series(SMALL, 0, SAMPLES, TSAMP_S), tsamp=TSAMP_S)
    plan = sinoflow(f"pulsar in.tim {SMALL_BOUNDS} --plan --out out").stdout
    assert not Path("out").exists()
    sinoflow(f"pulsar in.tim {SMALL_BOUNDS} --out out")
    rungs = summary()["settings"]["rungs"]
    table = [line.split() for line in plan.splitlines() if line[:6].strip().isdigit()]
    assert [(int(row[0]), int(row[2])) for row in table] == [
        (rung["rows"], rung["templates"]) for rung in rungs
    ]
    assert f"{sum(rung['voxels'] for rung in rungs):.3g} Hough voxels" in plan
    refused("pulsar in.tim --plan --memory 9M", naming="--memory")


@pytest.mark.parametrize("seed", range(4))
def test_a_very_bright_binary_leaves_no_ghost(backend, seed):
    write_sigproc(
        "in.tim", series(SMALL, 150 * (1 + seed % 2), SAMPLES, TSAMP_S, seed), tsamp=TSAMP_S
    )
    sinoflow(f"pulsar in.tim {SMALL_BOUNDS} --out out --backend {backend}")
    assert [round(found["f0_hz"], 3) for found in detections()] == [SMALL.f0_hz]


@pytest.mark.full_size
def test_twenty_bright_pulsars_hide_no_faint_binary(backend):
    spins = np.random.default_rng(4).uniform(20, 240, 20)
    samples, tsamp_s = 4 * SAMPLES, TSAMP_S / 4
    total = series(SMALL, 14, samples, tsamp_s)
    for hz in spins:
        total += Pulsar(hz).pulses(np.arange(samples) * tsamp_s, 100)
    write_sigproc("in.tim", total, tsamp=tsamp_s)
    sinoflow(
        f"pulsar in.tim {SMALL_BOUNDS} --spin 5:250 --a1-max 0.06 --out out --backend {backend}"
    )
    found = detections()
    assert sorted(each["f0_hz"] for each in found) == pytest.approx(
        sorted([*spins, SMALL.f0_hz]), abs=1e-3
    )
    assert [each["orbit"] for each in found] == 20 * ["none"] + ["measured"]


def test_a_signal_that_is_strongest_at_dm_0_is_set_aside(backend):
    mhz = 500 - 20.0 * np.arange(8)
    samples = filterbank(SMALL, 30, SAMPLES, TSAMP_S, mhz, dm=3)
    samples += Pulsar(43.3).pulses(np.arange(SAMPLES) * TSAMP_S, 5)[:, None]  # too faint to clean
    write_sigproc("in.fil", samples.astype("f4"), nchans=8, tsamp=TSAMP_S, fch1=500.0, foff=-20.0)
    done = sinoflow(f"pulsar in.fil --dm 0:5 {SMALL_BOUNDS} --out out --backend {backend}")
    (found,) = detections()
    first_miss = json.loads(Path("out/candidates.jsonl").read_text().splitlines()[0])
    assert (round(found["f0_hz"], 2), round(first_miss["f0_hz"], 2)) == (SMALL.f0_hz, 43.3)
    assert "strongest at DM 0" in done.stderr
    assert Image.open(f"out/{found['id']}.png").size == (1000, 790)  # with its panel of DMs
