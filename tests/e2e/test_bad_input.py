"""Sizes beyond the limits are refused, and text from a header stays text."""

import re
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from ct_files import write_files, write_nikon
from radio_files import write_dada, write_psrfits
from recordings import Pulsar, series, write_sigproc
from running import detections, info, refused, sinoflow

BYTES = np.zeros(64, "u1")


def test_a_radio_header_over_a_limit_names_both():
    write_sigproc("a.fil", BYTES, tsamp=1e-3, nchans=2**30)
    refused("info a.fil", naming="nchans cannot be 1073741824. It must be from 1 to 65536")
    write_sigproc("a.fil", BYTES, source_name="a" * 4097)
    refused("info a.fil", naming="4097 bytes is over the limit of 4096")
    write_dada("a.dada", BYTES, HDR_SIZE=2**20 + 1)
    refused("info a.dada", naming="1048577. It must be from 1 to 1048576")
    write_psrfits("a.sf", BYTES.reshape(1, 8, 1, 8), NSBLK=2**40)
    refused("info a.sf", naming="NSBLK is 1099511627776, and the limit is 1073741824")


@pytest.mark.parametrize(
    ("shape", "angles", "naming"),
    [
        ((2**40, 2, 2), 2, "1099511627776 frames, and the limit is 16777216"),
        ((2, 2, 2**33), 2, "2 x 8589934592, and the limit is 32768 pixels a side"),
        ((2, 32768, 32768), 2, "268435456 in all"),
        ((2, 2, 2), 2**40, "1099511627776 numbers, and the limit is 16777216"),
    ],
)
def test_a_small_hdf5_file_cannot_claim_any_size(shape, angles, naming):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("exchange/data", shape, "u2", chunks=(1, 2, 2))
        file.create_dataset("exchange/theta", (angles,), "f4", chunks=(2,))
    refused("info in.h5", naming=naming)


def test_a_small_tiff_file_cannot_claim_any_size():
    tifffile.imwrite("in.tif", np.ones((16, 16), "u2"), tile=(16, 16))
    with tifffile.TiffFile("in.tif", mode="r+b") as file:
        for tag in ("TileWidth", "TileLength"):
            file.pages[0].tags[tag].overwrite(32768)
    refused("info in.tif", naming="tiles of 32768 x 32768, and the limit")


def test_a_nikon_scan_cannot_claim_any_number_of_views():
    write_nikon(Projections=16000000)
    refused("info scan", naming="Projections is 16000000, not a count up to 1000000")
    write_nikon(DetectorPixelsX=8, DetectorPixelsY=8)
    write_files("scan/part_{}.tif", np.ones((1, 9, 8, 8), "u2"), [16000000])
    refused("info scan --angle-step 1", naming="144000000 frames, and the limit is 16777216")


def as_text(name):
    return struct.pack("<i", len(name)) + name


def search(name):
    samples = series(Pulsar(31.7), 50, 8192, 1e-3)
    write_sigproc("in.tim", samples, tsamp=1e-3, source_name=as_text(name))
    return sinoflow("pulsar in.tim --a1-max 0 --overwrite --out out --backend cpu")


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        (b"../../a/.b", "../../a/.b"),
        (b"'\";$(x)\\%n\r\nF0 1", "'\";$(x)\\%n??F0 1"),
        ("\x1b[2J\x9b2J\u202e\u2028\uffff".encode() + b"\xff", "?[2J?2J???\ufffd"),
    ],
)
def test_a_target_name_stays_text(name, shown):
    done = search(name)
    (found,) = detections()
    assert found["target"] == info("in.tim")["target"] == shown
    for text in (done.stdout, sinoflow("info in.tim").stdout):
        assert f"{shown}\n" in text
    assert {path.name for path in Path().iterdir()} == {"in.tim", "out"}
    assert re.fullmatch(r"[\w-]+", found["id"])
    par = Path(f"out/{found['id']}.par").read_text()
    assert re.match(r"PSRJ +[A-Za-z0-9][\w+.-]*\nF0 +31\.", par)
    assert Path(f"out/{found['id']}.png").stat().st_size > 10000  # Cairo drew to the end


def test_an_error_shows_a_header_as_text():
    write_sigproc("in.fil", BYTES, **{"\x1b[2J\x9b\u202e" + "é" * 30: b"\xff" * 9})
    refused("info in.fil", naming='"?[2J??é')
