"""The elements, outside the command."""

import re
from pathlib import Path

import numpy as np
import pytest
import tifffile
from recordings import filterbank, write_scan, write_sigproc
from running import WITH_PLUGIN, detections, finish, launch, sinoflow, summary
from test_pulsar import SAMPLES, SMALL, SMALL_BOUNDS, TSAMP_S


@pytest.fixture
def filterbank_bytes():
    mhz = 1500 - 8.0 * np.arange(16)
    samples = filterbank(SMALL, 30, 2 * SAMPLES, TSAMP_S / 2, mhz, dm=50).astype("f4")
    write_sigproc("in.fil", samples, nchans=16, tsamp=TSAMP_S / 2, fch1=1500.0, foff=-8.0)
    return samples.nbytes


def test_no_bulk_data_return_to_the_host_in_a_search(backend, filterbank_bytes):
    sinoflow(f"pulsar in.fil --dm 50 {SMALL_BOUNDS} --out out --backend {backend}")
    device = summary()["device"]
    print(device)
    assert len(detections()) == 1
    assert device["downloaded_buffers"] == 0
    # Peaks, and the narrow bands around one pulsar's harmonics: less than the series alone.
    assert device["downloaded_bytes"] < filterbank_bytes / 16


def test_only_the_volume_returns_to_the_host_in_a_reconstruction(backend):
    write_scan("in.h5", np.arange(900) * 0.2, rows=70)
    sinoflow(f"ct in.h5 --center 47.3 --out out --backend {backend}")
    device = summary()["device"]
    assert device["downloaded_buffers"] == 2  # its two slabs
    volume_bytes = 70 * 100 * 100 * 4 if backend == "cuda" else 0
    assert device["downloaded_bytes"] == volume_bytes + 48  # and the checks and counts of pixels


@pytest.mark.launch
def test_an_element_that_reads_on_the_host_is_served_and_counted(backend, filterbank_bytes):
    launch(
        f"sinoradiosrc input=in.fil backend={backend} ! sinoclean "
        "! sinodedisperse dm=50 ! tee name=t "
        "! sinodps ! sinohough a1-max=0 ! sinorefine ! sinofilesink out=out "
        "t. ! filesink location=series async=false"
    )
    assert summary()["device"]["downloaded_buffers"] >= SAMPLES / 16384
    series = np.fromfile("series", "f4")
    assert (len(series), series.std()) == (2 * SAMPLES, pytest.approx(1, abs=0.02))


@pytest.mark.launch
@pytest.mark.parametrize(
    ("caps", "frame_bytes"),
    [
        ("video/x-raw", 1280 * 800 * 4),
        ("video/x-raw,format=GRAY8,width=320,height=240", 320 * 240),
        ("video/x-raw,format=I420,framerate=25/1", 1280 * 800 * 3 // 2),
        ("videoconvert ! video/x-raw,format=GRAY16_LE", 1280 * 800 * 2),
    ],
)
def test_the_preview_takes_the_format_that_a_sink_wants(backend, caps, frame_bytes):
    write_scan("in.h5", np.arange(180.0))
    launch(
        f"sinoctsrc input=in.h5 backend={backend} ! sinocorrect "
        "! sinowindow hop=45 ! sinopreview ! "
        f"{caps} ! filesink location=video sync=true"
    )
    frames = np.fromfile("video", "u1").reshape(4, frame_bytes)
    assert frames[-1].std() > 10
    assert not np.array_equal(frames[0], frames[-1])


@pytest.mark.launch
def test_two_graphs_in_one_pipeline_are_two_jobs():
    write_scan("in.h5", np.arange(180.0))
    graph = (
        "sinoctsrc input=in.h5 ! sinocorrect ! sinowindow "
        "! sinoreconstruct size={0} ! sinofilesink out={0} "
    )
    launch(graph.format(20) + graph.format(30))
    assert [tifffile.imread(f"{size}/volume.tif").shape[-1] for size in (20, 30)] == [20, 30]


@pytest.mark.launch
def test_a_bad_property_stops_the_graph_and_is_named():
    done = launch(
        "sinoradiosrc input=x ! sinoclean ! sinodedisperse ! sinodps "
        "! sinohough spin=fast ! fakesink",
        status=255,
    )
    assert "spin: expected" in done.stderr
    assert not list(Path().iterdir())


@pytest.mark.launch
@pytest.mark.parametrize("job", ["pulsar", "ct"])
def test_every_flag_is_a_property(job):
    elements = re.findall(
        r"^  (sino\w+):", finish(["gst-inspect-1.0", "sinoflow"], env=WITH_PLUGIN).stdout, re.M
    )
    described = "".join(
        finish(["gst-inspect-1.0", name], env=WITH_PLUGIN).stdout for name in elements
    )
    flags = set(re.findall(r"^  --([\w-]+)", sinoflow(f"{job} --help").stdout, re.M))
    assert len(flags) > 15
    of_the_command = {"control", "display", "plan"}
    assert flags - set(re.findall(r"^  ([\w-]+) *:", described, re.M)) <= of_the_command


@pytest.mark.launch
def test_twin_elements_that_disagree_are_refused():
    write_scan("in.h5", np.arange(180.0))
    done = launch(
        "sinoctsrc input=in.h5 ! sinocorrect ! sinowindow ! tee name=t "
        "t. ! queue ! sinoreconstruct size=40 ! sinofilesink out=a "
        "t. ! queue ! sinoreconstruct size=50 ! sinofilesink out=b",
        status=1,
    )
    assert "two sinoreconstruct elements differ in size" in done.stderr
