"""Jobs that are split among nodes, and merged again."""

import json
import os
import shutil
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest
from phantoms import read_volume, simulate
from running import PROGRAM, ROOT, detections, finish, refused, sinoflow, summary, words
from services import serving

BINARY = "--duration 120 --f0 31.7 --pb 120 --a1 0.02 --snr 30"
BOUNDS = "--spin 10:70 --pb 100:240 --a1-max 0.03 --harmonics 2 --candidates 200"
SMALL = "--spin 10:70 --a1-max 0 --harmonics 2"
UNRANKED = {name: text for name, text in os.environ.items() if not name.startswith("SLURM")}


def listed(folder, name="detections"):
    """Without what is new in each run."""
    lines = Path(folder, f"{name}.jsonl").read_text().splitlines()
    fresh = ("id", "observation", "utc")
    return [{k: v for k, v in json.loads(line).items() if k not in fresh} for line in lines]


def mpirun(count, line):
    options = "--allow-run-as-root --oversubscribe --bind-to none --mca plm_rsh_agent false"
    finish(["mpirun", *words(options), "-n", str(count), PROGRAM, *words(line)], env=UNRANKED)


def run_shards(count, line):
    for index in range(count):
        sinoflow(f"{line} --shard {index}/{count} --out s{index}")
    return " ".join(f"s{index}" for index in reversed(range(count)))


def simulate_beam(name="in.fil", more="--nchans 32 --dm 40"):
    sinoflow(f"simulate pulsar {name} --samples 32768 {BINARY} {more}")


@pytest.mark.launcher
def test_mpirun_and_a_merge_give_the_detections_of_one_process():
    simulate_beam()
    line = f"pulsar in.fil --dm 0:80 --dm-trials 9 {BOUNDS}"
    sinoflow(f"{line} --out one")
    mpirun(2, f"{line} --shard auto --out many")
    sinoflow("merge many --out many")
    assert [summary(f"many/shard-{i}")["settings"]["shard_dm"] for i in (0, 1)] == [
        [0, 30],
        [40, 80],
    ]
    assert len(listed("one")) == 1
    assert listed("many") == listed("one")
    assert listed("many", "candidates") == listed("one", "candidates")
    assert Path("many", f"{detections('many')[0]['id']}.par").exists()


@pytest.mark.launcher
def test_mpirun_and_a_merge_give_the_volume_of_one_process():
    simulate("--columns 64 --rows 21 --views 100 --center 33.2")
    sinoflow("ct in.h5 --out one")
    mpirun(2, "ct in.h5 --shard auto --out many")
    sinoflow("merge many --out merged")
    assert [len(read_volume(f"many/shard-{i}/volume.tif")) for i in (0, 1)] == [10, 11]
    assert np.array_equal(read_volume("merged/volume.tif"), read_volume("one/volume.tif"))
    for key in ("center", "counts", "weights"):
        assert summary("merged")[key] == summary("one")[key]
    assert Path("merged/preview.png").exists()


@pytest.mark.parametrize(
    ("made", "searched"),
    [
        ("--nchans 32 --dm 40", "--dm 0:80 --dm-trials 7 --window 60 --hop 30"),
        ("--nchans 32 --dm 40", "--dm 40"),
        ("--nchans 256 --dm 40", "--dm 30:50 --dm-trials 40 --subbands on --series-bits 8"),
    ],
    ids=["windows", "one DM", "subbands"],
)
def test_three_shards_merge_to_the_single_search(backend, made, searched):
    simulate_beam(more=made)
    line = f"pulsar in.fil {BOUNDS} {searched} --backend {backend}"
    sinoflow(f"{line} --out one")
    folders = run_shards(3, line)
    Path("elsewhere").mkdir()
    os.chdir("elsewhere")
    sinoflow(f"merge {folders.replace('s', '../s')} --backend {backend} --out ../merged")
    os.chdir("..")
    assert listed("one")
    assert listed("merged") == listed("one")
    assert listed("merged", "candidates") == listed("one", "candidates")


def test_one_dm_is_split_by_spin_into_equal_work():
    simulate_beam("in.tim", "")
    run_shards(2, f"pulsar in.tim {BOUNDS}")
    low, high = (summary(f"s{i}")["settings"]["shard_spin_hz"] for i in (0, 1))
    assert low[0] == 10 < low[1] == high[0] < high[1] == 70
    costs = [
        float(sinoflow(f"pulsar in.tim {BOUNDS} --plan {part}").stdout.split("cost")[1].split()[0])
        for part in ("", "--shard 0/2", "--shard 1/2")
    ]
    assert costs[1:] == pytest.approx([costs[0] / 2] * 2, rel=0.02)


def test_a_shard_keeps_only_its_own_series():
    simulate_beam(more="--nchans 8 --samples 131072")
    line = f"pulsar in.fil --dm 0:80 --dm-trials 64 {SMALL}"
    sinoflow(f"{line} --out one")
    sinoflow(f"{line} --shard 1/4 --out part")
    saved = summary("one")["device"]["peak_bytes"] - summary("part")["device"]["peak_bytes"]
    assert saved > 32 * 131072 * 4
    assert summary("part")["device"]["peak_bytes"] <= summary("part")["settings"]["planned_bytes"]


@pytest.mark.parametrize(
    ("made", "more"),
    [
        ("--geometry cone --rows 48 --voids 2 --defect-size 5:8", "--detect void"),
        ("--pitch 1 --rows 12 --views 450", ""),
        ("--rows 96 --views 400", "--memory 6M"),
        ("--rows 12", "--window 100 --hop 25"),
        ("--geometry cone --rows 96 --tilt 4", ""),
        ("--rows 96 --tilt 4 --views 200 --angle-step 1.8", ""),
        ("--pitch 1 --rows 12 --views 700 --angle-step 1.7", ""),
        ("--pitch 1 --rows 12 --views 450", "--rings"),
        ("--pitch 1 --rows 40 --views 530 --center 20", ""),
    ],
    ids=[
        "cone",
        "helix",
        "bands",
        "windows",
        "tilted cone",
        "tilted turn",
        "uneven helix",
        "rings",
        "offset",
    ],
)
def test_three_shards_merge_to_the_single_volume(backend, made, more):
    line = f"ct in.h5 {simulate(f'--columns 64 --views 150 {made}')} {more} --backend {backend}"
    sinoflow(f"{line} --out one")
    sinoflow(f"merge {run_shards(3, f'{line} --format hdf5')} --backend {backend} --out merged")
    one = read_volume("one/volume.tif")
    with h5py.File("merged/volume.h5") as file:
        volumes = []
        file.visititems(
            lambda _, item: volumes.append(item[()]) if getattr(item, "ndim", 0) == 3 else None
        )
    assert volumes[0] == pytest.approx(one, abs=(2e-3 if backend == "cuda" else 1e-5) * one.max())
    found, wanted = ([each["voxel"] for each in listed(name)] for name in ("merged", "one"))
    assert len(found) == 2 * ("--detect" in more)
    assert np.allclose(found, wanted, atol=0.02)


@pytest.mark.parametrize(
    ("variables", "place"),
    [
        ({"SLURM_PROCID": "2", "SLURM_NTASKS": "3"}, "2/3"),
        ({"PMI_RANK": "1", "PMI_SIZE": "2", "SLURM_PROCID": "0", "SLURM_NTASKS": "4"}, "1/2"),
        (
            {"SLURM_ARRAY_TASK_ID": "4", "SLURM_ARRAY_TASK_MIN": "1", "SLURM_ARRAY_TASK_COUNT": "4"}
            | {"SLURM_PROCID": "0", "SLURM_NTASKS": "1"},
            "3/4",
        ),
    ],
)
def test_auto_takes_the_rank(variables, place):
    simulate("--columns 16 --rows 8 --views 20")
    done = finish([PROGRAM, *words("ct in.h5 --shard auto --plan")], env=UNRANKED | variables)
    assert f"shard    {place}:" in done.stdout


def test_the_batch_script_runs_its_tasks_and_merges_them():
    """Its srun starts the tasks one after another, with Slurm's variables."""
    Path("srun").write_text(
        """#!/bin/bash
        tasks=3
        while [[ $1 == --* ]]; do [ "$1" != --ntasks=1 ] || tasks=1; shift; done
        for ((i = 0; i < tasks; i++)); do
          SLURM_PROCID=$i SLURM_STEP_NUM_TASKS=$tasks "$@" || exit
        done"""
    )
    Path("srun").chmod(0o755)
    simulate("--columns 32 --rows 9 --views 40")
    path = os.pathsep.join([str(Path.cwd()), str(PROGRAM.parent), os.environ["PATH"]])
    line = "out ct in.h5 --size 20 -- --backend cpu --memory 123M"
    finish(["bash", ROOT / "deploy/shards.sbatch", *words(line)], env=UNRANKED | {"PATH": path})
    assert read_volume("out/shard-2/volume.tif").shape == (3, 20, 20)
    assert read_volume("out/volume.tif").shape == (9, 20, 20)
    assert summary()["settings"]["memory_bytes"] == 123 << 20


def test_ranks_can_turn_off_what_a_key_file_would_have_them_share():
    simulate("--columns 16 --rows 8 --views 20")
    keys = "input = in.h5", "publish = nowhere", "monitor = 0", "on-detection = nothing"
    Path("job.conf").write_text("\n".join(["[ct]", *keys]))
    line = "run job.conf --shard 0/2 --out out --publish off --monitor off --on-detection off"
    said = sinoflow(line).stderr
    assert "publishing" not in said
    assert "monitor" not in said
    assert len(read_volume("out/volume.tif")) == 4


@pytest.mark.parametrize(
    ("options", "naming"),
    [
        ("--shard 2/2", "I from 0 to N - 1"),
        ("--shard 1", "expected auto, or I/N"),
        ("--shard=-1/2", "expected auto, or I/N"),
        ("--shard auto", "found no rank"),
        ("--shard 0/9", "only 8 slices"),
        ("--shard 0/2 --method sart", "cannot be sharded"),
        ("--shard 0/2 --window 10 --detect void", "whole volume"),
        ("--shard 0/2 --window 10 --save-every 1", "joins only the last"),
        ("--shard 0/2 --detect void --on-detection true", "leaves defects to the merge"),
    ],
)
def test_a_bad_shard_is_refused(options, naming):
    simulate("--columns 16 --rows 8 --views 20")
    refused(f"ct in.h5 {options}", naming=naming)


def test_a_merge_refuses_what_is_not_one_whole_set():
    simulate_beam("in.tim", "")
    run_shards(2, f"pulsar in.tim {SMALL}")
    sinoflow(f"pulsar in.tim {SMALL} --out whole")
    sinoflow(f"pulsar in.tim {SMALL} --false-alarms 1 --shard 1/2 --out other")
    Path("empty").mkdir()
    for folders, naming in [
        ("s1", "shard 0/2 is missing"),
        ("s0 s1 s0", "both shard 0"),
        ("s0 whole", "not of a run with --shard"),
        ("s0 other", "differ in --false-alarms"),
        ("s0 empty", "no summary.json"),
        ("s0 s1 --out s1", "a shard's own folder"),
    ]:
        refused(f"merge {folders}", naming=naming)


def test_a_merge_follows_its_input_and_refuses_damage():
    simulate_beam("in.tim", "")
    run_shards(2, f"pulsar in.tim {SMALL}")
    shutil.move("in.tim", "moved.tim")
    refused("merge s0 s1", naming="in.tim")
    sinoflow("merge s0 s1 --input moved.tim --out merged")
    sinoflow(f"simulate pulsar other.tim --samples 32000 {BINARY}")
    said = sinoflow("merge s0 s1 --input other.tim --out bad", status=2).stderr
    assert "of another input" in said
    (peaks,) = Path("s1/peaks").iterdir()
    whole = peaks.read_text()
    for text, naming in [
        (whole[:-3], "cut short"),
        (whole.replace("32 bits", "8 bits"), "another search"),
        (whole.replace("end", "30 100 0 0 1 1 1 9 -9\nend"), "damaged"),
    ]:
        peaks.write_text(text)
        assert naming in sinoflow("merge s0 s1 --input moved.tim --out bad", status=2).stderr
    peaks.unlink()
    assert "cannot be read" in sinoflow("merge s0 s1 --input moved.tim --out bad", status=2).stderr


def test_a_search_is_not_merged_with_other_data_of_its_shape():
    simulate_beam("in.tim", "")
    run_shards(2, f"pulsar in.tim {SMALL}")
    simulate_beam("other.tim", "--seed 2")
    said = sinoflow("merge s0 s1 --input other.tim --out bad", status=2).stderr
    assert "another search or input" in said
    assert not detections("bad")
    shutil.move("other.tim", "in.tim")
    sinoflow(f"pulsar in.tim {SMALL} --shard 1/2 --out later")
    refused("merge s0 later", naming="different inputs")


def test_slabs_are_not_merged_with_those_of_another_scan_or_shard():
    shape, line = "--columns 32 --rows 8 --views 40 --voids 1", "ct in.h5 --center 15.5"
    simulate(shape)
    run_shards(2, line)
    shutil.move("in.h5", "moved.h5")
    simulate(f"{shape} --seed 2 --overwrite")
    sinoflow(f"{line} --shard 1/2 --out later")
    refused("merge s0 later", naming="different inputs")
    refused("merge s0 s1", naming="another input")
    sinoflow("merge s0 s1 --input moved.h5 --out merged")
    shutil.copy("s0/volume.tif", "s1")
    said = sinoflow("merge s0 s1 --input moved.h5 --out bad", status=2).stderr
    assert "s1 has another volume.tif" in said
    assert not Path("bad/volume.tif").exists()


def test_an_interrupted_shard_is_not_merged():
    simulate("--columns 16 --rows 8 --views 200")
    with serving("ct in.h5 --center 7.5 --shard 0/1 --pace 0.01 --out out") as shard:
        shard.await_words("backend")
        shard.process.send_signal(signal.SIGTERM)
        shard.process.wait()
    assert summary()["shard"]["interrupted"]
    refused("merge out --out merged", naming="was interrupted")


def test_a_merge_repeats_its_shards_warnings():
    simulate("--columns 16 --rows 8 --views 20")
    with h5py.File("in.h5", "r+") as file:
        file["exchange/data"][7] = 0
    sinoflow(f"merge {run_shards(2, 'ct in.h5 --center 7.5')} --out out")
    assert sum("only zeros" in warning for warning in summary()["warnings"]) == 1
