"""The program that is run for each new detection."""

import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from parts import MIDDLE, VIEWS, project, write_counts
from recordings import write_sigproc
from running import detections, launch, refused, sinoflow, summary
from services import HEADER, SEARCH, STREAM, TSAMP_S, serving, until, window_of

THREE = (11.3, 19.7, 43.1)
KEEP = """
cat > "$SINOFLOW_ID.json"
ls "$SINOFLOW_OUT" > "$SINOFLOW_ID.files"
printf '%s\\n' "$@" >> calls.txt
"""


def program(body, name="alert"):
    Path(name).write_text(f"#!/bin/sh\n{body}\n")
    Path(name).chmod(0o755)
    return f"./{name}"


def recording(*frequencies_hz, windows=1):
    return write_sigproc("in.tim", np.tile(window_of(*frequencies_hz), windows), tsamp=TSAMP_S)


def outcomes():
    names = ("succeeded", "failed", "timed_out", "skipped")
    totals = {name: summary()["totals"][f"programs_{name}"] for name in names}
    return {name: count for name, count in totals.items() if count}


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except OSError:
        return False


def children_of(pid):
    def parent(path):
        try:
            return int(path.read_text().rsplit(")", 1)[1].split()[1])
        except OSError:
            return None

    return [path for path in Path("/proc").glob("[0-9]*/stat") if parent(path) == pid]


def test_it_gets_each_pulsar_once_with_its_files_there_and_no_shell():
    command = program(f"sleep 0.3{KEEP}", "my alert")
    line = f"pulsar {recording(11.3, 43.1)} {SEARCH} --window 65.536 --hop 32.768"
    sinoflow(line, "--on-detection", f"'{command}' '$(touch x); *'")
    assert [each["revision"] for each in detections()] == [2, 2]
    assert Path("calls.txt").read_text() == 2 * "$(touch x); *\n"
    for each in detections():
        got = json.loads(Path(f"{each['id']}.json").read_text())
        assert (got["id"], got["state"]) == (each["id"], "new")
        assert got["f0_hz"] == pytest.approx(each["f0_hz"], abs=0.02)
        files = set(Path(f"{each['id']}.files").read_text().split())
        assert files >= {f"{each['id']}.png", f"{each['id']}.par"}
    assert outcomes() == {"succeeded": 2}


def test_it_gets_a_defect():
    degrees = np.arange(VIEWS) * 180 / VIEWS
    void = (np.array([0.5, 38, 36]), 12)
    write_counts(project("cylinder", [void], degrees, 2), degrees, 5000, np.random.default_rng(0))
    line = f"ct in.h5 --center {MIDDLE} --out out --on-detection {program(KEEP)}"
    refused(line, naming="--detect")
    sinoflow(f"{line} --detect void")
    (found,) = detections()
    assert json.loads(Path(f"{found['id']}.json").read_text()) == found
    assert f"{found['id']}.png" in Path(f"{found['id']}.files").read_text()


@pytest.mark.parametrize(
    ("command", "naming"),
    [("./gone", "no such program"), ("./in.tim", "executable"), ("'open", "quote"), ("/", "/:")],
)
def test_what_cannot_be_run_is_refused_at_the_start(command, naming):
    refused(f"pulsar {recording()} {SEARCH} --on-detection", command, naming=naming)


@pytest.mark.parametrize(
    ("text", "naming"),
    [
        ("#!/bin/sh\nexit 3", "exited with status 3"),
        ("#!/bin/sh\nkill -XFSZ $$", f"ended by signal {signal.SIGXFSZ.value}"),
        ("#!/nowhere\n", "could not be started"),
    ],
)
def test_a_failure_is_a_warning(text, naming):
    Path(program("")).write_text(text)
    assert naming in sinoflow(f"pulsar {recording(11.3)} {SEARCH} --on-detection ./alert").stderr
    assert naming in summary()["warnings"][-1]
    assert outcomes() == {"failed": 1}


def test_the_time_limit_ends_the_whole_group():
    command = program("trap '' TERM; sleep 900 & echo $! > pid.txt; wait")
    line = f"pulsar {recording(11.3)} {SEARCH} --on-detection {command} --on-detection-timeout 1"
    assert "--on-detection-timeout" in sinoflow(line).stderr
    assert outcomes() == {"timed_out": 1}
    until(lambda: not is_running(int(Path("pid.txt").read_text())))


def test_a_stuck_program_holds_up_nothing_and_a_full_queue_skips_the_weakest(subscriber):
    command = program('echo "$SINOFLOW_ID" >> ids.txt; until [ -e go ]; do sleep 0.02; done')
    limits = "--on-detection-jobs 1 --on-detection-queue 1 --on-detection-timeout 1h"
    with serving(
        f"{STREAM} {limits} --publish {subscriber.endpoint} --on-detection {command}"
    ) as job:
        job.feed(HEADER + window_of(*THREE).tobytes())
        job.process.stdin.close()
        ids = [body["id"] for topic, body, _ in subscriber.until_end() if topic == "detection"]
        job.until(Path("out/summary.json").exists)
        assert (
            job.until(lambda: Path("ids.txt").exists() and Path("ids.txt").read_text().split())
            == ids[:1]
        )
        Path("go").touch()
        job.end()
    assert Path("ids.txt").read_text().split() == ids[:2]
    assert outcomes() == {"succeeded": 2, "skipped": 1}


def test_it_inherits_no_descriptors_and_leaves_no_zombie():
    command = program("echo $$ > pid.new; mv pid.new pid.txt; exec sleep 900")
    with (
        open(os.devnull) as leaked,
        serving(f"{STREAM} --on-detection {command}", pass_fds=[leaked.fileno()]) as job,
    ):
        job.feed(HEADER + window_of(11.3).tobytes() + window_of(11.3, seed=1).tobytes())
        job.until(Path("pid.txt").exists)
        pid = int(Path("pid.txt").read_text())
        job.until(lambda: sorted(os.listdir(f"/proc/{pid}/fd")) == ["0", "1", "2"])
        os.kill(pid, signal.SIGKILL)
        job.await_words("signal 9")
        assert not children_of(job.process.pid)
        job.end()


def test_a_signal_does_not_wait_out_the_programs():
    command = program("touch begun; exec sleep 900")
    limits = "--on-detection-jobs 1 --on-detection-timeout 1h"
    with serving(f"pulsar {recording(*THREE)} {SEARCH} {limits} --on-detection {command}") as job:
        job.until(Path("begun").exists)
        job.end(signal.SIGTERM)
    assert outcomes() == {"timed_out": 1, "skipped": 2}


@pytest.mark.launch
def test_it_is_an_element():
    launch(
        f"sinoradiosrc input={recording(11.3)} backend=cpu ! sinoclean ! sinodedisperse ! sinodps "
        f"! sinohough spin=5:60 a1-max=0 ! sinorefine "
        f"! sinoexecsink on-detection={program('cat > got')}"
    )
    assert json.loads(Path("got").read_text())["f0_hz"] == pytest.approx(11.3, abs=0.01)
