"""Disks that fill, folders that cannot be written, and runs that follow one another."""

import json
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from recordings import CENTER, write_scan, write_sigproc
from running import PROGRAM, detections, finish, sinoflow, summary, words
from services import CAMERA, HEADER, SEARCH, STREAM, TSAMP_S, serving, window_of
from test_ct_output import FORMATS

SCAN = f"ct in.h5 --center {CENTER} --backend cpu --out out"


def limit_files(job, size):
    resource.prlimit(job.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def whole_results(folder="out"):
    """The names of the results, each of which is read to its end."""
    readers = {f".{suffix}": read for suffix, read in FORMATS.values()} | {
        ".png": lambda path: Image.open(path).load(),
        ".json": lambda path: json.loads(path.read_text()),
        ".jsonl": lambda path: [json.loads(line) for line in path.read_text().splitlines()],
        ".par": lambda path: path.read_text().index("F0"),
    }
    paths = [path for path in Path(folder).iterdir() if not path.name.startswith("journal.")]
    for path in paths:
        readers[path.suffix](path)
    return {path.name for path in paths}


def on_small_disk(options, line, status, piped=b""):
    """Mounts a tmpfs on `out` for this run alone, and copies what it leaves to `left`."""
    Path("out").mkdir()
    mounted = ["unshare", "-rm", "sh", "-c"]
    mount = f"mount -t tmpfs -o {options} none out"
    if subprocess.run([*mounted, mount], capture_output=True).returncode:
        pytest.skip("cannot mount a tmpfs")
    script = f'{mount} && "$@"; status=$?; cp -r out left; exit $status'
    return finish([*mounted, script, "sh", PROGRAM, *words(line)], status, piped).stderr


@pytest.mark.parametrize("size", ["8k", "100k"])
@pytest.mark.parametrize("form", FORMATS)
def test_a_full_disk_fails_a_scan(form, size):
    write_scan("in.h5", np.arange(60) * 3.0, 8)
    said = on_small_disk(f"size={size}", f"{SCAN} --format {form}", status=1)
    assert f"volume.{FORMATS[form][0]}: cannot write: No space left" in said
    assert not [name for name in whole_results("left") if "volume" in name]


@pytest.mark.parametrize(
    ("size", "frequencies_hz", "naming"),
    [(20_000, [11.3], ".png"), (500, [], "summary.json")],
)
def test_a_file_that_does_not_fit_fails_a_search(size, frequencies_hz, naming):
    write_sigproc("in.tim", window_of(*frequencies_hz), tsamp=TSAMP_S)
    line = words(f"pulsar in.tim {SEARCH} --candidates 0")
    said = finish(["prlimit", f"--fsize={size}", PROGRAM, *line], status=1).stderr
    assert f"{naming}: cannot write: File too large" in said
    assert not [name for name in whole_results() if name.endswith(naming)]
    assert detections() == []


def test_a_folder_that_cannot_be_written_fails_a_file():
    write_sigproc("in.tim", window_of(11.3), tsamp=TSAMP_S)
    said = on_small_disk("ro", f"pulsar in.tim {SEARCH}", status=1)
    assert said == "sinoflow: --out out: cannot write in out: Read-only file system.\n"


@pytest.mark.parametrize("options", ["ro", "size=4k", "nr_inodes=1"])
def test_a_stream_triggers_with_no_disk_from_the_start(options, subscriber):
    line = f"{STREAM} --publish {subscriber.endpoint} --on-detection 'cp /dev/stdin got'"
    said = on_small_disk(options, line, status=1, piped=HEADER + window_of(11.3).tobytes())
    assert said.count("results are not saved") == 1
    assert "some results were not saved" in said.splitlines()[-1]
    (found,) = [body for topic, body, _ in subscriber.until_end() if topic == "detection"]
    assert (found["id"], found["seq"]) == (json.loads(Path("got").read_text())["id"], None)
    assert "summary.json" not in whole_results("left")


def test_a_search_outlasts_a_full_disk_and_then_saves_what_it_found():
    with serving(STREAM) as job:
        job.feed(HEADER + window_of(11.3).tobytes() + window_of(11.3, seed=1).tobytes())
        job.until(lambda: list(Path("out").glob("*.par")))
        limit_files(job, 100)
        job.feed(b"".join(window_of(19.7, seed=seed).tobytes() for seed in (2, 3, 4)))
        job.until(lambda: job.status()["totals"]["writes_failed"] > 1)
        assert len(detections()) <= 1
        limit_files(job, resource.RLIM_INFINITY)
        job.feed(window_of(seed=5).tobytes())
        job.end(status=1)
    assert job.said().count("File too large. The run goes on") == 1
    assert job.said().count("results are saved in out again") == 1
    assert sorted(round(each["f0_hz"], 1) for each in detections()) == [11.3, 19.7]
    assert whole_results() >= {f"{each['id']}.png" for each in detections()}
    assert "some results were not saved" in summary()["error"]


@pytest.mark.parametrize("form", FORMATS)
def test_a_camera_outlasts_a_full_disk(form):
    volume = Path(f"out/volume.{FORMATS[form][0]}")
    with serving(f"{CAMERA} --format {form}") as job:
        job.until(volume.exists)
        limit_files(job, 200_000)  # a picture fits, and a volume does not
        job.until(lambda: job.status()["totals"]["writes_failed"] > 2)
        FORMATS[form][1](volume)
        volume.unlink()
        limit_files(job, resource.RLIM_INFINITY)
        job.await_words("saved in out again")
        job.end(signal.SIGTERM, status=1)
    assert job.said().count("The run goes on") == 1
    assert whole_results() == {volume.name, "preview.png", "summary.json", "detections.jsonl"}
    assert f"some results were not saved: {volume}" in summary()["error"]


def test_a_service_restarts_into_its_folder():
    stream = HEADER + window_of(11.3).tobytes()
    line = f"{STREAM} --publish tcp://127.0.0.1:*"
    sinoflow(line, piped=stream)
    first, journal = whole_results(), Path("out/journal.sqlite").stat().st_ino
    sinoflow(line, piped=stream)
    sinoflow(f"{line} --overwrite", piped=stream)
    (earlier,) = Path("out/earlier").iterdir()
    assert whole_results(earlier) == first == {path.name for path in earlier.iterdir()}
    assert Path("out/journal.sqlite").stat().st_ino == journal


def test_a_headers_text_names_no_file():
    target = "../../x/$(id) '\";%n"
    write_sigproc("in.tim", window_of(11.3), tsamp=TSAMP_S, source_name=target)
    sinoflow(f"pulsar in.tim {SEARCH}")
    (found,) = detections()
    assert found["target"] == target
    assert {path.name for path in Path().iterdir()} == {"in.tim", "out"}
    assert {Path(name).stem for name in whole_results()} == {
        found["id"],
        "summary",
        "detections",
        "candidates",
    }
