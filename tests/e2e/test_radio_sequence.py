"""Several radio files in one run."""

import json
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from radio_files import TSAMP_S, source_bytes
from recordings import MJD, Pulsar, series, write_sigproc
from running import detections, info, launch, refused, sinoflow, started, summary

BYTES = (128 + 10 * series(Pulsar(12.3), 40, 20000, TSAMP_S)).round().astype("u1")
SEARCH = "--a1-max 0 --out out"


def write_part(path, first, end, samples=BYTES, **keys):
    keys = {"tsamp": TSAMP_S, "nbits": 8, "tstart": MJD + first * TSAMP_S / 86400, **keys}
    return write_sigproc(path, samples[first:end], **keys)


def observations(files):
    return [json.loads(line) for line in sinoflow(f"info --json {files}").stdout.splitlines()]


def write_pointings():
    """The brightest is in the middle, and the last has no pulsar."""
    for name, f0_hz, snr, samples in [
        ("A", 12.3, 25, 20000),
        ("B", 31.7, 60, 9000),
        ("C", 5, 0, 7000),
    ]:
        values = series(Pulsar(f0_hz), snr, samples, TSAMP_S)
        write_sigproc(f"{name}.tim", values, tsamp=TSAMP_S, source_name=name, nsamples=20000)


def check_pointings():
    each = summary()["observations"]
    assert [one["input"]["target"] for one in each] == ["A", "B", "C"]
    names = ["samples_in", "samples_out", "samples_lost", "windows", "detections"]
    assert [[one["counts"][name] for name in names] for one in each] == [
        [20000, 20000, 0, 1, 1],
        [9000, 9000, 11000, 1, 1],
        [7000, 7000, 13000, 1, 0],
    ]
    found = detections()
    assert [(one["target"], round(one["f0_hz"], 1), one["observation"]) for one in found] == [
        ("B", 31.7, each[1]["observation"]),
        ("A", 12.3, each[0]["observation"]),
    ]
    assert all(Path(f"out/{one['id']}.png").exists() for one in found)


def test_files_in_sequence_give_what_the_whole_does(backend):
    sinoflow(f"pulsar {SEARCH} --backend {backend}", write_part("whole.tim", 0, 20000))
    (whole,) = detections()
    parts = [write_part(f"{a}.tim", a, b) for a, b in [(0, 7001), (7001, 7040), (7040, 20000)]]
    assert "warning" not in sinoflow(f"pulsar {SEARCH} --backend {backend}", *parts).stderr
    (joined,) = detections()
    assert joined["f0_hz"] == pytest.approx(whole["f0_hz"], abs=0.2 * whole["f0_err_hz"])
    assert joined["folded_snr"] == pytest.approx(whole["folded_snr"], rel=0.01)
    assert (summary()["input"]["files"], summary()["counts"]["samples_lost"]) == (3, 0)


@pytest.mark.parametrize("gap", [1, 40, 300, 5000])
def test_a_gap_keeps_time_and_has_no_weight(backend, gap):
    blanked = BYTES.astype("f4")
    blanked[9001 : 9001 + gap] = np.nan
    sinoflow(
        f"pulsar {SEARCH} --backend {backend}", write_part("one.tim", 0, 20000, blanked, nbits=32)
    )
    (wanted,) = detections()
    write_part("a.tim", 0, 9001)
    write_part("b.tim", 9001 + gap, 20000)
    assert (
        "missing before b.tim"
        in sinoflow(f"pulsar a.tim b.tim {SEARCH} --backend {backend}").stderr
    )
    (found,) = detections()
    assert found["f0_hz"] == pytest.approx(12.3, abs=4 * found["f0_err_hz"])
    assert found["folded_snr"] == pytest.approx(wanted["folded_snr"], rel=0.02)
    counts = summary()["counts"]
    assert (counts["samples_out"], counts["samples_lost"]) == (20000, gap)
    assert counts["channel_samples_masked"] >= gap


@pytest.mark.launch
def test_what_a_cut_file_lacks_is_filled_and_counted_once():
    write_part("a.tim", 0, 9000, nsamples=10000)
    write_part("b.tim", 10000, 19000, nsamples=10000)
    wanted = BYTES[:19000].copy()
    wanted[9000:10000] = 0
    assert source_bytes("a.tim,b.tim") == wanted.tobytes()
    sinoflow(f"pulsar a.tim b.tim {SEARCH}")
    assert summary()["counts"]["samples_lost"] == 2000


def test_files_join_across_midnight():
    write_part("a.tim", 0, 9000, tstart=59001 - 4 / 86400)
    write_part("b.tim", 9000, 20000, tstart=59001 + 5 / 86400)
    assert [one["nsamples"] for one in observations("a.tim b.tim")] == [20000]


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"source_name": "other"}, "pointing"),
        ({"src_dej": 100.0}, "pointing"),
        ({"ibeam": 2}, "pointing"),
        ({"fch1": 1500.0}, "band"),
        ({"refdm": 3.0}, "DM"),
        ({"nbits": 4}, "shape"),
        ({"tsamp": 2e-3}, "shape"),
        ({"barycentric": 0}, "time frame"),
        ({"tstart": None}, "start time"),
        ({"tstart": MJD + 1}, "gap"),
    ],
)
def test_files_that_differ_are_never_joined(keys, reason):
    same = {"src_raj": 100.0, "src_dej": 0.0, "fch1": 1400.0}
    write_part("a.tim", 0, 9000, **same)
    write_part("b.tim", 9000, 20000, **{**same, **keys})
    assert [one["name"] for one in observations("a.tim b.tim")] == ["a.tim", "b.tim"]
    assert reason in sinoflow("info a.tim b.tim").stderr


def test_each_pointing_has_its_own_counts_and_keeps_its_detections(backend):
    write_pointings()
    done = sinoflow(f"pulsar A.tim B.tim C.tim {SEARCH} --backend {backend}")
    check_pointings()
    assert [line.split()[-1] for line in done.stdout.splitlines()[:3]] == ["target", "B", "A"]


@pytest.mark.launch
def test_every_branch_of_a_graph_keeps_observations_apart(backend):
    write_pointings()
    launch(
        f"sinoradiosrc input=A.tim,B.tim,C.tim backend={backend} ! queue ! sinoclean "
        "! sinodedisperse ! sinodps ! sinohough a1-max=0 ! queue ! sinorefine ! tee name=t "
        "t. ! queue ! sinofilesink out=other t. ! queue ! identity sleep-time=100000 "
        "! sinofilesink out=out"
    )
    check_pointings()
    assert summary("other")["observations"] == summary()["observations"]


def test_a_subscriber_hears_each_observation_end_and_an_interrupt_saves_them(subscriber):
    write_pointings()
    line = f"pulsar A.tim B.tim C.tim {SEARCH} --pace 5 --publish {subscriber.endpoint}"
    with started(line, stderr=subprocess.PIPE) as process:
        _, end, _ = subscriber.until_end()[-1]
        _, start, _ = subscriber.receive()
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
    assert (end["input"]["target"], end["counts"]["samples_out"]) == ("A", 20000)
    assert (start["event"], start["input"]["target"]) == ("start", "B")
    assert start["counts"]["samples_out"] == 0
    assert [one["input"]["target"] for one in summary()["observations"]] == ["A", "B"]
    assert "A" in [one["target"] for one in detections()]


def test_a_bad_later_file_is_refused_before_any_search():
    write_part("a.tim", 0, 9000)
    write_part("b.tim", 9000, 20000)
    write_part("band.fil", 0, 20000, nchans=2, fch1=1400.0, foff=-1.0)
    write_part("slow.tim", 0, 20000, tsamp=1.0)
    Path("foreign.fil").write_bytes(np.random.default_rng(0).bytes(5000))
    refused("pulsar a.tim missing.tim", naming="missing.tim: cannot open")
    refused("pulsar a.tim foreign.fil", naming="foreign.fil: unknown format")
    refused("pulsar a.tim band.fil", naming="band.fil")
    refused("pulsar a.tim slow.tim --spin 10:20", naming="slow.tim")
    refused("pulsar b.tim a.tim", naming="a.tim starts 20 s before b.tim ends")
    refused("pulsar a.tim -", naming="a pipe cannot be one of several")
    refused("pulsar a.tim b.tim --tstart 5", naming="--tstart")


@pytest.mark.parametrize("name", ["a,b.tim", " a b ", "a\\,\\b"])
def test_any_file_name_can_be_listed(name):
    write_part(name, 0, 9000)
    write_part("c.tim", 9000, 20000)
    assert info(name)["name"] == name
    assert json.loads(sinoflow("info --json", name, "c.tim").stdout)["files"] == 2


@pytest.mark.parametrize("listed", ["a\\,1.tim,b 2.tim", "a\\,1.tim , b 2.tim,  # both"])
def test_a_key_file_lists_several_inputs(listed):
    write_part("a,1.tim", 0, 9000)
    write_part("b 2.tim", 9000, 20000)
    Path("job.conf").write_text(f"[pulsar]\ninput = {listed}\n")
    sinoflow(f"run job.conf {SEARCH}")
    assert summary()["counts"]["samples_out"] == 20000
