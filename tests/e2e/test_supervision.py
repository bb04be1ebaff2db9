"""What a job tells systemd, and what it reads from a module's sensors."""

import json
import os
import signal
import socket
import subprocess
import uuid
from pathlib import Path

import pytest
from monitoring import monitored
from running import PATIENCE_S, PROGRAM, finish, free_endpoint, started
from services import HEADER, STREAM, serving, window_of

# A stand-in for a Jetson's sysfs.
ORIN = {
    "firmware/devicetree/base/model": "NVIDIA Jetson Orin Nano Developer Kit\0",
    "class/thermal/thermal_zone0/type": "gpu-thermal\n",
    "class/thermal/thermal_zone0/temp": "48500\n",
    "class/thermal/thermal_zone1/type": "cv0-thermal\n",  # powered down
    "class/thermal/thermal_zone2/type": "cv1-thermal\n",
    "class/thermal/thermal_zone2/temp": "-256000\n",
    "class/thermal/thermal_zone8/type": 'odd "zone"\n',
    "class/thermal/thermal_zone8/temp": "-5000\n",
    "class/thermal/cooling_device0/type": "fan\n",
    "class/devfreq/17000000.gpu/cur_freq": "1020000000\n",
    "devices/system/cpu/cpufreq/policy4/scaling_cur_freq": "1728000\n",
    "class/hwmon/hwmon3/name": "ina3221\n",
    "class/hwmon/hwmon3/in1_label": "VDD_IN\n",
    "class/hwmon/hwmon3/in1_input": "5000\n",
    "class/hwmon/hwmon3/curr1_input": "1500\n",
    "class/hwmon/hwmon3/in7_label": "sum of shunt voltages\n",
    "class/hwmon/hwmon3/in7_input": "12\n",
    "class/hwmon/hwmon4/name": "ina238\n",
    "class/hwmon/hwmon4/power1_input": "2500000\n",
}
PLATFORM = {
    "module": "NVIDIA Jetson Orin Nano Developer Kit",
    "temperatures_c": {"gpu-thermal": 48.5, 'odd "zone"': -5},
    "clocks_mhz": {"gpu": 1020, "cpu4": 1728},
    "power_w": {"VDD_IN": 7.5, "ina238": 2.5},
}


@pytest.fixture
def on_orin():
    for name, text in ORIN.items():
        Path("sys", name).parent.mkdir(parents=True, exist_ok=True)
        Path("sys", name).write_text(text)
    return os.environ | {"SINOFLOW_SYSFS": "sys"}


def test_the_doctor_shows_the_sensors_that_there_are(on_orin):
    said = finish([PROGRAM, "doctor"], env=on_orin).stdout
    for words in ("Orin Nano", "gpu-thermal 48.5 C", "gpu 1020 MHz", "VDD_IN 7.5 W"):
        assert words in said
    said = finish([PROGRAM, "doctor"], env=on_orin | {"SINOFLOW_SYSFS": "nowhere"}).stdout
    assert not {"module", "heat", "clocks", "power"} & set(said.split())


def test_every_status_has_the_sensors(on_orin, subscriber):
    with monitored(f"{STREAM} --publish {subscriber.endpoint}", env=on_orin) as monitor:
        assert subscriber.next_of("status")["platform"] == PLATFORM
        assert monitor.service.status()["platform"] == PLATFORM
        metrics = monitor.ask("/metrics").body.decode()
    assert 'sinoflow_temperature_celsius{sensor="odd \\"zone\\""} -5\n' in metrics
    assert 'sinoflow_clock_hertz{sensor="gpu"} 1020000000\n' in metrics
    assert 'sinoflow_power_watts{sensor="VDD_IN"} 7.5\n' in metrics


@pytest.fixture(params=["path", "abstract"])
def systemd(request):
    name = str(Path("notify").resolve()) if request.param == "path" else f"@{uuid.uuid4()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(name.replace("@", "\0"))
        listener.settimeout(PATIENCE_S)
        yield listener, os.environ | {"NOTIFY_SOCKET": name, "WATCHDOG_USEC": "60000"}


@pytest.mark.parametrize(
    "line",
    [STREAM, "ct {sino} --window 10 --angle-step 1 --out out", "archive {tcp} --out out"],
    ids=["pipe", "network", "archiver"],
)
def test_a_service_is_ready_before_any_data_and_feeds_the_watchdog(systemd, line):
    listener, env = systemd
    endpoint = free_endpoint()
    line = line.format(tcp=endpoint, sino=endpoint.replace("tcp", "sino"))
    with started(line, env=env, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as service:
        assert [listener.recv(99) for _ in range(4)] == [b"READY=1"] + 3 * [b"WATCHDOG=1"]
        service.send_signal(signal.SIGTERM)
        while (message := listener.recv(99)) == b"WATCHDOG=1":
            pass
        assert message == b"STOPPING=1"
        assert service.wait(PATIENCE_S) == 0


def test_a_job_that_is_refused_is_never_ready(systemd):
    listener, env = systemd
    finish([PROGRAM, "pulsar", "missing.fil"], status=2, env=env)
    listener.setblocking(False)
    with pytest.raises(BlockingIOError):
        listener.recv(99)


def test_a_detections_program_does_not_speak_for_the_service(systemd):
    Path("tell").write_text("#!/bin/sh\nenv >seen\n")
    Path("tell").chmod(0o755)
    with serving(f"{STREAM} --on-detection ./tell", env=systemd[1]) as service:
        service.feed(HEADER + window_of(23.1).tobytes())
        service.end()
    assert json.loads(Path("out/summary.json").read_text())["totals"]["programs_succeeded"] == 1
    assert "NOTIFY_SOCKET" not in Path("seen").read_text()
