"""The journal, replay, status, lingering and keys, as other programs see them."""

import contextlib
import io
import json
import re
import signal
import sqlite3
import subprocess
from pathlib import Path

import numpy as np
import pytest
import zmq
import zmq.auth
from PIL import Image
from recordings import sigproc_header
from running import (
    PATIENCE_S,
    ROOT,
    detections,
    free_endpoint,
    launch,
    refused,
    sinoflow,
    started,
    summary,
)

SEARCH = "--spin 20:45 --a1-max 0 --harmonics 1 --backend cpu --out out"
HEADER = sigproc_header(tsamp=0.004)
TONE = np.random.default_rng(0).standard_normal(8192) + np.sin(np.arange(8192) * 0.008 * np.pi * 31)
SAMPLES = TONE.astype("f4").tobytes()
NOWHERE = "tcp://no-such-interface:5556"  # is not loopback, and cannot be bound

MANUAL = {"json": json}
exec(re.findall(r"```python\n(.*?)```", (ROOT / "docs/messages.md").read_text(), re.S)[1], MANUAL)
replayed = MANUAL["replayed"]


@pytest.fixture(autouse=True)
def _recording(_in_empty_folder):
    Path("in.tim").write_bytes(HEADER + SAMPLES)


@pytest.fixture
def connect():
    def connected(endpoint, kind=zmq.REQ, key=None):
        socket = context.socket(kind)
        sockets.append(socket)
        socket.rcvtimeo = 1000 * PATIENCE_S
        if key:
            socket.curve_publickey, socket.curve_secretkey = zmq.auth.load_certificate(key)
            socket.curve_serverkey = zmq.auth.load_certificate("server.public")[0]
        if kind == zmq.SUB:
            socket.subscribe(b"")
        socket.connect(endpoint)
        return socket

    context, sockets = zmq.Context(), []
    yield connected
    context.destroy(linger=0)


def query(text):
    with contextlib.closing(sqlite3.connect("out/journal.sqlite")) as journal:
        return journal.execute(text).fetchall()


def ask(socket, **request):
    socket.send_json({"schema": 1, "topic": "detection", "after": 0, **request})
    return json.loads(socket.recv_multipart()[0])


def status_once(subscriber, condition):
    for _ in range(PATIENCE_S):
        if condition(status := subscriber.next_of("status")):
            return status
    raise TimeoutError


def waiting(subscriber, options="", **streams):
    line = f"pulsar - {SEARCH} --window 16 --hop 16 --publish {subscriber.endpoint} {options}"
    return started(line, stdin=subprocess.PIPE, **streams)


def feed(process, content):
    process.stdin.write(content)
    process.stdin.flush()


def test_a_restarted_service_serves_its_journal_and_goes_on(subscriber, connect):
    sinoflow(f"pulsar in.tim {SEARCH}")
    (found,) = detections()
    files = [Path(f"out/{found['id']}.{kind}").read_bytes() for kind in ("png", "par")]
    with waiting(subscriber, "--overwrite") as process:
        status = subscriber.next_of("status")
        assert (status["state"], status["observation"]) == ("waiting", None)
        assert status["last_seq"] == {"detection": 1, "observation": 2, "preview": 0}
        assert int(status["replay"].split(":")[-1]) == int(subscriber.endpoint.split(":")[-1]) + 1
        client = connect(status["replay"])
        stamp = {"schema": 1, "source": status["source"], "seq": 1}
        assert list(replayed(client, "detection")) == [({**stamp, **found}, *files)]
        assert [one["event"] for one, _, _ in replayed(client, "observation")] == ["start", "end"]

        feed(process, HEADER + SAMPLES)
        _, sent, attachments = subscriber.receive(skipping={"status", "observation", "preview"})
        assert (sent["source"], sent["seq"]) == (status["source"], 2)
        assert next(replayed(client, "detection", sent["source"], 1)) == (sent, *attachments)
        status = status_once(subscriber, lambda status: status["last_seq"]["preview"])
        assert status["state"] == "observing"
        assert status["counts"]["samples_in"] >= 4000
        assert (status["counts"]["samples_shed"], status["journal"]["error"]) == (0, None)


def test_replay_names_what_expired_and_what_is_wrong(subscriber, connect):
    sinoflow(f"pulsar in.tim {SEARCH} --window 16 --hop 8 --journal-size 64K")
    ((newest,),) = query("SELECT last_seq FROM topics WHERE topic = 'detection'")
    with waiting(subscriber):
        client = connect(subscriber.next_of("status")["replay"])
        reply = ask(client)
        assert newest > 1
        assert (reply["oldest"], reply["newest"]) == (newest + 1, newest)
        assert (reply["expired"], reply["count"]) == (newest, 0)
        other = ask(client, source="another", after=1)
        assert (other["error"], other["source"]) == ("other_source", reply["source"])
        faults = [{"schema": 2}, {"topic": "status"}, {"after": -1}, {"after": "1"}, {"after": 1},
                  {"limit": 0.5}, {"source": 5}, {"archiver": []}, {"pad": "x" * 2000}]  # fmt: skip
        assert {ask(client, **fault)["error"] for fault in faults} == {"bad_request"}
        for junk in (b"", b"[]", b"\xff{"):
            client.send(junk)
            assert client.recv_json()["error"] == "bad_request"


def test_a_refused_run_journals_nothing():
    sinoflow(f"pulsar in.tim {SEARCH}")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    refused(f"pulsar missing.tim {SEARCH}", naming="missing.tim")
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before
    Path("in.tim").rename("out/preview.png")
    refused(f"pulsar out/preview.png {SEARCH}", naming="earlier result")
    assert query("SELECT count(*) FROM records") == [(3,)]
    assert query("PRAGMA journal_mode") + query("PRAGMA user_version") == [("wal",), (1,)]

    query("PRAGMA user_version = 2")
    refused(f"pulsar out/preview.png {SEARCH}", naming="version 2")
    Path("out/journal.sqlite").write_text("my notes")
    refused(f"pulsar out/preview.png {SEARCH}", naming="not a sinoflow journal")


def test_triggers_go_out_while_the_journal_cannot_be_written(subscriber):
    Path("out/journal.sqlite").mkdir(parents=True)
    with waiting(subscriber, stderr=subprocess.PIPE) as process:
        subscriber.next_of("status")
        feed(process, HEADER + SAMPLES)
        assert subscriber.next_of("observation")["seq"] is None
        assert subscriber.next_of("detection")["seq"] is None
        assert "cannot write" in subscriber.next_of("status")["journal"]["error"]
        Path("out/journal.sqlite").rmdir()
        warnings = process.communicate(SAMPLES, PATIENCE_S)[1].decode()
        assert process.returncode == 0
    assert warnings.count("journal.sqlite") == 1
    numbered = [body for topic, body, _ in subscriber.until_end() if topic != "preview"]
    kept = query("SELECT json FROM records ORDER BY position")
    assert [json.loads(text) for (text,) in kept] == [body for body in numbered if body["seq"]]
    assert len(kept) >= 2


def test_a_search_previews_its_best_candidate(backend, subscriber):
    sinoflow(f"pulsar in.tim {SEARCH} --backend {backend} --publish {subscriber.endpoint}")
    ((body, (png,)),) = [rest for topic, *rest in subscriber.until_end() if topic == "preview"]
    assert (body["window_start_s"], body["window_end_s"]) == (0, pytest.approx(32.768))
    plot = np.asarray(Image.open(io.BytesIO(png)).convert("L"), float)[30:414, 70:838]
    place = (plot.mean(axis=0).argmax() + 0.5) / plot.shape[1]
    assert body["low_hz"] + place * (body["high_hz"] - body["low_hz"]) == pytest.approx(31, abs=0.1)


def test_a_run_lingers_until_every_archiver_has_everything(subscriber, connect):
    with started(f"pulsar in.tim {SEARCH} --linger 1h --publish {subscriber.endpoint}") as process:
        status = status_once(subscriber, lambda status: status["state"] == "finished")
        assert summary()["counts"]["detections"] == 1
        client, source = connect(status["replay"]), status["source"]
        ask(client, archiver="slow", source=source, after=1)
        ask(client, archiver="quick", source=source, after=1)
        ask(client, archiver="quick", source=source, after=2, topic="observation")
        status = status_once(subscriber, lambda status: status["archivers_behind"] == 1)
        assert (status["archivers"], process.poll()) == (2, None)
        ask(client, archiver="slow", source=source, after=2, topic="observation")
        assert process.wait(PATIENCE_S) == 0


def test_lingering_ends_with_its_time_or_a_signal(subscriber):
    assert "no archiver" in sinoflow(f"pulsar in.tim {SEARCH} --linger 0.1 --replay ipc://r").stderr
    with started(f"pulsar in.tim {SEARCH} --linger 1h --publish {subscriber.endpoint}") as process:
        status_once(subscriber, lambda status: status["state"] == "finished")
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_S) == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_an_idle_stream_without_lingering(subscriber, number):
    line = f"ct {free_endpoint().replace('tcp', 'sino')} --bind --out out --linger 1h"
    with started(line, "--publish", subscriber.endpoint) as process:
        assert subscriber.next_of("status")["rates"] == {"in_per_s": 0, "out_per_s": 0}
        process.send_signal(number)
        assert process.wait(PATIENCE_S) == 0
    assert not Path("out").exists()


@pytest.mark.launch
def test_a_bare_sink_keeps_no_journal(subscriber):
    launch(
        "sinoradiosrc input=in.tim backend=cpu ! sinoclean ! sinodedisperse ! sinodps "
        f"! sinohough a1-max=0 spin=20:45 ! sinorefine ! sinozmqsink publish={subscriber.endpoint}"
    )
    assert subscriber.next_of("detection")["seq"] == 1
    assert list(Path().iterdir()) == [Path("in.tim")]


@pytest.mark.parametrize(
    ("line", "naming"),
    [
        (f"pulsar in.tim --publish {NOWHERE}", "--key and --allow"),
        (f"pulsar in.tim --replay {NOWHERE}", "--key and --allow"),
        (f"ct sino://127.0.0.1:1 --forward {NOWHERE}", "--insecure"),
        (f"pulsar in.tim --publish {NOWHERE} --insecure", "No such device"),
        ("pulsar in.tim --publish ipc://p --key in.tim", "go together"),
        ("pulsar in.tim --linger 1", "--publish"),
        ("listen ipc://p --server-key in.tim", "go together"),
    ],
)
def test_an_open_address_or_half_a_setting_is_refused(line, naming):
    refused(line, naming=naming)


def test_a_plan_checks_addresses_and_keys_and_binds_nothing():
    plan = f"pulsar in.tim {SEARCH} --plan"
    refused(f"{plan} --publish {NOWHERE}", naming="--key and --allow")
    refused(f"{plan} --replay 5557", naming="not an endpoint")
    refused(f"{plan} --publish ipc://p --key absent --allow absent", naming="absent")
    refused(f"{plan} --linger 1", naming="--publish")
    assert "window" in sinoflow(f"{plan} --publish ipc://absent/p --linger 1").stdout
    assert list(Path().iterdir()) == [Path("in.tim")]


def test_keys_are_private_and_never_replaced():
    sinoflow("keygen a")
    secret = Path("a.secret")
    assert secret.stat().st_mode & 0o777 == 0o600
    assert zmq.auth.load_certificate("a.public") == (zmq.auth.load_certificate(secret)[0], None)
    refused("keygen a", naming="a.secret exists")
    Path("b.public").write_text('# mine\npublic-key = "short"\n')
    refused("keygen b", naming="b.public exists")

    line = "pulsar in.tim --publish ipc://p --key a.secret --allow"
    refused(line, "b.public", naming="b.public:2")
    refused(line, "a.secret", naming="this is a secret key")
    Path("b.public").write_text("# no one\n")
    refused(line, "b.public", naming="has no public-key")
    secret.chmod(0o640)
    refused(line, "a.public", naming="chmod 600")


def test_only_a_listed_key_receives_anything(connect):
    names = ["server", "first", "listed", "retired"]
    for name in names:
        sinoflow("keygen", name)
    first, listed, retired = (
        zmq.auth.load_certificate(f"{n}.public")[0].decode() for n in names[1:]
    )
    lines = [f'public-key="{first}"', "", f'# public-key = "{retired}"',
             f'\ufeff  public-key = "{listed}"  # the office']  # fmt: skip
    Path("allowed").write_text("\r\n".join(lines), "utf-8-sig")
    publish, replay = "ipc://socket", "ipc://socket.replay"
    strangers = [
        connect(endpoint, kind, key)
        for endpoint, kind in [(publish, zmq.SUB), (replay, zmq.DEALER)]
        for key in ("retired.secret", None)
    ]
    for dealer in strangers[2:]:
        dealer.send_json({"schema": 1, "topic": "detection", "after": 0})
    keys = "--key server.secret --allow allowed"
    with started(f"pulsar in.tim {SEARCH} --linger 1h --publish {publish} {keys}"):
        friend = connect(publish, zmq.SUB, "listed.secret")
        while json.loads(friend.recv_multipart()[1]).get("state") != "finished":
            pass
        assert len(list(replayed(connect(replay, key="listed.secret"), "detection"))) == 1
        heard = sinoflow(
            f"listen {publish} --count 1 --key first.secret --server-key server.public"
        )
        assert json.loads(heard.stdout)["replay"] == f"ipc://{Path.cwd()}/socket.replay"
        assert [stranger.poll(0, zmq.POLLIN) for stranger in strangers] == [0] * 4
