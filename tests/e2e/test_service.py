"""A job that runs unattended: it stays level, obeys, and stops when it is told to."""

import signal
import socket
from pathlib import Path

import pytest
from ct_files import FLAT, RECONSTRUCT, views, write_files
from running import detections, free_endpoint, sinoflow, summary
from services import CAMERA, HEADER, SEARCH, STREAM, serving, window_of
from soak import JOBS, soaking

PROMPT_S = 20  # the promise is 2 s, on a machine that is not running other tests


def free_udp_address():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return f"udp://127.0.0.1:{probe.getsockname()[1]}"


def stop(job, number):
    seconds = job.end(number)
    print(f"stopped in {seconds:.2f} s")
    assert seconds < PROMPT_S
    assert not job.control.exists()


TURNING = "--angle-step 2 --window 90 --flat 255 --out out"
SILENT = {
    "stdin": lambda: STREAM,
    "udp": lambda: (
        f"pulsar {free_udp_address()} {SEARCH} --window 60 --nchans 1 --nbits 32 --tsamp 4ms"
    ),
    "spectra": lambda: f"pulsar {free_endpoint().replace('tcp', 'sino')} {SEARCH} --window 60",
    "follow": lambda: f"ct . --follow {TURNING}",
    "camera": lambda: f"ct 'gst:fdsrc ! rawvideoparse format=gray8' {TURNING}",
} | {
    scheme: lambda scheme=scheme: f"ct {free_endpoint().replace('tcp', scheme)} {TURNING}"
    for scheme in ("sino", "eiger", "adzmq")
}


@pytest.mark.parametrize(
    ("kind", "number"), list(zip(SILENT, 4 * [signal.SIGINT, signal.SIGTERM], strict=True))
)
def test_a_signal_stops_a_stream_that_never_began(kind, number):
    with serving(SILENT[kind]()) as job:
        assert job.status()["state"] == "waiting"
        stop(job, number)
    assert not Path("out").exists()


def test_a_signal_drains_a_pipe_that_has_gone_quiet():
    with serving(STREAM) as job:
        job.feed(HEADER + window_of(11.3).tobytes())
        job.until(lambda: job.status()["counts"].get("samples_in"))
        stop(job, signal.SIGTERM)
    assert len(detections()) == 1


def test_a_signal_drains_a_folder_that_has_gone_quiet():
    write_files("scan/{}.tif", views(dark=0)[:60])
    with serving(f"ct scan --follow --angle-step 2 --flat {FLAT} --window 90 {RECONSTRUCT}") as job:
        job.until(lambda: job.status()["counts"].get("views_in") == 60)
        stop(job, signal.SIGTERM)
    assert summary()["counts"]["views_out"] == 60


@pytest.mark.parametrize("name", JOBS)
def test_a_signal_drains_a_sender_that_has_gone_quiet(name):
    with soaking(name, "cpu") as soak:
        soak.kind.send(soak.sender, 0)
        soak.job.until(lambda: any(soak.job.status()["counts"].values()))
        stop(soak.job, signal.SIGINT)
    assert summary()["counts"]["windows"] > 0


def test_a_camera_stops_takes_flats_and_starts_under_a_name():
    with serving(CAMERA) as job:
        job.until(lambda: job.status()["counts"].get("windows"))
        sinoflow("control --out out stop")
        job.until(Path("out/summary.json").exists)
        assert (job.status()["state"], job.status()["orders"]["stopped"]) == ("waiting", True)
        sinoflow("control --out out flats 3")
        sinoflow("control --out out start ../part 7")
        job.until(lambda: list(Path("out").glob("000002-*/volume.tif")))
        stop(job, signal.SIGTERM)
    first, second = summary()["observations"]
    assert "../part 7" in second["input"].values()
    assert (first["input"]["flats"], second["input"]["flats"] > 0) == (0, True)
    assert [path.name for path in Path().iterdir()] == ["out"]


@pytest.mark.full_size  # a sanitizer keeps what is freed
@pytest.mark.parametrize("name", JOBS)
def test_nothing_grows_with_observations_or_their_length(name, backend, monkeypatch):
    monkeypatch.setenv("MALLOC_MMAP_THRESHOLD_", "131072")  # or malloc keeps some freed pictures
    with soaking(name, backend) as soak:
        soak.observe(1, windows=3)
        early = soak.observe(2)
        for late in soak.observe(10), soak.observe(1, windows=30):
            print(early, late)
            assert late.resident_mib < early.resident_mib + 16
            assert late.device_mib < early.device_mib + 1
            assert late.descriptors <= early.descriptors + 4  # the journal's, or a draft's
            assert late.threads <= early.threads + 2
        soak.job.end(signal.SIGTERM)
    assert summary()["totals"]["programs_succeeded"] >= 14
