"""Writes PSRFITS and PSRDADA files, and shows what the source reads from them."""

from pathlib import Path

import numpy as np
import pytest
from running import launch

TSAMP_S = 1e-3
MHZ = 500 - 20.0 * np.arange(8)


def source_bytes(path):
    launch(
        f"sinoradiosrc input={path} backend=cpu ! tee name=t ! filesink location=raw async=false "
        "t. ! sinoclean ! sinodedisperse dm=0 ! fakesink async=false"
    )
    return Path("raw").read_bytes()


def pack_high_first(raw, nbits):
    """[row][sample] to bytes."""
    bits = np.unpackbits(raw.astype("i2").astype("u1")[..., None], axis=-1)[..., 8 - nbits :]
    return np.packbits(bits.reshape(len(raw), -1), axis=-1)


def write_psrfits(path, raw, nbits=8, primary=(), columns=(), **keys):
    """`raw` is [row][spectrum][product][channel]. A key or column of None is left out."""
    fits = pytest.importorskip("astropy.io.fits")
    rows, nsblk, npol, nchan = raw.shape
    flat = raw.reshape(rows, -1)
    data = pack_high_first(flat, nbits) if nbits <= 8 else flat.astype({16: "i2", 32: "f4"}[nbits])
    columns = {
        "OFFS_SUB": (np.arange(rows) + 0.5) * nsblk * TSAMP_S,
        "DAT_FREQ": np.tile(MHZ[:nchan], (rows, 1)),
        "DAT_WTS": np.ones((rows, nchan), "f4"),
        "DAT_OFFS": np.zeros((rows, npol * nchan), "f4"),
        "DAT_SCL": np.ones((rows, npol * nchan), "f4"),
        "DATA": data,
        **dict(columns),
    }
    letters = {"float64": "D", "float32": "E", "int16": "I", "uint8": "B"}
    table = fits.BinTableHDU.from_columns(
        [
            fits.Column(name, f"{values[0].size}{letters[values.dtype.name]}", array=values)
            for name, values in columns.items()
            if values is not None
        ],
        name="SUBINT",
    )
    keys = {
        "NCHAN": nchan,
        "NPOL": npol,
        "NSBLK": nsblk,
        "NBITS": nbits,
        "TBIN": TSAMP_S,
        "POL_TYPE": "AA+BB",
        **keys,
    }
    table.header.update({key: value for key, value in keys.items() if value is not None})
    head = fits.PrimaryHDU()
    head.header.update(
        FITSTYPE="PSRFITS",
        OBS_MODE="SEARCH",
        SRC_NAME="J0600-0030",
        RA="06:00:00.0",
        DEC="-00:30:00.0",
        STT_IMJD=59000,
        STT_SMJD=43199,
        STT_OFFS=1.0,
    )
    head.header.update(dict(primary))
    fits.HDUList([head, table]).writeto(path, overwrite=True)
    return path


def write_dada(path, samples, **keys):
    keys = {
        "HDR_VERSION": 1.0,
        "HDR_SIZE": 4096,
        "SOURCE": "J0600-0030",
        "RA": "06:00:00.0",
        "DEC": "-00:30:00.0",
        "UTC_START": "2020-05-31-12:00:00",
        "OBS_OFFSET": 0,
        "FREQ": MHZ.mean(),
        "BW": -160,
        "NCHAN": 8,
        "NPOL": 1,
        "NDIM": 1,
        "NBIT": 8 * samples.itemsize,
        "TSAMP": 1e6 * TSAMP_S,
        **keys,
    }
    text = "".join(f"{key:<12} {value}  # a remark\n" for key, value in keys.items() if value != "")
    Path(path).write_bytes(text.encode().ljust(keys["HDR_SIZE"], b"\0") + samples.tobytes())
    return path
