import csv
import json
import sqlite3
from pathlib import Path

import pytest
from archiving import assert_holds, detection, publisher, query, write_journal
from running import refused, sinoflow

HISTORY = [
    detection(1, f0_hz=217.30000000000001),
    detection(2, type="void", voxel=[1, 2, 3], contrast=-0.5),
    detection(1, revision=3, state="retracted"),
    detection(1, revision=2, state="updated", epoch_mjd=60000.123456789012),
]


def exported(options=""):
    lines = sinoflow(f"archive --out arc --jsonl - {options}").stdout.splitlines()
    return [json.loads(line) for line in lines]


def table(options=""):
    sinoflow(f"archive --out arc --csv out.csv {options}")
    with open("out.csv", newline="") as file:
        return list(csv.DictReader(file, quoting=csv.QUOTE_NONNUMERIC, strict=True))


def test_journals_are_read_from_files_and_folders_once():
    write_journal("a", *map(detection, range(2500)))
    with publisher("out b,c") as running:
        running.send(detection("b"))
        running.send({"event": "start", "observation": "o"}, topic="observation")
        done = sinoflow("archive a b,c/journal.sqlite a/journal.sqlite --out arc")
    assert "2501 detection, 1 observation; missing: 0; malformed: 0" in done.stderr
    assert "0 detection, 0 observation" in sinoflow("archive a b,c --out arc").stderr
    assert_holds("a", "b,c")
    assert query("SELECT seq, observation, event FROM observations") == [(1, "o", "start")]
    assert [record["event"] for record in exported("--select observations")] == ["start"]
    assert query("PRAGMA application_id") == [(int.from_bytes(b"SFAR", "big"),)]
    assert query("PRAGMA user_version") == [(1,)]


def test_the_latest_state_is_the_highest_revision():
    write_journal("run", *HISTORY)
    sinoflow("archive run --out arc --files latest")
    assert query("SELECT id, revision, state, type, contrast FROM latest ORDER BY id") == [
        ("id-1", 3, "retracted", "pulsar", None),
        ("id-2", 1, "new", "void", -0.5),
    ]
    assert [record["seq"] for record in exported()] == [2, 3]
    everything = exported("--select all")
    assert [
        {key: got[key] for key in sent} for got, sent in zip(everything, HISTORY, strict=True)
    ] == HISTORY

    rows = table("--select all")
    assert [row["seq"] for row in rows] == [1, 2, 3, 4]
    assert (rows[1]["voxel"], rows[1]["contrast"], rows[1]["f0_hz"]) == ("[1,2,3]", -0.5, "")
    assert rows[3]["epoch_mjd"] == HISTORY[3]["epoch_mjd"]
    assert len(table()) == 2

    assert Path("latest/id-2.png").read_bytes() == json.dumps(HISTORY[1]).encode() + b"\0"
    assert json.loads(Path("latest/id-1.par").read_text()) == HISTORY[2]
    sinoflow("archive --out arc --files all --select all")
    names = sorted(path.stem for path in Path("all").glob("*.par"))
    assert names == ["id-1.1", "id-1.2", "id-1.3", "id-2.1"]


def test_text_stays_text():
    formulas = ["=1+1", "+1", "-1", "@A1", " =1", "\t=1", "\r\n-1"]
    plain = ['a,"b"\r\nc', "'); DROP TABLE gaps; --", "../up", "..", "a/b", "é", "x" * 300, "1"]
    texts = formulas + plain
    write_journal("run", *({"id": text, "=key": 1, "target": text} for text in texts))
    sinoflow("archive run --out arc --files export/files")
    assert query("SELECT id, target FROM latest ORDER BY seq") == [(text, text) for text in texts]
    assert [record["target"] for record in exported()] == texts
    rows = table()
    assert [row["target"] for row in rows] == [f"'{text}" for text in formulas] + plain
    assert rows[0]["'=key"] == 1
    files = [path for path in Path("export").rglob("*") if path.is_file()]
    assert len(files) == 2 * len(texts)
    assert all(path.parent.name == "files" and path.stem.isalnum() for path in files)


def test_an_export_that_fails_says_so():
    write_journal("run", detection(1))
    done = sinoflow("archive run --out arc --csv absent/out.csv", status=1)
    assert "absent/out.csv: cannot write" in done.stderr
    assert_holds("run")


def test_no_export_replaces_a_database():
    write_journal("run", detection(1))
    journal = Path("run/journal.sqlite")
    before = journal.read_bytes()
    Path("copy").write_bytes(before)
    for target in (journal, f"{journal}-wal", f"{journal}-shm", "copy"):
        for option in ("--jsonl", "--csv"):
            refused(f"archive run --out arc {option} {target}", naming="SQLite database")
    assert journal.read_bytes() == Path("copy").read_bytes() == before
    Path("copy-wal.jsonl").write_text("an earlier export")
    sinoflow("archive run --out arc --jsonl copy-wal.jsonl")
    assert json.loads(Path("copy-wal.jsonl").read_text())["seq"] == 1


def test_another_format_is_refused_and_left_alone():
    write_journal("run", detection(1))
    sinoflow("archive run --out arc")
    refused("archive arc/archive.sqlite --out new", naming="not a sinoflow journal")
    db = sqlite3.connect("arc/archive.sqlite")
    db.execute("PRAGMA user_version = 2")
    db.close()
    before = Path("arc/archive.sqlite").read_bytes()
    refused("archive run --out arc", naming="version 2")
    refused("archive --out arc --csv out.csv", naming="version 2")
    assert Path("arc/archive.sqlite").read_bytes() == before
    Path("text").touch()
    Path("arc/archive.sqlite").write_text("not a database, but longer than its header " * 9)
    refused("archive run --out arc", naming="not a sinoflow archive")
    refused("archive run --out text", naming="not a folder")


@pytest.mark.parametrize(
    ("line", "naming"),
    [
        ("--out arc", "no ENDPOINT"),
        ("ipc://pub", "no --out"),
        ("5556 --out arc", "no such journal"),
        ("ipc://pub pgm://pub --out arc", "not an endpoint"),
        ("ipc://a ipc://b --replay ipc://c --out arc", "one publisher"),
        ("ipc://pub --key absent --out arc", "--server-key"),
        ("ipc://pub --key k --server-key a,b --out arc", "one for each"),
        ("ipc://pub --select all --out arc", "--select"),
        ("--out arc --csv out.csv", "no such archive"),
        ("--out arc --csv arc/archive.sqlite", "own name"),
        ("--out arc --csv - --jsonl -", "both name"),
        ("--out arc --files files --select gaps", "only detections"),
    ],
)
def test_a_bad_command_is_refused(line, naming):
    refused(f"archive {line}", naming=naming)
