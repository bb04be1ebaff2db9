"""Signals that many beams see at once."""

import json

import pytest
from archiving import detection, query, write_journal
from running import refused, sinoflow

TEN_MINUTES = 600 / 86400


def seen(beam, hz=50.0, start_mjd=60000.0, name="", **more):
    window = {"window_start_mjd": start_mjd, "window_end_mjd": start_mjd + TEN_MINUTES}
    return detection(f"{beam}{name}", **{"beam": beam, "f0_hz": hz, **window, **more})


def flagged(records, options=""):
    write_journal("run", *records)
    said = sinoflow(f"archive run --out arc {options}").stderr
    rows = query("SELECT id, interference_beams FROM latest WHERE interference_beams")
    assert ("flagged as interference" in said) == bool(rows)
    return dict(rows)


def test_real_searches_of_four_beams_flag_what_they_share():
    for beam in range(5):
        hz = 31.7 if beam < 4 else 44.4
        made = f"--samples 16384 --duration 60 --a1 0 --f0 {hz} --snr 30 --seed {beam}"
        sinoflow(f"simulate pulsar {beam}.tim {made}")
        sinoflow(f"pulsar {beam}.tim --beam {beam} --spin 20:60 --a1-max 0 --out beam{beam}")
    lines = sinoflow(
        "archive beam0 beam1 beam2 beam3 beam4 --out arc --jsonl -"
    ).stdout.splitlines()
    found = {each["beam"]: each for each in map(json.loads, lines)}
    assert [found[beam]["suspect"] for beam in range(5)] == 4 * ["many beams"] + [None]
    assert found[0]["interference_beams"] == 4
    assert query("SELECT count(*) FROM detections WHERE json LIKE '%many beams%'") == [(0,)]


def test_every_beam_is_flagged_and_later_ones_too():
    records = [seen(beam, 50 + 0.002 * (beam % 2)) for beam in range(6)] + [seen(7, 51)]
    assert flagged(records) == {f"id-{beam}": 6 for beam in range(6)}


def test_the_telescopes_frame_decides():
    records = [seen(beam, 50 + beam, topo_f0_hz=50) for beam in range(2)]
    assert flagged(records, "--min-beams 2") == {"id-0": 2, "id-1": 2}
    refused("archive --out arc --min-beams 3 --csv -", naming="as they are added")


@pytest.mark.parametrize(
    "records",
    [
        [seen(beam) for beam in range(3)],
        [seen(0, name=f"-{shard}") for shard in range(5)],
        [seen(beam, start_mjd=60000 + beam * 1.01 * TEN_MINUTES) for beam in range(5)],
        [seen(beam, 50 + 0.1 * beam) for beam in range(5)],
        [seen(beam, known="J0000+0000") for beam in range(5)],
        [seen(beam, start_mjd=0) for beam in range(5)],
    ],
    ids=["few", "shards of one beam", "in turn", "other spins", "known", "no date"],
)
def test_these_are_not_flagged(records):
    assert flagged(records) == {}
