"""The search with `--statistic votes`."""

import pytest
from recordings import series, write_sigproc
from running import detections, sinoflow, summary
from test_pulsar import SAMPLES, SMALL, SMALL_BOUNDS, TSAMP_S
from test_search import tally


@pytest.mark.parametrize("snr", [25, 300])
def test_a_binary_is_one_detection_with_its_orbit(backend, snr):
    write_sigproc("in.tim", series(SMALL, snr, SAMPLES, TSAMP_S), tsamp=TSAMP_S)
    options = f"{SMALL_BOUNDS} --statistic votes --candidates 0"
    sinoflow(f"pulsar in.tim {options} --out out --backend {backend}")
    (found,) = detections()
    assert found["f0_hz"] == pytest.approx(SMALL.f0_hz, abs=1e-3)
    assert found["pb_s"] == pytest.approx(SMALL.pb_s, rel=0.02)
    assert summary()["settings"]["statistic"] == "votes"


def test_votes_find_fewer_than_power_and_climbs_make_up_for_it(backend):
    options = f"--snr 9 --draws 30 --backend {backend}"
    votes = tally(f"{options} --candidates 0 --statistic votes")["found"]
    assert 0 < votes < tally(f"{options} --candidates 0")["found"]
    assert votes + 5 <= tally(f"{options} --statistic votes")["found"]


def test_noise_gives_no_more_false_alarms_than_were_asked_for(backend):
    point = tally(
        f"--snr 0 --draws 100 --false-alarms 1 --candidates 0 --statistic votes --backend {backend}"
    )
    print(point)
    assert 10 < point["false_alarms"] <= 100
