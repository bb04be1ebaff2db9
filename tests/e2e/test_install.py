"""The package, and an install into a prefix. Each is used where it lies, with no help."""

import os
import re
import shutil
from pathlib import Path

import pytest
import tifffile
from running import BUILD, ROOT, detections, finish, words

pytestmark = [
    pytest.mark.launch,
    pytest.mark.skipif(not (BUILD / "CPackConfig.cmake").exists(), reason="no build tree"),
]
BARE = {"PATH": os.environ["PATH"], "GST_REGISTRY": "registry.bin", "LC_ALL": "C.UTF-8"}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    finish(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder])
    (deb,) = folder.glob("*.deb")
    finish(["dpkg-deb", "--extract", deb, folder / "root"])
    return deb


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    finish(["cmake", "--install", BUILD, "--prefix", prefix])
    return prefix


@pytest.fixture(params=["package", "installed"])
def prefix(request):
    made = request.getfixturevalue(request.param)
    return made.parent / "root/usr" if request.param == "package" else made


def run(line, **variables):
    return finish(words(line), env=BARE | {name: str(text) for name, text in variables.items()})


def test_both_jobs_run_without_the_checkout(prefix):
    program, plugin = prefix / "bin/sinoflow", next(prefix.glob("lib*/gstreamer-1.0/*.so"))
    for binary in (program, plugin):
        assert str(ROOT) not in run(f"ldd {binary}").stdout + run(f"readelf -d {binary}").stdout
    assert str(plugin.parent) in run(f"{program} doctor").stdout
    run(f"{program} simulate pulsar in.tim --samples 16384 --duration 60 --a1 0 --f0 31.7 --snr 30")
    run(f"{program} pulsar in.tim --spin 20:60 --a1-max 0 --out out")
    assert detections()[0]["f0_hz"] == pytest.approx(31.7, abs=0.01)
    run(f"{program} simulate ct in.h5 --columns 48 --rows 4 --views 80")
    run(f"{program} ct in.h5 --out out")
    assert tifffile.imread("out/volume.tif").max() > 0


def test_the_manuals_program_links_through_pkg_config(prefix):
    source = re.search(r"```c\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.S)[1]
    assert len(source.splitlines()) <= 10
    Path("example.c").write_text(source)
    folder = next(prefix.glob("lib*/pkgconfig"))
    flags = run("pkg-config --cflags --libs sinoflow", PKG_CONFIG_PATH=folder).stdout
    run(f"cc -std=c11 -Wall -Wextra -Werror example.c {flags} -o example")
    assert re.match(r"cpu|cuda", run("./example").stdout)


def test_gst_inspect_describes_every_element_and_property(package):
    (folder,) = (package.parent / "root/usr/lib").glob("*-linux-gnu/gstreamer-1.0")
    paths = {"GST_PLUGIN_PATH": folder, "LD_LIBRARY_PATH": folder.parents[1]}  # as under /usr
    elements = re.findall(
        r"^  (sino\w+): \S", run("gst-inspect-1.0 sinoflow", **paths).stdout, re.M
    )
    manual = (ROOT / "docs/elements.md").read_text()
    assert set(elements) == set(re.findall(r"^\| `(sino\w+)`", manual, re.M))
    for element in elements:
        said = run(f"gst-inspect-1.0 {element}", **paths).stdout
        assert re.search(r"Description +\w+ \w+", said)
        properties = re.findall(
            r"^  ([a-z0-9-]+) *: (.*)", said.split("Element Properties")[1], re.M
        )
        assert all(len(text) > 5 and text != "(null)" for _, text in properties), element


def test_the_package_names_what_it_needs(package):
    needs = run(f"dpkg-deb --field {package} Depends").stdout
    assert {"libzmq5", "libgstreamer1.0-0", "libmicrohttpd12"} <= set(needs.split())
    unit = (package.parent / "root/usr/lib/systemd/system/sinoflow@.service").read_text()
    assert 'ExecStart="/usr/bin/sinoflow" run' in unit


def test_systemd_accepts_the_units(installed):
    for unit in ("sinoflow@.service", "sinoflow-archive.service"):
        name = unit.replace("@", "@trial")
        shutil.copy(installed / "lib/systemd/system" / unit, name)
        done = run(f"systemd-analyze verify ./{name}", MANPATH=installed / "share/man")
        assert done.stdout + done.stderr == ""
    Path("root/etc").mkdir(parents=True)
    said = run(f"systemd-sysusers --dry-run --root=root {installed}/lib/sysusers.d/sinoflow.conf")
    assert "sinoflow" in said.stderr


def test_the_man_page_has_every_command_and_option(installed):
    done = run(f"man --warnings -l {installed}/share/man/man1/sinoflow.1", MANWIDTH=200)
    assert not done.stderr
    for command in ("pulsar", "ct", "merge", "archive", "simulate ct"):
        assert f"sinoflow {command} " in done.stdout
        options = re.findall(
            r"^  (--\S+)", run(f"{installed}/bin/sinoflow {command} --help").stdout, re.M
        )
        assert set(options) <= set(done.stdout.split())


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("me", "merge"),
        ("simulate c", "ct"),
        ("ct in.h5 --sh", "--shard"),
        ("simulate ct --voi", "--voids"),
        ("ct in.h5 --method s", "sart"),
        ("ct in.h5 --method =", "fbp sart"),
        ("pulsar --backend = c", "cuda cpu"),
        ("pulsar --zap x", ""),
        ("control st", "status start stop"),
        (f"run {ROOT}/config/trial.conf --sh", "--shard"),
    ],
)
def test_completion(installed, typed, offered):
    script = (
        f". {installed}/share/bash-completion/completions/sinoflow; "
        f"COMP_WORDS=({installed}/bin/sinoflow {typed}); COMP_CWORD={len(typed.split())}; "
        '_sinoflow; echo "${COMPREPLY[*]}"'
    )
    assert finish(["bash", "-c", script]).stdout.strip() == offered
