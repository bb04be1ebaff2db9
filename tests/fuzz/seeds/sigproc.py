import struct
import sys
from pathlib import Path


def text(word):
    return struct.pack("<i", len(word)) + word.encode()


def write(name, *entries):
    header = b"".join(
        text(key) + (text(value) if form == "s" else struct.pack(f"<{form}", value))
        for key, form, value in entries
    )
    data = text("HEADER_START") + header + text("HEADER_END") + bytes(range(160))
    Path(sys.argv[1], name).write_bytes(data)


SHARED = [("source_name", "s", "J0600-0030"), ("tsamp", "d", 1e-3), ("tstart", "d", 59000.5)]
BAND = [("nchans", "i", 4), ("fch1", "d", 500), ("foff", "d", -20), ("nifs", "i", 2)]
PLACE = [("src_raj", "d", 60000), ("src_dej", "d", -3000), ("ibeam", "i", 1)]
write("filterbank", *SHARED, *BAND, *PLACE, ("nbits", "i", 8), ("signed", "b", 1), ("odd", "i", 3))
write("table", *SHARED, ("nbits", "i", 2), *(("fchannel", "d", mhz) for mhz in (500, 480, 460)))
SERIES = [("data_type", "i", 2), ("refdm", "d", 24), ("nsamples", "i", 9), ("barycentric", "i", 1)]
write("series", *SHARED, *SERIES, ("nbits", "i", 32), ("npuls", "q", 1))
