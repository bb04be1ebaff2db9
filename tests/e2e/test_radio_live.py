"""Spectra from the network."""

import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import zmq
from radio_senders import Udp, native_sender, pieces
from recordings import MJD, Pulsar, filterbank, series
from running import (
    PATIENCE_S,
    detections,
    free_endpoint,
    info,
    refused,
    sinoflow,
    started,
    summary,
)
from services import serving, until
from test_pulsar import A1_LTS, F0_HZ, NARROW, PB_S, is_narrow_case

TSAMP_S, SAMPLES = 0.001, 32768
WINDOW = f"--window {SAMPLES * TSAMP_S} --hop {SAMPLES * TSAMP_S}"
ISOLATED = "--a1-max 0 --spin 5:100 --harmonics 2 --false-alarms 1e-6"
SERIES = {"tsamp": TSAMP_S, "refdm": 10, "tstart": MJD}
PATIENT = "--reorder-wait 1h"  # so that a sender that is kept off its core makes nothing late
MISHAPS = ("samples_lost", "messages_reordered", "messages_duplicated", "messages_late")


def options(description):
    return " ".join(f"--{name}={value}" for name, value in description.items())


def pulsar_at(hz, samples=SAMPLES):
    return series(Pulsar(hz), 30, samples, TSAMP_S, seed=int(hz))


@pytest.fixture
def native():
    with native_sender() as sender:
        yield sender


@contextlib.contextmanager
def search(sender, line, observations=1):
    line = f"pulsar {sender.address} --out out --observations {observations} {line}"
    with open("log", "w") as log, started(line, stderr=log) as process:
        yield process
        assert process.wait(PATIENCE_S) == 0, Path("log").read_text()
    assert "CRITICAL" not in Path("log").read_text()


def counted(*names, observation=-1):
    return [summary()["observations"][observation]["counts"][name] for name in names]


def found_in_each():
    return [
        [round(one["f0_hz"]) for one in detections() if one["observation"] == each["observation"]]
        for each in summary()["observations"]
    ]


def started_s():
    return [(each["input"]["tstart_mjd"] - MJD) * 86400 for each in summary()["observations"]]


def mistreat(messages):
    """Loses 1%, delays 1% and repeats 0.5%. Returns them, and what MISHAPS should come to."""
    rng = np.random.default_rng(0)
    share = len(messages) // 100
    chosen = rng.permutation(np.arange(1, len(messages) - 20)).tolist()
    lost, delayed = set(chosen[:share]), set(chosen[share : 2 * share])
    order = [(i + rng.uniform(5, 15) * (i in delayed), i) for i in range(len(messages))]
    order += [(i + rng.uniform(0, 15), i) for i in chosen[2 * share :][: share // 2]]
    sent = [messages[i] for _, i in sorted(order) if i not in lost]
    return sent, [share * len(messages[0][1]), share, share // 2, 0]


@pytest.mark.full_size
@pytest.mark.slow
def test_the_narrow_case_survives_loss_and_reordering(backend):
    samples, udp = 1 << 24, Udp()
    noise = series(Pulsar(F0_HZ, PB_S, A1_LTS, 1000), 20, samples, PB_S / samples)
    sent, wanted = mistreat(pieces((128 + 16 * noise).round().clip(0, 255).astype("u1"), 1024))
    header = f"--nchans 1 --nbits 8 --tsamp {PB_S / samples} --time-frame barycentric"
    bounds = f"{NARROW} --harmonics 2 --window {PB_S} --hop {PB_S}"
    with search(udp, f"{header} {bounds} {PATIENT} --backend {backend}"):
        udp.send(sent)
        udp.end(samples)
    (found,) = detections()
    print({key: found[key] for key in ("f0_hz", "pb_s", "a1_lts", "sigma", "folded_snr")}, wanted)
    assert is_narrow_case(found)
    assert counted(*MISHAPS) == wanted
    assert counted("samples_in", "samples_out", "samples_shed") == [samples, samples, 0]


def test_lost_packets_have_no_weight_and_are_counted(backend):
    mhz, udp = 1500 - 16 * np.arange(16.0), Udp(">4xQ4x")
    raw = (200 + 4 * filterbank(Pulsar(31), 30, SAMPLES, TSAMP_S, mhz, 50)).round().astype("u1")
    sent, wanted = mistreat(pieces(raw, 16))
    header = f"--tsamp {TSAMP_S} --nchans 16 --nbits 8 --fch1 1500 --foff -16 --dm 50"
    layout = "--counter-order big --counter-offset 4 --header-bytes 16"
    with search(udp, f"{header} {layout} {WINDOW} {ISOLATED} {PATIENT} --backend {backend}"):
        udp.send(sent)
        udp.end(SAMPLES)
    (found,) = detections()
    assert found["f0_hz"] == pytest.approx(31, abs=0.01)
    assert found["folded_snr"] == pytest.approx(30, abs=3)
    assert counted(*MISHAPS) == wanted
    assert counted("samples_in", "channel_samples_masked") == [SAMPLES, 16 * wanted[0]]
    unix_s = (summary()["input"]["tstart_mjd"] - 40587) * 86400
    assert unix_s == pytest.approx(time.time(), abs=PATIENCE_S)


def test_pointings_a_b_a_are_never_blended(backend, native):
    with search(native, f"{WINDOW} {ISOLATED} --backend {backend}", observations=3):
        for turn, (target, hz) in enumerate([("A", 31), ("B", 47), ("A", 31)]):
            native.send(pieces(pulsar_at(hz), 1000, turn * SAMPLES), **SERIES, target=target)
        native.end()
    assert found_in_each() == [[31], [47], [31]]
    assert sorted((one["target"], one["dm"]) for one in detections()) == [("A", 10)] * 2 + [
        ("B", 10)
    ]
    assert len({one["id"] for one in detections()}) == 3
    assert started_s() == pytest.approx([0, 32.768, 65.536], abs=1e-5)
    assert [counted("samples_in", observation=i) for i in range(3)] == 3 * [[SAMPLES]]


def test_a_restart_a_leap_and_a_new_series_each_begin_an_observation(native):
    with search(native, f"{WINDOW} {ISOLATED}", observations=4):
        native.send(pieces(pulsar_at(31), 1000, 5000), **SERIES)
        native.send(pieces(pulsar_at(37), 1000), **SERIES)
        native.send(pieces(pulsar_at(41), 1000, 10**9), **SERIES)
        native.send(pieces(pulsar_at(47), 1000, 10**9 + SAMPLES), series=2, **SERIES)
        native.end()
    assert found_in_each() == [[31], [37], [41], [47]]
    assert started_s() == pytest.approx([5, 0, 1e6, 1e6 + 32.768], abs=1e-5)
    for i in range(4):
        assert counted("samples_in", *MISHAPS, observation=i) == [SAMPLES, 0, 0, 0, 0]


def test_after_a_udp_sender_restarts_the_clock_gives_the_time():
    udp = Udp()
    with search(udp, f"{options(SERIES)} {WINDOW} {ISOLATED}", observations=2):
        udp.send(pieces(pulsar_at(31), 256) + pieces(pulsar_at(47), 256))
        udp.end(SAMPLES)
    assert found_in_each() == [[31], [47]]
    now_s = time.time() + (40587 - MJD) * 86400
    assert started_s() == [0, pytest.approx(now_s, abs=PATIENCE_S)]
    assert "--tstart no longer holds" in Path("log").read_text()


def test_bad_datagrams_are_counted_and_cost_no_data():
    udp, messages = Udp(), pieces(pulsar_at(31), 256)
    with search(udp, f"{options(SERIES)} {WINDOW} {ISOLATED}"):
        udp.send_raw(b"early")
        udp.send(messages[:50])
        for junk in (b"", bytes(10), bytes(8)):
            udp.send_raw(junk)
        udp.send([(counter, messages[0][1]) for counter in (1 << 63, 1 << 40, 31000)])
        udp.send(messages[50:])
        udp.end(SAMPLES + 100)
    assert found_in_each() == [[31]]
    assert counted("samples_in", "samples_lost", "messages_malformed") == [SAMPLES + 100, 100, 7]
    assert Path("log").read_text().count("left out") == 4  # one before the observation
    assert Path("log").read_text().count("wild counter") == 1


def test_a_counter_of_packets_is_named_once():
    udp = Udp()
    with search(udp, f"{options(SERIES)} {WINDOW} {ISOLATED}"):
        udp.send(enumerate(np.split(pulsar_at(31, 64 * 129), 129)))
        udp.end(192)
    assert counted("samples_in", "messages_malformed") == [192, 126]
    (warning,) = [line for line in summary()["warnings"] if "malformed" in line]
    assert "64 spectra count as malformed, since the counter rises by only 1." in warning
    assert "counts packets" in warning


def test_a_pause_of_the_search_makes_nothing_late():
    udp, messages = Udp(), pieces(pulsar_at(31, 16 * 256), 256)
    line = f"pulsar {udp.address} {options(SERIES)} {WINDOW} {ISOLATED} --reorder-wait 1"
    with serving(f"{line} --observations 1 --out out") as job:
        udp.send(messages[:1])
        job.until(lambda: job.status()["counts"])
        udp.send([messages[3], messages[2]])
        job.until(lambda: job.status()["counts"]["messages_reordered"])
        job.process.send_signal(signal.SIGSTOP)
        udp.send([messages[4], messages[1], *messages[5:]])
        udp.end(16 * 256)
        time.sleep(1.2)
        job.process.send_signal(signal.SIGCONT)
        job.end()
    assert counted("samples_in", *MISHAPS) == [16 * 256, 0, 2, 0, 0]


def test_totals_outlast_an_observation(native):
    messages = pieces(pulsar_at(31, 4000), 1000)
    with serving(f"pulsar {native.address} {WINDOW} {ISOLATED} --out out") as job:
        for target in "AB":
            native.send(messages[:1] + messages[2:], **SERIES, target=target)
            native.socket.send(b"not JSON")
        native.send(messages, **SERIES, target="C")
        native.end()
        job.until(lambda: job.status()["totals"]["observations"] == 3)
        totals = job.status()["totals"]
        job.end(signal.SIGTERM)
    wanted = {"samples_lost": 2000, "samples_shed": 0, "messages_malformed": 2}
    assert totals.items() >= wanted.items()
    assert summary()["totals"].items() >= wanted.items()
    assert counted(*wanted) == [0, 0, 0]


def test_bad_messages_are_counted_and_cost_no_data(native):
    messages = pieces(pulsar_at(31), 1000)
    good = {"type": "spectra", "first": 9000, "count": 1000, "description": SERIES}
    changes = [{"type": "views"}, {"count": 999}, {"first": -1}, {"sino": 2}, {"description": {}}]
    changes += [{"description": {**SERIES, **bad}} for bad in ({"nbits": 7}, {"inf": "a.inf"})]
    with search(native, f"{WINDOW} {ISOLATED}"):
        native.send(messages[:9], **SERIES)
        for change in changes:
            native.send_raw({**good, **change}, bytes(4000))
        native.send_raw(good)
        native.socket.send(b"\xff not JSON")
        native.send(messages[9:], **SERIES)
        native.end()
    assert found_in_each() == [[31]]
    assert counted("samples_in", "samples_lost", "messages_malformed") == [SAMPLES, 0, 9]


def test_a_later_observation_that_cannot_be_searched_is_passed_over(native):
    with search(native, f"{WINDOW} {ISOLATED}", observations=2):
        native.send(pieces(pulsar_at(31), 1000), **SERIES)
        native.send(pieces(pulsar_at(37), 1000), **{**SERIES, "tsamp": 1})
        native.send(pieces(pulsar_at(47), 1000), **SERIES)
        native.end()
    assert found_in_each() == [[31], [47]]
    assert Path("log").read_text().count("passed over") == 1


def test_an_operator_stops_an_observation_and_starts_one_under_a_name(native):
    line = f"pulsar {native.address} {WINDOW} {ISOLATED} --observations 2 --out out"
    with serving(line) as job:
        native.send(pieces(pulsar_at(31), 1000), **SERIES, target="A")
        job.until(lambda: job.status()["counts"].get("windows"))
        job.order("stop")
        job.until(Path("out/summary.json").exists)
        job.order("start field 2")
        native.send(pieces(pulsar_at(47), 1000, SAMPLES), **SERIES, target="A")
        native.end()
        job.end()
    assert found_in_each() == [[31], [47]]
    assert [each["input"]["target"] for each in summary()["observations"]] == ["A", "field 2"]
    assert started_s() == pytest.approx([0, 32.768], abs=1e-5)


def test_overload_sheds_the_oldest_and_counts_them(native):
    """The search cannot begin until its --zap file is written, and by then all has been sent."""
    os.mkfifo("birds.zap")
    forward, messages = free_endpoint(), pieces(pulsar_at(31), 256)
    with (
        search(native, f"{WINDOW} {ISOLATED} --buffer 64K --zap birds.zap --forward {forward}"),
        native.socket.context.socket(zmq.PULL) as witness,
    ):
        witness.connect(forward)
        native.send(messages[:1], **SERIES)
        with open("birds.zap", "w") as birds:
            for message in messages[1:]:
                native.send([message], **SERIES)
                witness.recv_multipart()
            native.end()
            for _ in range(2):
                witness.recv_multipart()
            birds.write("59.9 60.1\n")
    shed, lost, read = counted("samples_shed", "samples_lost", "samples_in")
    assert summary()["totals"]["samples_shed"] == shed == lost >= SAMPLES // 2
    assert read == SAMPLES
    assert "shed" in summary()["warnings"][0]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_hop_triggers_with_nothing_after_it_and_a_signal_ends_the_wait(subscriber, number):
    udp, messages = Udp(), pieces(pulsar_at(31, 20000), 250)
    line = f"{options(SERIES)} --window 80 --hop 20 {ISOLATED} --publish {subscriber.endpoint}"
    with search(udp, line) as process:
        udp.send(messages[:-3] + messages[-2:])  # only time can give up this gap
        while (message := subscriber.receive())[0] != "detection":
            pass
        assert message[1]["window_end_s"] == 20
        process.send_signal(number)
    assert counted("samples_in", "samples_lost") == [20000, 250]


def test_a_signal_before_any_data_leaves_nothing():
    udp = Udp()
    with search(udp, f"{options(SERIES)} {WINDOW}") as process:
        until(udp.is_ready)
        process.terminate()
    assert not Path("out").exists()


def test_what_is_known_to_be_wrong_is_refused_at_once(native):
    udp = f"pulsar {Udp().address} --window 10"
    unknown = native.address.replace("sino:", "eiger:")
    refused(f"pulsar {unknown} --window 10", naming="sino://HOST:PORT or udp://")
    refused(f"pulsar {native.address}", naming="--window")
    refused(f"pulsar {native.address} --window 10 --plan", naming="--nchans")
    refused("pulsar udp://127.0.0.1 --window 10 --refdm 0 --tsamp 1ms", naming="HOST:PORT")
    refused(f"{udp} --nchans 1", naming="--tsamp")
    refused(f"{udp} --nchans 8 --nbits 8 --tsamp 1ms", naming="--fch1")
    refused(f"{udp} --nchans 8 --nbits 8 --tsamp 1ms --fch1 1400 --foff -1", naming="--dm")
    refused(f"{udp} --nchans 1 --nbits 2 --tsamp 1ms", naming="whole bytes")
    refused(f"{udp} --refdm 0 --tsamp 1ms --counter-offset 4 --header-bytes 8", naming="12")
    refused(f"simulate pulsar {unknown}", naming="sino://HOST:PORT or udp://")
    assert "10000 samples" in sinoflow(f"{udp} --refdm 0 --tsamp 1ms --plan").stdout
    with started(f"pulsar {native.address} --window 10", stderr=subprocess.PIPE) as process:
        native.send(pieces(pulsar_at(31, 100), 100), nchans=1)
        assert b"--tsamp" in process.communicate(timeout=PATIENCE_S)[1]
        assert process.returncode == 2


@pytest.mark.parametrize("scheme", ["sino", "udp"])
def test_the_simulator_feeds_a_search_with_the_options_that_it_prints(scheme):
    udp = Udp()
    if scheme == "sino":
        udp.address = free_endpoint().replace("tcp:", "sino:")
    simulate = (
        f"simulate pulsar {udp.address} --f0 31 --a1 0 --duration 16 --samples 16000 --nchans 4"
    )
    with started(simulate, stdout=subprocess.PIPE) as rehearsal:
        truth = json.loads(rehearsal.stdout.readline())
    with search(udp, f"{' '.join(truth['options'])} {ISOLATED}"):
        until(lambda: scheme == "sino" or udp.is_ready())
        sinoflow(simulate)
    (found,) = detections()
    assert found["f0_hz"] == pytest.approx(truth["f0_hz"], abs=0.01)
    assert (found["target"], summary()["input"]["tstart_mjd"]) == ("simulated", 60000)
    assert counted("samples_in", "samples_lost", "messages_malformed") == [16000, 0, 0]


def test_the_window_behind_a_detection_is_saved_and_can_be_searched(backend, native):
    mhz = 1244 + 32 * np.arange(8.0)
    raw = filterbank(Pulsar(31), 40, 48000, TSAMP_S, mhz, 50).astype("f4")
    band = {"tsamp": TSAMP_S, "tstart": MJD, "nchans": 8, "nbits": 32, "fch1": 1244, "foff": 32}
    line = f"{ISOLATED} --backend {backend}"
    with search(native, f"{line} --dm 50 --window 32 --hop 16 --downsample 2 --save-series"):
        native.send(pieces(raw, 1000), **band, target="A")
        native.end()
    (found,) = detections()
    saved = Path(f"out/{found['id']}.tim")
    header = info(saved)
    wanted = {"nsamples": 16000, "tsamp_s": 0.002, "dm": 50, "fch1_mhz": 1468, "target": "A"}
    assert header.items() >= wanted.items()
    assert header["tstart_mjd"] == pytest.approx(MJD + 16 / 86400, abs=1e-10)
    sinoflow(f"pulsar {saved} {line} --out again")
    (again,) = detections("again")
    assert again["f0_hz"] == pytest.approx(found["f0_hz"], abs=1e-4)
    assert again["folded_snr"] == pytest.approx(found["folded_snr"], rel=0.02)

    sinoflow(f"pulsar {saved.rename('kept.tim')} {line} --save-series --out again")
    sinoflow(f"pulsar kept.tim {line} --out again")
    assert [path.parts[1] for path in Path("again").rglob("*.tim")] == ["earlier"]


@pytest.mark.full_size
def test_a_stream_ten_times_longer_needs_no_more_memory(backend, native):
    noise, peaks = np.random.default_rng(0).standard_normal((37, 4000), np.float32), []
    for windows in (20, 200):
        line = f"--window 32 --hop 16 {ISOLATED} --overload wait --buffer 256K --backend {backend}"
        with search(native, line, observations=2) as process:
            native.send(((4000 * i, noise[i % 37]) for i in range(8 * windows)), **SERIES)
            native.end()
            until(Path("out/summary.json").exists)
            status = Path(f"/proc/{process.pid}/status").read_text()
            process.terminate()
        peaks.append((summary()["device"]["peak_bytes"], int(status.split("VmHWM:")[1].split()[0])))
        assert peaks[-1][0] <= summary()["settings"]["planned_bytes"]
        assert counted("samples_out", "samples_shed") == [32000 * windows, 0]
        Path("out/summary.json").unlink()
    print("device bytes and resident KiB:", peaks)
    assert peaks[1][0] < peaks[0][0] + (1 << 20)
    assert peaks[1][1] < peaks[0][1] + 4096


@pytest.mark.parametrize(
    ("kind", "line"),
    [(zmq.PUSH, "--bind"), (zmq.XPUB, "--socket sub"), (zmq.XPUB, "--socket sub --bind")],
)
def test_a_sender_may_connect_or_publish(kind, line):
    with (
        native_sender(kind, connects="--bind" in line) as sender,
        search(sender, f"{WINDOW} {ISOLATED} {line}"),
    ):
        if kind == zmq.XPUB:
            assert sender.socket.poll(1000 * PATIENCE_S), "nothing subscribed"
        sender.send(pieces(pulsar_at(31), SAMPLES // 8), **SERIES)
        sender.end()
    assert found_in_each() == [[31]]
    assert counted("samples_in", "samples_lost") == [SAMPLES, 0]


def test_a_signal_searches_every_pointing_that_has_come(native):
    """What is forwarded has arrived."""
    forward, spins_hz = free_endpoint(), [23, 31, 41, 53, 61, 71]
    pointings = [pieces(pulsar_at(hz), SAMPLES) for hz in spins_hz]
    with zmq.Context() as context, context.socket(zmq.PULL) as puller:
        puller.rcvtimeo = 1000 * PATIENCE_S
        puller.connect(forward)
        with search(native, f"{WINDOW} {ISOLATED} --forward {forward}", 99) as process:
            for name, messages in enumerate(pointings):
                native.send(messages, series=name, **SERIES)
            native.end()
            for _ in range(len(pointings) + 1):
                puller.recv_multipart()
            process.send_signal(signal.SIGTERM)
    assert found_in_each() == [[hz] for hz in spins_hz]
