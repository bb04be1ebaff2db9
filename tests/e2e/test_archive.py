"""Following live publishers."""

import contextlib
import json
import resource
import select
import shutil
import signal
import socket
import sqlite3
import subprocess
import uuid
from pathlib import Path

import pytest
import zmq
from archiving import (
    archiver,
    assert_holds,
    detection,
    gaps,
    held,
    publisher,
    query,
    write_journal,
)
from running import (
    PATIENCE_S,
    PROGRAM,
    detections,
    free_endpoint,
    refused,
    sinoflow,
    started,
    words,
)
from test_pulsar import SMALL_BOUNDS
from test_streams import SMALL_STREAM

ONCE = "--out arc --once --silence 10m"
SOURCE = str(uuid.UUID(int=1))


class Imitation:
    """A PUB socket that sends whatever it is told to."""

    endpoint = "ipc://imitation"

    def __init__(self, zmq_socket):
        self.socket = zmq_socket
        self.socket.rcvtimeo = 1000 * PATIENCE_S
        self.socket.bind(self.endpoint)

    def wait_for_archiver(self):
        for _ in ("detection", "observation", "status"):
            self.socket.recv()

    def send(self, topic, *files, **body):
        text = json.dumps({"schema": 1, "source": SOURCE, "seq": None, **body}, indent=1)
        self.socket.send_multipart([topic.encode(), text.encode(), *files])


@pytest.fixture
def imitation():
    with zmq.Context() as context, context.socket(zmq.XPUB) as pub:
        pub.linger = 0
        yield Imitation(pub)


def test_a_search_lingers_for_a_late_archiver():
    Path("in.tim").write_bytes(SMALL_STREAM)
    endpoint = free_endpoint()
    line = f"pulsar in.tim {SMALL_BOUNDS} --out out --publish {endpoint} --linger 1h"
    with started(line) as search:
        while not Path("out/summary.json").exists():
            with pytest.raises(subprocess.TimeoutExpired):
                search.wait(0.05)
        with archiver(f"{endpoint} --files files") as keeper:
            assert search.wait(PATIENCE_S) == 0
            keeper.stop()
    assert_holds("out")
    (found,) = detections()
    assert query("SELECT id, f0_hz, sigma FROM latest") == [
        (found["id"], found["f0_hz"], found["sigma"])
    ]
    assert query("SELECT event FROM observations ORDER BY seq") == [("start",), ("end",)]
    for name in (f"{found['id']}.png", f"{found['id']}.par"):
        assert Path("files", name).read_bytes() == Path("out", name).read_bytes()


def test_a_dead_publisher_holds_up_no_other_and_is_reported_once():
    write_journal("file", detection("file"))
    with (
        publisher("out a publish ipc://a.pub replay ipc://elsewhere") as a,
        archiver("ipc://b.pub ipc://a.pub file --silence 1.5") as keeper,
    ):
        keeper.wait_to_say("b.pub has been silent for 1.5 s")
        a.send(*map(detection, range(1500)))
        keeper.wait_for(lambda: held() == 1501)
        refused("archive file --out arc", naming="another archiver")
        assert len(sinoflow("archive --out arc --jsonl -").stdout.splitlines()) == 1501
        assert keeper.said("b.pub has been silent") == 1
        with publisher("out b publish ipc://b.pub") as b:
            b.send(detection("b"))
            keeper.wait_for(lambda: held() == 1502)
            keeper.wait_to_say("b.pub is back")
            keeper.stop()
    assert keeper.said("b.pub is back") <= keeper.said("b.pub has been silent")
    assert_holds("a", "b", "file")


def test_once_fails_for_a_dead_publisher_but_keeps_the_rest():
    write_journal("file", detection(1))
    done = sinoflow("archive ipc://dead file --out arc --once --silence 1.5", status=1)
    assert "ipc://dead did not answer" in done.stderr
    assert_holds("file")


def test_a_new_journal_at_one_address_is_a_new_source():
    with archiver("ipc://pub") as keeper:
        for count, folder in ((2, "first"), (4, "second")):
            with publisher(f"out {folder} publish ipc://pub") as source:
                source.send(detection(f"{folder}-1"), detection(f"{folder}-2"))
                keeper.wait_for(lambda count=count: held() == count)
        keeper.stop()
    assert keeper.said("following a new source") == 1
    assert_holds("first", "second")


def test_an_expired_range_is_reported_and_an_older_copy_fills_it():
    bulky = [detection(number, padding="x" * 1000) for number in range(300)]
    write_journal("run", *bulky[:5])
    sinoflow("archive run --out arc")
    write_journal("run", *bulky[5:100])
    shutil.copytree("run", "copy")
    with publisher("out run publish ipc://pub journal-size 256K") as source:
        for first in range(100, 300, 10):
            source.send(*bulky[first : first + 10])
        ((oldest,),) = query("SELECT min(seq) FROM records", "run/journal.sqlite")
        done = sinoflow(f"archive ipc://pub {ONCE}")
        assert f"detections 6 to {oldest - 1} of source" in done.stderr
        assert f"missing: {oldest - 6};" in done.stderr
        assert gaps() == [("detection", 6, oldest - 1)]
        assert "missing: 0;" in sinoflow(f"archive ipc://pub {ONCE}").stderr
    gap = json.loads(sinoflow("archive copy --out arc --select gaps --jsonl -").stdout)
    assert (gap["first_seq"], gap["last_seq"]) == (101, oldest - 1)
    assert held() == 100 + 301 - oldest


def test_a_journal_that_has_gone_back_is_reported():
    write_journal("run", detection(1))
    shutil.copytree("run", "backup")
    write_journal("run", detection(2))
    sinoflow("archive run --out arc")
    with publisher("out backup publish ipc://pub"):
        assert "its journal ends at detection 1" in sinoflow(f"archive ipc://pub {ONCE}").stderr


def test_unjournalled_records_are_kept_once_and_malformed_ones_counted(imitation):
    with archiver(imitation.endpoint) as keeper:
        imitation.wait_for_archiver()
        imitation.send("status", replay=None, last_seq=7)
        for number in (1, 2, 1):
            imitation.send("detection", b"picture", b"par", **detection(number))
        imitation.send("observation", event="end")
        frames = [[], [b""], [b"[]"], [b"{"], [b'{"a":"\xff"}'], [b'{"a":' * 100_000]]
        for body in frames:
            imitation.socket.send_multipart([b"detection", *body])
        stamps = [{"schema": 2}, {"source": "'"}, {"source": 1}]
        stamps += [{"seq": seq} for seq in (0, -1, 1.5, "1", 1e300)]
        for stamp in stamps:
            imitation.send("detection", **stamp)
        imitation.send("detections", **detection("of another topic"))
        imitation.send("detection", id="odd", sigma=[], revision={})
        keeper.wait_for(lambda: held() == 3)
        keeper.stop()
    assert keeper.said("skipped a malformed message") == 1
    assert keeper.said(f"1 observation; missing: 0; malformed: {len(frames) + len(stamps)}")
    assert query("SELECT id, seq, picture, par FROM latest ORDER BY arrival") == [
        ("id-1", None, b"picture", "par"),
        ("id-2", None, b"picture", "par"),
        ("odd", None, None, None),
    ]
    assert len(sinoflow("archive --out arc --jsonl -").stdout.splitlines()) == 3


def test_what_no_journal_can_supply_is_a_gap(imitation):
    with archiver(imitation.endpoint) as keeper:
        imitation.wait_for_archiver()
        imitation.send("status", replay=None)
        for seq in (2, 5):
            imitation.send("detection", seq=seq)
        imitation.send("status", replay=None, last_seq={"detection": 6})
        imitation.send("detection", seq=8)
        imitation.send("status", replay=None, source=str(uuid.UUID(int=2)))
        keeper.wait_to_say("7 to 7 of source")
        keeper.stop()
    assert [gap[1:] for gap in gaps()] == [(1, 1), (3, 4), (6, 6), (7, 7)]
    assert keeper.said("another journal has taken its place") == 1


@pytest.mark.parametrize("way", ["default", "given"])
def test_the_replay_address_needs_no_status(imitation, way):
    replay = f"{imitation.endpoint}.replay" if way == "default" else free_endpoint()
    option = f"--replay {replay}" if way == "given" else ""
    with publisher(f"out run replay {replay}") as source:
        source.send(detection(1))
        sinoflow(f"archive {imitation.endpoint} {option} {ONCE}")
    assert_holds("run")


def test_a_status_gives_the_replay_port_but_never_its_host(imitation):
    endpoint, replay = free_endpoint(), free_endpoint()
    port = int(replay.rsplit(":", 1)[1])
    imitation.socket.bind(endpoint)
    with (
        socket.create_server(("127.0.0.1", int(endpoint.rsplit(":", 1)[1]) + 1)),
        socket.create_server(("127.0.0.2", port)) as decoy,
        publisher(f"out run replay {replay}") as source,
        archiver(endpoint) as keeper,
    ):
        source.send(detection(1))
        ((name,),) = query("SELECT source FROM journal", "run/journal.sqlite")
        imitation.wait_for_archiver()
        imitation.send("status", source=name, replay=f"tcp://127.0.0.2:{port}")
        keeper.wait_for(held)
        assert not select.select([decoy], [], [], 0)[0]
    assert_holds("run")


def test_a_journal_that_cannot_be_pulled_is_reported(imitation):
    with archiver(f"{imitation.endpoint} --silence 1.5 --replay ipc://absent") as keeper:
        imitation.wait_for_archiver()
        imitation.send("detection", seq=2)
        keeper.wait_for(lambda: imitation.send("status") or keeper.said("cannot be pulled"))
        keeper.stop()
    assert keeper.said("detections after 0 are still to be pulled")
    assert (held(), gaps()) == (1, [])


def test_only_a_listed_key_archives():
    for name in ("a", "b", "friend", "stranger"):
        sinoflow("keygen", name)
    first, second = free_endpoint(), free_endpoint()
    line = f"archive {first} {second} --server-key a.public,b.public --key"
    with (
        publisher(f"out a publish {first} key a.secret allow friend.public") as a,
        publisher(f"out b publish {second} key b.secret allow friend.public") as b,
    ):
        a.send(detection("a"))
        b.send(detection("b"))
        sinoflow(f"{line} stranger.secret --out arc --once --silence 3", status=1)
        assert held() == 0
        sinoflow(f"{line} friend.secret {ONCE}")
    assert_holds("a", "b")


def test_a_full_disk_loses_nothing():
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    with publisher("out run publish ipc://pub") as source:
        source.send(*map(detection, range(8000)))
        command = [PROGRAM, *words("archive ipc://pub ipc://dead --out arc")]
        done = subprocess.run(
            command, preexec_fn=limit_files, capture_output=True, text=True, timeout=PATIENCE_S
        )
        assert done.returncode == 1
        assert "arc/archive.sqlite: cannot write" in done.stderr.splitlines()[-1]
        assert 0 < held() < 8000
        assert query("SELECT seq FROM cursors WHERE topic = 'detection'") == [(held(),)]
        sinoflow(f"archive ipc://pub {ONCE}")
    assert_holds("run")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_even_a_wait_for_another_writer(number):
    with publisher("out run publish ipc://pub") as source, archiver("ipc://pub") as keeper:
        source.send(detection(1))
        keeper.wait_for(held)
        with contextlib.closing(sqlite3.connect("arc/archive.sqlite", timeout=60)) as db:
            db.execute("BEGIN IMMEDIATE")
            source.send(detection(2))
            keeper.wait_to_say("waiting for another program")
            keeper.process.send_signal(number)
            assert keeper.process.wait(PATIENCE_S) == 0
    assert held() == 1
