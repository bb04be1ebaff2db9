"""The README's commands, and the manual's links."""

import csv
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
from monitoring import monitored
from running import (
    PROGRAM,
    ROOT,
    detections,
    finish,
    free_endpoint,
    launch,
    sinoflow,
    started,
    summary,
)

README = (ROOT / "README.md").read_text()


def commands_under(heading):
    section = README.split(f"## {heading}\n")[1].split("\n## ")[0]
    return "".join(re.findall(r"```sh\n(.*?)```", section, re.S)).replace("\\\n", " ")


def run_readme(heading, backend):
    for line in commands_under(heading).splitlines():
        program, rest = line.split(maxsplit=1)
        if program == "gst-launch-1.0":
            launch(rest.replace(" input=", f" backend={backend} input="))
        else:
            assert program == "sinoflow"
            sinoflow(rest if rest.startswith("simulate") else f"{rest} --backend {backend}")


@pytest.mark.launch
@pytest.mark.full_size
def test_the_readmes_pulsar_graph_gives_the_commands_result(backend):
    run_readme("Search for pulsars", backend)
    (command,), (graph,) = detections("found"), detections("found-gst")
    for key in ("id", "observation", "utc"):
        del command[key], graph[key]
    assert graph == command
    assert summary("found-gst")["settings"] == summary("found")["settings"]


@pytest.mark.launch
def test_the_readmes_ct_graph_gives_the_commands_result(backend):
    run_readme("Reconstruct a scan", backend)
    command, graph = tifffile.imread("slices/volume.tif"), tifffile.imread("slices-gst/volume.tif")
    assert command.max() > 0
    assert np.array_equal(graph, command)
    assert summary("slices-gst")["backend"] == backend


def test_the_readmes_stream_reaches_the_archive():
    script = commands_under("Trigger on a stream, and archive")
    path = f"{PROGRAM.parent}{os.pathsep}{os.environ['PATH']}"
    script = script.replace("tcp://127.0.0.1:5556", free_endpoint())
    finish(["bash", "-e", "-o", "pipefail", "-c", script], env=os.environ | {"PATH": path})
    with open("found.csv") as table:
        (row,) = csv.DictReader(table)
    assert float(row["f0_hz"]) == pytest.approx(31.7, abs=0.01)


def test_the_readmes_service_shows_the_simulators_voids():
    """The job is run as its unit would run it, but on free ports."""
    copy, start, feed = commands_under("Start a service, and watch it").splitlines()
    config = ROOT / re.search(r"/usr/share/sinoflow/(\S+)", copy)[1]
    assert start.endswith(f"sinoflow@{config.stem}")
    address, free = re.search(r"sino://\S+", feed)[0], free_endpoint().replace("tcp", "sino")
    assert f"input = {address}" in config.read_text()
    assert "monitor = 8080" in config.read_text()
    feed = feed.removeprefix("sinoflow").replace(address, free)
    with (
        monitored(f"run {config} {free} --out out") as monitor,
        started(feed, stdout=subprocess.DEVNULL),
    ):
        state = monitor.until(lambda state: len(state["detections"]) == 3)
        assert {found["type"] for found in state["detections"]} == {"void"}
        assert monitor.ask("/preview.png").status == 200


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_every_page_is_listed():
    pages = sorted((ROOT / "docs").glob("*.md"))
    assert all(f"(docs/{page.name})" in README for page in pages)
    for page in [ROOT / "README.md", *pages]:
        for name, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text()):
            target = Path(page.parent, name) if name else page
            assert target.exists(), f"{page.name}: {name}"
            assert not anchor or anchor in anchors_of(target), f"{page.name}: {name}#{anchor}"
