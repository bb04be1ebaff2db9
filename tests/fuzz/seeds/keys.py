"""Writes a secret and then a list of public keys, all of one dummy value."""

import sys
from pathlib import Path

KEY = "0" * 39 + "1"
SHARED = f'# A certificate.\nmetadata\n    version = "1"\ncurve\n    public-key = "{KEY}"\n'

Path(sys.argv[1], "pair").write_text(
    f'{SHARED}    secret-key = "{KEY}"\n\n--part--\n{SHARED}{SHARED}'
)
