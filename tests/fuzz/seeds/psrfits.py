import struct
import sys
from pathlib import Path

KEYS = (
    "NCHAN=4\nNPOL=2\nTBIN=1D-3\nPOL_TYPE='AABB'\nNSTOT=11\nNSUBOFFS=2\nZERO_OFF=0.5\nSIGNINT=1\n"
)
KEYS += "RA='06:00:00'\nSRC_NAME='a'\nSTT_SMJD=1\nCHAN_BW=-20\nOBSFREQ=470\nIBEAM=1\n"

# The bytes after the last row pick the column's type.
for spare, nbits in enumerate([8, 1, 16, 32]):
    spectra = 32 // nbits
    rows = b"".join(
        struct.pack(">d20f", (row + 0.5) * spectra * 1e-3, 500, 480, 460, 440, *[1] * 16)
        + bytes(range(32))
        for row in (0, 1, 3)
    )
    keys = f"{KEYS}NBITS={nbits}\nNSBLK={spectra}\n--part--\n"
    Path(sys.argv[1], f"{nbits}-bit").write_bytes(keys.encode() + rows + bytes(spare))
