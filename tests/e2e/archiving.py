"""Publishers and archivers for tests, and what they hold."""

import contextlib
import json
import sqlite3
import subprocess
from pathlib import Path

from running import BUILD, PATIENCE_S, started, words
from services import until


def query(sql, path="arc/archive.sqlite"):
    with contextlib.closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True, timeout=60)) as db:
        return db.execute(sql).fetchall()


def held(table="detections"):
    try:
        return query(f"SELECT count(*) FROM {table}")[0][0]
    except sqlite3.OperationalError:  # it is not there yet
        return 0


def gaps():
    return query("SELECT topic, first_seq, last_seq FROM gaps ORDER BY 1, 2")


def journalled(folder):
    columns = "json_extract(json, '$.source'), seq, json, picture, CAST(par AS TEXT)"
    sql = f"SELECT {columns} FROM records WHERE topic = 'detection'"
    return query(sql, f"{folder}/journal.sqlite")


def assert_holds(*folders):
    """Exactly the detections of these journals, byte for byte."""
    rows = query("SELECT source, seq, json, picture, par FROM detections ORDER BY source, seq")
    assert rows
    assert rows == sorted(row for folder in folders for row in journalled(folder))
    assert not gaps()


def detection(number, **more):
    return {"type": "pulsar", "id": f"id-{number}", "revision": 1, "state": "new", **more}


def line_of(records, topic="detection"):
    return "\t".join([topic, *map(json.dumps, records)]) + "\n"


class Publisher:
    def __init__(self, process):
        self.process = process

    def send(self, *records, topic="detection"):
        self.process.stdin.write(line_of(records, topic))
        self.process.stdin.flush()
        return self.last_seq()

    def last_seq(self):
        return int(self.process.stdout.readline())


@contextlib.contextmanager
def publisher(options, stdin=subprocess.PIPE):
    command = [BUILD / "tests" / "publisher", *words(options)]
    with subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Publisher(process)
        finally:
            process.kill()


def write_journal(folder, *records):
    with publisher(f"out {folder}") as source:
        source.send(*records)


class Archiver:
    def __init__(self, process):
        self.process = process

    def said(self, text):
        return Path("archiver.log").read_text().count(text)

    def wait_for(self, condition):
        def is_met():
            assert self.process.poll() is None, Path("archiver.log").read_text()
            return condition()

        until(is_met)

    def wait_to_say(self, text, times=1):
        self.wait_for(lambda: self.said(text) >= times)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE_S) == 0, Path("archiver.log").read_text()
        assert not self.said("CRITICAL")


@contextlib.contextmanager
def archiver(line):
    with open("archiver.log", "w") as log, started(f"archive {line} --out arc", stderr=log) as run:
        yield Archiver(run)
