"""What each released format stored must open whole. stored/N holds files of version N."""

import contextlib
import json
import sqlite3
from pathlib import Path

import numpy as np
import pytest
from archiving import assert_holds, detection, journalled, publisher, query
from phantoms import read_volume
from running import detections, sinoflow

STORED = Path(__file__).parent / "stored"


def each(name):
    return pytest.mark.parametrize(
        "stored", sorted(STORED.glob(f"*/{name}")), ids=lambda path: path.parent.name
    )


def restore(dump, folder):
    Path(folder).mkdir()
    with contextlib.closing(sqlite3.connect(Path(folder, f"{dump.stem}.sqlite"))) as db:
        db.executescript(dump.read_text())


@each("journal.sql")
def test_a_journal_is_archived_whole_and_goes_on(stored):
    restore(stored, "run")
    ((source, _, text, picture, par),) = journalled("run")
    sinoflow("archive run --out arc")
    assert query("SELECT json, picture, par FROM detections") == [(text, picture, par)]
    assert query("SELECT event FROM observations ORDER BY seq") == [("start",), ("end",)]
    with publisher("out run") as running:
        assert running.send(detection("later")) == 2
    sinoflow("archive run --out arc")
    assert query("SELECT source, seq FROM detections") == [(source, 1), (source, 2)]


@each("archive.sql")
def test_an_archive_is_exported_whole_and_goes_on(stored):
    restore(stored, "arc")
    ((text, picture, par),) = query("SELECT json, picture, par FROM detections")
    found = json.loads(sinoflow("archive --out arc --jsonl - --files files").stdout)
    assert found.items() >= json.loads(text).items()
    assert Path("files", f"{found['id']}.png").read_bytes() == picture
    assert Path("files", f"{found['id']}.par").read_text() == par
    restore(STORED / "1/journal.sql", "run")
    with publisher("out new") as running:
        running.send(detection("later"))
    assert "1 detection, 0 observation" in sinoflow("archive run new --out arc").stderr
    assert_holds("run", "new")


@each("job.conf")
def test_a_configuration_runs(stored):
    sinoflow("simulate pulsar p.tim --duration 240 --samples 65536 --f0 31.7 --pb 120 --a1 0.02")
    sinoflow("run", stored)
    assert detections("found")[0]["f0_hz"] == pytest.approx(31.7, abs=0.001)


@each("pulsar-shards")
def test_the_shards_of_a_search_merge(stored):
    sinoflow("merge --out merged", stored, "--input", stored / "p.tim")
    (found,) = detections("merged")
    assert found["f0_hz"] == pytest.approx(7.3, abs=0.002)
    assert found["a1_lts"] == pytest.approx(0.1, rel=0.1)


@each("ct-shards")
def test_the_shards_of_a_volume_merge(stored):
    sinoflow("merge --out merged", stored, "--input", stored / "c.h5")
    slabs = [read_volume(stored / f"shard-{index}/volume.tif") for index in (0, 1)]
    assert np.array_equal(read_volume("merged/volume.tif"), np.concatenate(slabs))
