import struct
import sys
from pathlib import Path

PIXELS = bytes(range(256)) * 2


def write(name, description, tags, pages=1):
    """Pixels, then the description, then the directories. Each tag is one long."""
    text = description.encode().ljust(64, b"\0")
    tags = {256: 4, 257: 4, 258: 16, 259: 1, 262: 1, 270: 8 + len(PIXELS), 277: 1, **tags}
    entries = b"".join(
        struct.pack("<HHII", tag, *((2, len(text)) if tag == 270 else (4, 1)), value)
        for tag, value in sorted(tags.items())
    )
    data = struct.pack("<2sHI", b"II", 42, 8 + len(PIXELS) + len(text)) + PIXELS + text
    for left in reversed(range(pages)):
        following = len(data) + len(entries) + 6 if left else 0
        data += struct.pack("<H", len(tags)) + entries + struct.pack("<I", following)
    Path(sys.argv[1], name).write_bytes(data)


STRIP = {273: 8, 278: 4, 279: 32}
write("imagej", "ImageJ=1.54\nimages=9\n", STRIP)
write("truncated", '{"shape": [5, 4, 4], "truncated": true}', {**STRIP, 258: 8, 339: 2})
write("pages", '{"shape": [2, 4, 4]}', {**STRIP, 254: 0, 284: 2}, pages=2)
write("tiled", "", {322: 16, 323: 16, 324: 8, 325: 512})
