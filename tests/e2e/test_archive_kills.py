import contextlib
import random
import time
from pathlib import Path

import pytest
from archiving import archiver, assert_holds, detection, held, line_of, publisher, query
from running import sinoflow

PUBLISHER = "out run publish ipc://pub"
BATCH = 50


@pytest.mark.parametrize(
    ("kills", "detections"), [(3, 3000), pytest.param(20, 100_000, marks=pytest.mark.full_size)]
)
def test_each_record_is_held_once_whatever_is_killed(kills, detections):
    dice = random.Random(5)
    share = detections // kills // BATCH + 1  # of batches, in each of the publisher's lives
    batches = ([detection(n * BATCH + i) for i in range(BATCH)] for n in range(2 * share))
    Path("feed").write_text("".join(map(line_of, batches)))
    late = kills // 3
    victims = ["publisher"] * (kills - late) + ["archiver"] * kills
    dice.shuffle(victims)

    with contextlib.ExitStack() as source_life, contextlib.ExitStack() as archiver_life:

        def start_publisher():
            feed = source_life.enter_context(Path("feed").open())
            source = source_life.enter_context(publisher(PUBLISHER, stdin=feed))
            return source, source.last_seq()

        source, last = start_publisher()
        keeper, before = None, 0
        for turn, victim in enumerate(["publisher"] * late + victims):
            if turn >= late and not keeper:
                keeper, before = archiver_life.enter_context(archiver("ipc://pub")), held()
            if victim == "publisher":
                for _ in range(share + dice.randrange(share // 5 + 1)):
                    source.last_seq()
            else:  # once it is at work
                least = min(before + 1, last)
                keeper.wait_for(lambda least=least: held() >= least)
            time.sleep(dice.uniform(0, 0.005))  # to any point of a transaction
            if victim == "publisher":
                source_life.close()
                source, last = start_publisher()
            else:
                archiver_life.close()
                keeper = None

        archiver_life.close()
        for _ in range(2 * share - 1):
            last = source.last_seq()
        sinoflow("archive ipc://pub --out arc --once --silence 10m")

    assert last > detections
    assert query("SELECT count(DISTINCT source), count(*) FROM detections") == [(1, last)]
    assert_holds("run")
    assert query("PRAGMA integrity_check") == [("ok",)]
    for path in [*Path("run").iterdir(), *Path("arc").iterdir()]:
        path.unlink()
