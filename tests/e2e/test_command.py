"""Options, key files, the results folder and the small commands."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import why_no_gpu
from recordings import Pulsar, series, write_scan, write_sigproc
from running import PROGRAM, ROOT, detections, finish, refused, sinoflow, summary


@pytest.fixture
def recording():
    return write_sigproc("in.tim", series(Pulsar(12.3), 30, 20000, 1e-3), tsamp=1e-3)


@pytest.mark.parametrize("command", ["pulsar", "ct", "info", "run"])
def test_a_missing_empty_or_foreign_file_is_refused(command):
    Path("empty.fil").touch()
    Path("folder.fil").mkdir()
    Path("foreign.fil").write_bytes(np.random.default_rng(0).bytes(5000))
    refused(f"{command} missing.fil", naming="missing.fil: cannot open: No such file")
    refused(f"{command} empty.fil", naming="empty.fil: it is empty")
    refused(f"{command} folder.fil", naming="this is a folder")
    refused(f"{command} foreign.fil", naming="not a text" if command == "run" else "unknown format")


def test_the_other_jobs_file_is_named(recording):
    write_scan("scan.h5", np.arange(4.0))
    refused("pulsar scan.h5", naming="an HDF5 file")
    refused("ct in.tim", naming="a SIGPROC file")


@pytest.mark.parametrize(
    ("line", "naming"),
    [
        ("", "no command"),
        ("pulsars in.tim", "unknown command"),
        ("pulsar", "no INPUT"),
        ("pulsar in.tim in.tim", "each once"),
        ("ct in.tim in.tim", "one INPUT"),
        ("pulsar in.tim --spinn 1:5", "--spinn"),
        ("pulsar in.tim --center 3", "--center"),
        ("pulsar in.tim --spin", "--spin"),
        ("pulsar in.tim --spin 9:3", "backwards"),
        ("pulsar in.tim --spin 600:700", "500 Hz"),
        ("pulsar in.tim --window soon", "--window"),
        ("pulsar in.tim --window 1ms", "too short"),
        ("pulsar in.tim --memory 4", "Give a unit"),
        ("pulsar in.tim --harmonics 0", "from 1 to 32"),
        ("pulsar in.tim --dm 0:9", "one channel"),
        ("pulsar in.tim --a1-max 900", "speed of light"),
        ("pulsar in.tim --memory 2M", "--memory"),
        ("pulsar in.tim --backend gpu", "auto|cuda|cpu"),
        ("pulsar in.tim --out in.tim/results", "not a folder"),
        ("pulsar in.tim --publish 5556", "not an endpoint"),
        ("pulsar in.tim --publish tcp://127.0.0.1:99999", "not an endpoint"),
        ("pulsar in.tim --publish ipc://in.tim", "not a socket"),
        ("pulsar -", "it is empty"),
        ("simulate", "pulsar|ct"),
        ("simulate pulsar in.tim", "--overwrite"),
        ("simulate pulsar new.txt", ".fil"),
        ("simulate pulsar new.tim --samples 1000", "cannot hold"),
        ("simulate ct", "--out"),
        ("listen nowhere", "not an endpoint"),
        ("doctor now", "unexpected"),
    ],
)
def test_a_bad_command_line_is_refused(recording, line, naming):
    refused(line, naming=naming)


def test_a_stream_must_give_its_window(recording):
    refused("pulsar -", naming="--window", piped=Path(recording).read_bytes())


def test_cuda_never_falls_back_and_auto_says_why(recording):
    hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    done = finish([PROGRAM, "pulsar", recording, "--backend", "cuda"], status=1, env=hidden)
    assert done.stderr.startswith("sinoflow: cannot use CUDA")
    done = sinoflow("pulsar in.tim --out out")
    assert f"backend {'cpu' if why_no_gpu() else 'cuda'}" in done.stderr
    assert summary()["device"]["reason"] in done.stderr


def test_earlier_results_are_kept_unless_overwritten(recording):
    sinoflow("pulsar in.tim --out out")
    first = {path.name: path.read_bytes() for path in Path("out").iterdir()}
    del first["journal.sqlite"]
    Path("out/notes.txt").write_text("mine")
    refused("pulsar missing.tim --out out --overwrite", naming="missing.tim")
    sinoflow("pulsar in.tim --out out")
    sinoflow("pulsar in.tim --out out --overwrite")
    (earlier,) = Path("out/earlier").iterdir()
    assert {path.name: path.read_bytes() for path in earlier.iterdir()} == first
    names = {
        "earlier",
        "notes.txt",
        "journal.sqlite",
        "summary.json",
        "detections.jsonl",
        "candidates.jsonl",
        *(path.name for path in Path("out").glob(f"{detections()[0]['id']}.*")),
    }
    assert {path.name for path in Path("out").iterdir()} == names


def test_a_failed_write_leaves_no_half_volume():
    write_scan("in.h5", np.arange(180.0), rows=40)
    line = f"trap '' XFSZ; ulimit -f 1000; exec {PROGRAM} ct in.h5 --out out"
    done = subprocess.run(["bash", "-c", line], capture_output=True, text=True)
    assert done.returncode == 1
    assert "volume.tif: cannot write: File too large" in done.stderr
    assert {path.name for path in Path("out").iterdir()} <= {
        "summary.json",
        "detections.jsonl",
        "journal.sqlite",
        "preview.png",
    }
    assert "volume.tif" in summary()["error"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_key_file_does_what_the_flags_do(recording, encoding):
    lines = [
        "# a search",
        "version = 1",
        "",
        " [Pulsar] ",
        'input="in.tim"',
        "; bounds",
        "spin = 5:50  # Hz",
    ]
    Path("job.conf").write_text("\r\n".join([*lines, "a1_max\t= 0 ", "out = wrong"]), encoding)
    sinoflow("run job.conf --out out")
    sinoflow("pulsar in.tim --spin 5:50 --a1-max 0 --out flags")
    assert summary()["settings"] == summary("flags")["settings"]
    assert detections()[0]["f0_hz"] == detections("flags")[0]["f0_hz"]


@pytest.mark.parametrize(
    ("text", "naming"),
    [
        ("[pulsar]\n\nspeed = 3", 'job.conf:3: unknown key "speed"'),
        ("[pulsar]\nspin = fast", "job.conf:2: spin"),
        ("[pulsar]\ndm = 1\ndm = 2", "job.conf:3: dm is given twice"),
        ("[ct]\nspin = 1:2", "unknown key"),
        ("[radio]", "unknown group"),
        ("[ct]\n[pulsar]", "second group"),
        ("dm = 3", "before [pulsar]"),
        ("version = 2\n[ct]", "version 2"),
        ("[ct]\ncenter", "name = value"),
        ("[ct]", "no input"),
    ],
)
def test_a_bad_key_file_is_refused_by_line(text, naming):
    Path("job.conf").write_text(text)
    refused("run job.conf", naming=naming)


EXAMPLES = {
    "binary-search.conf": "simulate pulsar pulsar.fil --duration 200 --snr 40",
    "ct-scan.conf": "simulate ct scan.h5 --rows 2 --views 900 --arc 270",
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_for_a_file_runs(name):
    sinoflow(EXAMPLES[name])
    sinoflow("run", ROOT / "config" / name, "--out", "out", "--publish", "tcp://127.0.0.1:*")
    counts = summary()["counts"]
    assert counts["windows"] > 0
    assert counts["detections"] == (summary()["job"] == "pulsar")


@pytest.mark.full_size
@pytest.mark.slow
def test_the_demo_agrees_with_its_truth_and_leaves_pictures(backend):
    done = sinoflow(f"demo --out out --backend {backend}")
    pictures = [line.split()[-1] for line in done.stdout.splitlines() if "Picture" in line]
    assert [Path(path).read_bytes()[1:4] for path in pictures] == [b"PNG", b"PNG"]
