"""Scans that come from an Eiger or from areaDetector."""

import contextlib
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zmq
from ct_files import DARK, DEGREES, FLAT, RECONSTRUCT, check_volume, level, views, write_files
from detector_senders import PIXEL_M, EigerV1, EigerV2, adzmq
from recordings import attenuation
from running import PATIENCE_S, free_endpoint, sinoflow, started, summary
from services import until

OMEGA, PER_MM = (0.0, 2.0), 1 / (1000 * PIXEL_M)
ONE_SCAN = f"--flat {FLAT} --observations 1"
STEPS = "--angle-step 2 --window 90"
EIGERS = pytest.mark.parametrize("eiger", [EigerV1, EigerV2])


def counted_views(dtype="u2", flat=FLAT, degrees=DEGREES, density=1):
    """A detector that counts photons has no dark."""
    return np.round(flat * np.exp(-density * attenuation(degrees))).astype(dtype)


@contextlib.contextmanager
def running_job(scheme, endpoint, options):
    """The job must end well by itself."""
    line = f"ct {endpoint.replace('tcp', scheme)} {RECONSTRUCT} --overload wait {options}"
    with started(line, stderr=subprocess.PIPE, text=True) as job:
        yield job
        said = job.communicate(timeout=PATIENCE_S)[1]
        assert job.returncode == 0, said
        assert "CRITICAL" not in said


@contextlib.contextmanager
def opened(kind, endpoint, binds=True):
    with zmq.Context() as context, context.socket(kind) as socket:
        socket.linger = 0
        socket.sndtimeo = socket.rcvtimeo = 1000 * PATIENCE_S
        (socket.bind if binds else socket.connect)(endpoint)
        yield socket


def send(socket, messages):
    for message in messages:
        socket.send_multipart(message)


def ended(messages):
    """areaDetector's scan ends only when its count starts again."""
    return [*messages, messages[0]]


def stream(scheme, messages, options):
    endpoint = free_endpoint()
    with opened(zmq.PUSH, endpoint) as socket, running_job(scheme, endpoint, options):
        send(socket, ended(messages) if scheme == "adzmq" else messages)


def counts(*names):
    return [summary()["counts"][name] for name in names]


def volume_from_files(density):
    write_files(f"{density}/{{}}.tif", counted_views(density=density))
    sinoflow(f"ct {density} --angle-step 2 --flat {FLAT} {RECONSTRUCT} --out of-{density}")
    return tifffile.imread(f"of-{density}/volume.tif")


def check_densities(densities, unit=1):
    """Each observation has a volume of its own, and all its views."""
    wanted = {density: unit * volume_from_files(density) for density in set(densities)}
    paths = sorted(Path("out").glob("0*/volume.tif"))
    for path, density in zip(paths, densities, strict=True):
        assert abs(tifffile.imread(path) - wanted[density]).max() < 1e-5 * unit
    for each in summary()["observations"]:
        assert (each["counts"]["views_in"], each["counts"]["views_lost"]) == (90, 0)


@EIGERS
@pytest.mark.parametrize(
    ("compression", "dtype", "flat"),
    [
        ("none", "u2", FLAT),
        ("lz4", "u4", 1_000_000),
        ("bslz4", "u1", 250),
        ("bslz4", "u2", FLAT),
        ("bslz4", "u4", 1_000_000),
    ],
)
def test_each_encoding_of_an_eiger_gives_the_volume(eiger, compression, dtype, flat):
    messages = eiger(compression).scan(counted_views(dtype, flat), OMEGA)
    stream("eiger", messages, f"--flat {flat} --observations 1")
    check_volume(PER_MM)
    assert counts("views_in", "views_lost", "messages_malformed") == [90, 0, 0]


@pytest.mark.parametrize(
    ("codec", "dtype"), [("", "u2"), ("", "f8"), ("lz4", "i4"), ("lz4hdf5", "u4"), ("bslz4", "u2")]
)
def test_each_codec_of_areadetector_gives_the_volume(codec, dtype):
    frames = enumerate(counted_views(dtype), 5001)
    stream("adzmq", [adzmq(*frame, codec) for frame in frames], f"{ONE_SCAN} {STEPS}")
    check_volume()
    assert counts("views_in", "views_lost", "messages_malformed") == [90, 0, 0]


@EIGERS
@pytest.mark.parametrize(
    ("omega", "options"),
    [((250.0, -2.0), ""), ((7.0, 0.1), "--angle-start 250 --angle-step -2")],
)
def test_the_goniometer_gives_the_angles_unless_options_do(eiger, omega, options):
    frames = counted_views(degrees=250 - DEGREES)
    stream("eiger", eiger().scan(frames, omega), f"{ONE_SCAN} {options}")
    check_volume(PER_MM)


@pytest.mark.parametrize(
    ("references", "numbers"),
    [(2, range(1, 95)), (2, [1, 2, 1, 2, *range(1, 91)]), (1, [1, 1, *range(1, 91)])],
)
def test_attributes_give_the_angles_and_tell_flats_and_darks(references, numbers):
    order = np.random.default_rng(0).permutation(90)
    frames = [
        *(
            (frame, {"HDF5FrameLocation": "/exchange/data_dark"})
            for frame in level(DARK, references)
        ),
        *((frame, {"FrameType": "FlatField"}) for frame in level(FLAT, references)),
        *((views()[view], {"Theta": DEGREES[view], "Ring": np.nan}) for view in order),
    ]
    messages = [
        adzmq(number, frame, **more) for number, (frame, more) in zip(numbers, frames, strict=True)
    ]
    stream("adzmq", messages, "--angle-attribute Theta --window 90 --observations 1")
    check_volume()
    assert counts("views_in", "views_lost", "messages_malformed") == [90, 0, 0]


def test_frames_that_an_operator_marks_need_no_angle():
    frames = [(frame, {}) for frame in (*level(DARK, 2), *level(FLAT, 3))]
    frames += [(view, {"Theta": angle}) for view, angle in zip(views(), DEGREES, strict=True)]
    endpoint, options = free_endpoint(), "--angle-attribute Theta --window 90 --observations 1"
    with opened(zmq.PUSH, endpoint) as socket, running_job("adzmq", endpoint, options):
        until(Path("out/control.sock").is_socket)
        for order in ("darks 2", "flats 3"):
            sinoflow(f"control --out out {order}")
        messages = [adzmq(number, frame, **more) for number, (frame, more) in enumerate(frames)]
        send(socket, [*messages, messages[5]])  # its count starts again
    check_volume()
    assert counts("views_in", "views_lost", "messages_malformed") == [90, 0, 0]


@EIGERS
@pytest.mark.parametrize(("dtype", "flat"), [("u2", FLAT), ("u4", 1_000_000)])
def test_masked_pixels_and_gaps_leave_no_rings(eiger, dtype, flat):
    frames = counted_views(dtype, flat)
    mask = np.zeros(frames[0].shape, int)
    mask[0, 30:32], mask[1, 55] = 2, 16
    frames[:, mask > 0] = 1
    frames[:, :, 80:86] = np.iinfo(dtype).max
    stream("eiger", eiger("bslz4").scan(frames, OMEGA, mask), f"--flat {flat} --observations 1")
    check_volume(PER_MM)
    assert counts("pixels_repaired") == [90 * (3 + 2 * 6)]


@EIGERS
def test_a_mask_of_another_size_is_warned_of(eiger):
    frames = counted_views()
    stream("eiger", eiger("bslz4").scan(frames, OMEGA, np.ones(frames[0].T.shape, int)), ONE_SCAN)
    check_volume(PER_MM)
    assert sum("its mask has" in line for line in summary()["warnings"]) == 1


def damage(message):
    """Makes the first block's length wrong, which only unpacking shows."""
    framing = counted_views()[0].nbytes.to_bytes(8, "big") + (256).to_bytes(4, "big")
    return [part.replace(framing + b"\0", framing + b"\1") for part in message]


@EIGERS
def test_lost_and_malformed_frames_leave_the_grey_levels_right(eiger):
    start, *images, end = eiger("bslz4").scan(counted_views(), OMEGA)
    images[30] = [part[:-1] for part in images[30]]
    images[50] = damage(images[50])
    images[70] = [b"\x9a\x08\0\0\0"]
    kept = [image for number, image in enumerate(images) if number not in (0, 17, 89)]
    stream("eiger", [start, *kept, end], ONE_SCAN)
    check_volume(PER_MM)
    assert counts("views_in", "views_lost", "messages_malformed") == [84, 6, 3]


def test_areadetector_s_bad_frames_are_named_and_counted():
    frames = counted_views()
    messages = [adzmq(number, frames[number], Theta=DEGREES[number]) for number in range(90)]
    messages[10] = adzmq(10, frames[10], "blosc", Theta=20)
    messages[30] = adzmq(30, frames[30], Theta=np.nan)
    messages[50][1] += b"\0\0"
    del messages[70]
    stream("adzmq", messages, f"{ONE_SCAN} --angle-attribute Theta --window 90")
    check_volume()
    assert counts("views_in", "views_lost", "messages_malformed") == [86, 4, 3]
    assert all(name in str(summary()["warnings"]) for name in ("blosc", "Theta"))


@EIGERS
def test_a_series_can_be_joined_after_its_start(eiger):
    messages = eiger("bslz4").scan(counted_views(degrees=2.0 * np.arange(230)), OMEGA)
    stream("eiger", messages[131:], f"{ONE_SCAN} {STEPS}")
    check_volume()
    assert counts("views_in", "views_lost") == [100, 0]


@pytest.mark.parametrize(("eiger", "options"), [(EigerV1, ""), (EigerV2, "--angle-step 2")])
def test_a_series_that_cannot_be_joined_is_passed_over(eiger, options):
    missed = eiger(series=1).scan(counted_views(density=2), OMEGA)[40:]
    stream("eiger", missed + eiger(series=2).scan(counted_views(), OMEGA), f"{ONE_SCAN} {options}")
    check_volume(PER_MM)
    assert counts("views_in", "views_lost") == [90, 0]
    assert str(summary()["warnings"]).count("its start was missed") == 1


def test_a_header_without_detail_leaves_the_angles_to_options():
    stream("eiger", EigerV1().scan(counted_views(), None), f"{ONE_SCAN} {STEPS}")
    check_volume()


@EIGERS
@pytest.mark.parametrize("has_ends", [True, False])
def test_each_series_is_an_observation(eiger, has_ends):
    messages = []
    for series, density in enumerate([1, 2, 1]):
        scan = eiger("lz4", series).scan(counted_views(density=density), OMEGA)
        messages += scan if has_ends else scan[:-1]
    stream("eiger", messages, f"--flat {FLAT} --observations 3")
    check_densities([1, 2, 1], PER_MM)


def scan_by(sender, density):
    frames = counted_views(density=density)
    if sender is adzmq:
        return [adzmq(*frame) for frame in enumerate(frames, 1)]
    return sender().scan(frames, OMEGA)


@pytest.mark.parametrize("sender", [EigerV1, EigerV2, adzmq])
def test_a_restarted_sender_begins_an_observation_with_the_same_numbers(sender):
    endpoint = free_endpoint()
    scheme, unit = ("adzmq", 1) if sender is adzmq else ("eiger", PER_MM)
    options = f"--flat {FLAT} {STEPS} --observations 2"
    with contextlib.ExitStack() as later, running_job(scheme, endpoint, options):
        with opened(zmq.PUSH, endpoint) as socket:
            send(socket, scan_by(sender, 2))
            socket.linger = 1000 * PATIENCE_S
        again = scan_by(sender, 1)
        send(later.enter_context(opened(zmq.PUSH, endpoint)), ended(again))
    check_densities([2, 1], unit)


def test_areadetector_may_connect_and_push():
    endpoint = free_endpoint()
    with (
        opened(zmq.PUSH, endpoint, binds=False) as socket,
        running_job("adzmq", endpoint, f"{ONE_SCAN} {STEPS} --bind"),
    ):
        send(socket, ended(scan_by(adzmq, 1)))
    check_volume()


def test_areadetector_may_publish():
    endpoint = free_endpoint()
    with (
        opened(zmq.XPUB, endpoint) as socket,
        running_job("adzmq", endpoint, f"{ONE_SCAN} {STEPS} --socket sub"),
    ):
        assert socket.recv() == b"\1"
        send(socket, ended(scan_by(adzmq, 1)))
    check_volume()


@EIGERS
def test_every_message_is_forwarded_unchanged(eiger):
    frames = counted_views()
    messages = eiger("bslz4").scan(frames, OMEGA, np.zeros(frames[0].shape))
    messages[40:40] = [[b"nonsense", b""], [bytes([part]) for part in range(40)]]
    endpoint, onward = free_endpoint(), free_endpoint()
    with (
        opened(zmq.PUSH, endpoint) as socket,
        opened(zmq.PULL, onward, binds=False) as writer,
        running_job("eiger", endpoint, f"{ONE_SCAN} --forward {onward}"),
    ):
        send(socket, messages)
        assert [writer.recv_multipart() for _ in messages] == messages
    check_volume(PER_MM)
