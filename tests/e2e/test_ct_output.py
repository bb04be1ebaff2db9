"""The files that a CT run leaves, as other programs read them."""

import resource
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageSequence
from recordings import CENTER, COLUMNS, write_scan
from running import PATIENCE_S, PROGRAM, launch, refused, sinoflow, summary, words

RUN = f"ct in.h5 --center {CENTER} --backend cpu --out out"
HALF_TURN = np.arange(60) * 3.0


def read_tiff(path):
    """Each reader gives the voxels, the first one's z, y and x, the steps, and the values' unit."""
    with tifffile.TiffFile(path) as file:
        keys, tags = file.imagej_metadata, file.pages[0].tags
        assert keys["images"] == keys["slices"] == len(file.pages)
        assert file.series[0].dataoffset  # ImageJ takes the pixels to lie end to end
        assert keys["inverty"]
        to_mm = {("cm", 3): 10, ("pixel", 1): 1}[keys["unit"], tags["ResolutionUnit"].value]
        y, x = (np.divide(*tags[f"{axis}Resolution"].value[::-1]) for axis in "YX")
        steps = to_mm * np.array([keys["spacing"], -y, x])
        origin = -steps * [keys[f"{axis}origin"] for axis in "zyx"]
        return file.asarray(), origin, steps, keys["vunit"]


def read_hdf5(path):
    with h5py.File(path) as file:
        entry = file[file.attrs["default"]]
        plot = entry[entry.attrs["default"]]
        assert (entry.attrs["NX_class"], plot.attrs["NX_class"]) == ("NXentry", "NXdata")
        data, axes = plot[plot.attrs["signal"]], [plot[name] for name in plot.attrs["axes"]]
        assert tuple(map(len, axes)) == data.shape
        assert {f"1/{axis.attrs['units']}" for axis in axes} == {data.attrs["units"]}
        steps = np.array([axis[1] - axis[0] for axis in axes])
        assert data.attrs["voxel_size"] == pytest.approx(abs(steps))
        assert data.attrs["origin"] == pytest.approx([axis[0] for axis in axes])
        if data.attrs["units"] == "1/mm":
            assert data.attrs["element_size_um"] == pytest.approx(1000 * abs(steps))
        return data[()], data.attrs["origin"], steps, data.attrs["units"]


def read_nrrd(path):
    header, voxels = Path(path).read_bytes().split(b"\n\n", 1)
    magic, *lines = header.decode().splitlines()
    fields = dict(line.replace(":=", ": ").split(": ") for line in lines)
    assert (magic, fields["type"], fields["encoding"]) == ("NRRD0004", "float", "raw")

    def vectors(name):
        return np.array([text.strip("()").split(",") for text in fields[name].split()], float)

    data = np.frombuffer(voxels, {"little": "<f4", "big": ">f4"}[fields["endian"]])
    shape = [int(size) for size in fields["sizes"].split()[::-1]]
    origin, steps = vectors("space origin")[0], vectors("space directions").diagonal()
    return data.reshape(shape), origin[::-1], steps[::-1], fields["attenuation unit"]


FORMATS = {"tiff": ("tif", read_tiff), "hdf5": ("h5", read_hdf5), "nrrd": ("nrrd", read_nrrd)}


def files_in(folder):
    found = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(
    ("option", "voxel", "unit"), [("--pixel 0.02", 0.02, "mm"), ("", 1, "pixel")]
)
def test_a_volume_says_where_its_voxels_are(form, option, voxel, unit):
    rows = 70  # more than one slab
    write_scan("in.h5", HALF_TURN, rows)
    sinoflow(f"{RUN} {option} --format {form}")
    suffix, read = FORMATS[form]
    assert set(files_in("out")) == {
        f"volume.{suffix}",
        "preview.png",
        "summary.json",
        "detections.jsonl",
        "journal.sqlite",
    }
    data, origin, steps, value_unit = read(f"out/volume.{suffix}")
    assert (data.shape, data.dtype, value_unit) == (
        (rows, COLUMNS, COLUMNS),
        np.float32,
        f"1/{unit}",
    )
    assert steps / voxel == pytest.approx([1, -1, 1])
    assert origin / voxel == pytest.approx([-34.5, 49.5, -49.5])
    y, x = (origin[axis] + steps[axis] * np.arange(COLUMNS) for axis in (1, 2))
    in_disc = np.hypot(x / voxel - 15, y[:, None] / voxel - 20) < 4
    wanted = 0.03 * np.linspace(1, 2, rows) / voxel
    assert data[:, in_disc].mean(axis=1) == pytest.approx(wanted, rel=0.02)


@pytest.mark.parametrize("rows", [1, 2, 3])
def test_a_thin_tiff_reads_the_same_whole_and_by_pages(rows):
    write_scan("in.h5", HALF_TURN, rows)
    sinoflow(RUN)
    pages = [np.asarray(page) for page in ImageSequence.Iterator(Image.open("out/volume.tif"))]
    assert np.array_equal(tifffile.imread("out/volume.tif"), np.squeeze(pages))
    assert pages[0][30, 65] == pytest.approx(0.03, rel=0.1)


@pytest.mark.parametrize("form", FORMATS)
def test_a_volume_with_no_room_is_named_and_leaves_nothing(form):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    write_scan("in.h5", HALF_TURN, 8)
    done = subprocess.run(
        [PROGRAM, *words(f"{RUN} --format {form}")],
        preexec_fn=limit_files,
        capture_output=True,
        text=True,
        timeout=PATIENCE_S,
    )
    assert done.returncode == 1
    assert f"volume.{FORMATS[form][0]}: cannot write" in done.stderr
    assert "cannot write" in summary()["error"]
    assert not [name for name in files_in("out") if "volume" in name]


def test_the_preview_shows_the_planes_that_were_asked_for():
    write_scan("in.h5", HALF_TURN, 64)
    sinoflow(f"{RUN} --slice 9 --slice-row 30 --slice-column 27")
    volume, picture = tifffile.imread("out/volume.tif"), Image.open("out/preview.png").convert("F")
    for plane, box in [
        (volume[9], (28, 80, 696, 748)),
        (volume[:, 30], (744, 80, 1228, 390)),
        (volume[:, :, 27], (744, 438, 1228, 748)),
    ]:
        shown = np.asarray(picture.crop(box).resize(plane.shape[::-1], Image.BOX))
        assert np.corrcoef(shown.ravel(), plane.ravel())[0, 1] > 0.98


def test_a_series_keeps_every_nth_window_and_is_never_lost():
    write_scan("in.h5", np.arange(150) * 3.0)
    Path("out/series").mkdir(parents=True)
    Path("out/series/notes.txt").write_text("mine")
    sinoflow(f"{RUN} --window 60 --hop 15 --save-every 3 --format nrrd")
    series = sorted(Path("out/series").glob("*.nrrd"))
    assert [path.name for path in series] == [
        f"volume-{first:012}-{first + 59:012}.nrrd" for first in (0, 45, 90)
    ]
    assert series[0].read_bytes() != series[-1].read_bytes() == Path("out/volume.nrrd").read_bytes()

    first_run = files_in("out")
    del first_run["series/notes.txt"], first_run["journal.sqlite"]
    sinoflow(f"{RUN} --save-every 1 --format hdf5")
    sinoflow(f"{RUN} --overwrite")
    (earlier,) = Path("out/earlier").iterdir()
    assert files_in(earlier) == first_run
    assert set(files_in("out/series")) == {"notes.txt"}
    assert not Path("out/volume.h5").exists()


def test_a_scan_that_is_named_like_a_result_is_not_cleared_away():
    write_scan("volume.h5", HALF_TURN)
    refused(f"ct volume.h5 --center {CENTER} --out . --overwrite", naming="another --out")


@pytest.mark.launch
def test_a_sink_of_the_previews_video_shares_the_folder():
    write_scan("in.h5", np.arange(90) * 3.0)
    launch(
        f"sinoctsrc input=in.h5 backend=cpu pace=100 ! sinocorrect ! sinowindow center={CENTER} "
        "window=60 hop=15 ! tee name=views views. ! queue ! sinoreconstruct ! sinofilesink out=out "
        "views. ! queue ! sinopreview ! video/x-raw,width=320,height=200 ! sinofilesink out=./out/"
    )
    assert Image.open("out/preview.png").size == (1280, 800)
    assert len(summary()["observations"]) == 1
    assert summary()["counts"]["windows"] == 3
