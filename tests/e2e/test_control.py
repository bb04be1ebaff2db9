"""`sinoflow control`, and its socket."""

import contextlib
import json
import os
import signal
import socket
import stat
from pathlib import Path

import pytest
from running import refused, sinoflow, summary
from services import CAMERA, HEADER, STREAM, serving, window_of


def control(line, status=0):
    return sinoflow(f"control --out out {line}", status=status)


def test_the_socket_is_the_owners_alone_and_goes_at_exit():
    with serving(STREAM, umask=0) as job:
        assert job.status()["orders"] == {"obeyed": False, "stopped": False, "name": None}
        assert stat.S_IMODE(job.control.stat().st_mode) == 0o600
        job.feed(HEADER + window_of().tobytes())
        job.until(lambda: json.loads(control("status").stdout)["counts"].get("samples_in"))
        job.end()
    assert not [path for path in Path("out").iterdir() if "sock" in path.name]
    assert "cannot reach a job" in control("status", status=1).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="needs a second user")
def test_another_user_is_refused_even_if_the_mode_allows(monkeypatch):
    with serving(STREAM) as job, socket.socket(socket.AF_UNIX) as client:
        job.status()
        job.control.chmod(0o666)
        monkeypatch.chdir("out")
        os.seteuid(65534)
        try:
            client.connect("control.sock")
        finally:
            os.seteuid(0)
        monkeypatch.chdir("..")
        assert "only the user" in json.loads(client.makefile().read())["error"]


def test_a_stale_socket_is_replaced_and_a_live_one_or_a_file_is_not():
    path = Path(150 * "a", 200 * "b")
    path.parent.mkdir()
    line, ask = f"{STREAM} --control {path}", f"control status --control {path}"
    with serving(line) as job:
        job.until(path.is_socket)
        refused(f"{line} --out other", naming="another sinoflow")
        sinoflow(ask)
    stale = path.stat()
    sinoflow(ask, status=1)
    with serving(line) as job:
        job.until(lambda: path.stat().st_ino != stale.st_ino)
        sinoflow(ask)
        job.end(signal.SIGTERM)
    path.write_text("mine")
    refused(line, naming="not a socket")
    assert "cannot make this socket" in sinoflow(f"{STREAM} --control gone/x", status=1).stderr


def test_orders_that_cannot_be_obeyed_are_refused_by_name():
    with serving(STREAM) as job:
        job.status()
        for order, naming in [
            ("start", "cannot obey"),
            ("stop", "cannot obey"),
            ("stop now", '"now"'),
            ("flats 3", "only a ct job"),
            ("set dm=3", '"dm" is fixed'),
            ("set center=3", '"center" is not an option'),
            ("set center", "KEY=VALUE"),
            ("dance", "unknown order"),
            ("'stop\nstart'", "one line"),
            (f"start {200 * 'x'}", "127 bytes"),
            ("", "no ORDER"),
        ]:
            refused(f"control --out out {order}", naming=naming)


def test_live_settings_change_and_bad_values_do_not():
    with serving(CAMERA) as job:
        assert job.status()["live"]["center"] == 31
        control("set center=29.5")
        for order, naming in [
            ("set center=left", "a number, or auto"),
            ("set slice=-1", "out of range"),
            ("set size=8", "center, slice, slice-row, slice-column"),
            ("flats many", "a count"),
        ]:
            assert naming in job.order(order)["error"]
        done = job.status()["counts"].get("windows", 0)
        job.until(lambda: job.status()["counts"].get("windows", 0) > done + 3)
        job.end(signal.SIGINT)
    assert summary()["center"] == 29.5


def test_clients_that_stall_or_babble_hold_nothing_up():
    with serving(STREAM) as job, contextlib.ExitStack() as stack:
        for _ in range(40):
            stack.enter_context(job.connect()).sendall(b"sta")
        with job.connect() as deaf, contextlib.suppress(ConnectionError):
            deaf.sendall(200_000 * b"status\n")
        with job.connect() as client, client.makefile() as replies:
            client.sendall(b"\xff\x01\r\n sta")
            client.sendall(b"tus \r\n" + 1024 * b"x")
            answers = [json.loads(line) for line in replies]
        assert [(each["version"], each["ok"]) for each in answers] == [(1, 0), (1, 1), (1, 0)]
        assert "too long" in answers[2]["error"]
        job.feed(HEADER + window_of().tobytes())
        job.end()
    assert summary()["counts"]["windows"] == 1
