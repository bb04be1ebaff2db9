"""The messages of an Eiger and of areaDetector's ZMQ plugin, packed by independent libraries.

A message is a list of parts. Frames are arrays of rows and columns, in the type to be sent.
"""

import hashlib
import json
import struct

import numpy as np
import pytest

PIXEL_M = 75e-6


def lz4_block(data):
    return pytest.importorskip("lz4.block").compress(data, store_size=False)


def lz4_hdf5(data, block_bytes=1000):
    blocks = [data[at : at + block_bytes] for at in range(0, len(data), block_bytes)]
    packed = [min(block, lz4_block(block), key=len) for block in blocks]
    return struct.pack(">QI", len(data), block_bytes) + b"".join(
        struct.pack(">I", len(block)) + block for block in packed
    )


def bitshuffle_bare(frame, block_pixels=0):
    return pytest.importorskip("bitshuffle").compress_lz4(frame.ravel(), block_pixels).tobytes()


def bitshuffle_hdf5(frame, block_pixels=128):
    header = struct.pack(">QI", frame.nbytes, block_pixels * frame.itemsize)
    return header + bitshuffle_bare(frame, block_pixels)


def text(**members):
    return json.dumps(members).encode()


class Eiger:
    """`compression` is "none", "lz4" or "bslz4". `omega` is the start and the increment."""

    def __init__(self, compression="none", series=1):
        self.compression, self.series = compression, series

    def scan(self, frames, omega, mask=None):
        images = [self.image(number, frame) for number, frame in enumerate(frames)]
        return [self.start(frames, omega, mask), *images, self.end()]


class EigerV1(Eiger):
    def start(self, frames, omega, mask=None):
        """The header's detail is all with a mask, and none without `omega`."""
        detail = "none" if omega is None else "basic" if mask is None else "all"
        parts = [text(htype="dheader-1.0", series=self.series, header_detail=detail)]
        if detail != "none":
            parts.append(self.config(frames, omega))
        if detail == "all":
            parts += self.table("dflatfield-1.0", np.ones(mask.shape, "<f4"))
            parts += self.table("dpixelmask-1.0", mask.astype("<u4"))
            parts += self.table("dcountrate_table-1.0", np.ones((1000, 2), "<f4"))
        return [*parts, b"an appendix"]

    @staticmethod
    def config(frames, omega):
        return text(
            nimages=len(frames),
            ntrigger=1,
            trigger_mode="ints",
            bit_depth_image=8 * frames[0].itemsize,
            x_pixels_in_detector=frames[0].shape[1],
            y_pixels_in_detector=frames[0].shape[0],
            x_pixel_size=PIXEL_M,
            y_pixel_size=PIXEL_M,
            photon_energy=12400.0,
            detector_distance=0.0,
            omega_start=omega[0],
            omega_increment=omega[1],
            phi_start=0.0,
            phi_increment=0.0,
        )

    @staticmethod
    def table(htype, values):
        return [
            text(htype=htype, shape=values.shape[::-1], type=values.dtype.name),
            values.tobytes(),
        ]

    def image(self, number, frame):
        if self.compression == "bslz4":
            encoding, pixels = f"bs{8 * frame.itemsize}-lz4<", bitshuffle_hdf5(frame)
        elif self.compression == "lz4":
            encoding, pixels = "lz4<", lz4_block(frame.tobytes())
        else:
            encoding, pixels = "<", frame.tobytes()
        digest = hashlib.md5(pixels).hexdigest()
        return [
            text(htype="dimage-1.0", series=self.series, frame=number, hash=digest),
            text(
                htype="dimage_d-1.0",
                shape=frame.shape[::-1],
                type=frame.dtype.name,
                encoding=encoding,
                size=len(pixels),
            ),
            pixels,
            text(htype="dconfig-1.0", start_time=number, stop_time=number + 1, real_time=1),
            b"an appendix",
        ]

    def end(self):
        return [text(htype="dseries_end-1.0", series=self.series)]


class EigerV2(Eiger):
    """It has a second channel, which counts nothing."""

    @staticmethod
    def tag(number, value):
        return pytest.importorskip("cbor2").CBORTag(number, value)

    def message(self, kind, **members):
        names = {"series_id": self.series, "series_unique_id": f"01HRCJ{self.series:020}"}
        whole = self.tag(55799, {"type": kind, **members, **names})
        return [pytest.importorskip("cbor2").dumps(whole)]

    def array(self, values):
        if self.compression == "bslz4":
            content = self.tag(56500, ["bslz4", values.itemsize, bitshuffle_hdf5(values)])
        elif self.compression == "lz4":
            content = self.tag(56500, ["lz4", 0, lz4_hdf5(values.tobytes())])
        else:
            content = values.tobytes()
        typed = {"uint8": 64, "uint16": 69, "uint32": 70}[values.dtype.name]
        return self.tag(40, [values.shape, self.tag(typed, content)])

    def channels(self, values):
        return {"threshold_1": self.array(values), "threshold_2": self.array(np.zeros_like(values))}

    def start(self, frames, omega, mask=None):
        return self.message(
            "start",
            arm_date=self.tag(0, "2024-03-07T14:43:31.193+01:00"),
            channels=["threshold_1", "threshold_2"],
            goniometer={"omega": {"increment": omega[1], "start": omega[0]}} if omega else {},
            image_size_x=frames[0].shape[1],
            image_size_y=frames[0].shape[0],
            incident_energy=12400.0,
            number_of_images=len(frames),
            **({} if mask is None else {"pixel_mask": self.channels(mask.astype("<u4"))}),
            pixel_mask_enabled=True,
            pixel_size_x=PIXEL_M,
            pixel_size_y=PIXEL_M,
            user_data={"sample": ["an appendix", None, -1]},
        )

    def image(self, number, frame):
        return self.message(
            "image",
            data=self.channels(frame),
            image_id=number,
            real_time=[1, 50_000_000],
            user_data=None,
        )

    def end(self):
        return self.message("end")


def adzmq(number, frame, codec="", **attributes):
    """As the plugin does, it prints nan, and sends a compressed frame at its plain length."""
    pack = {
        "lz4": lambda: lz4_block(frame.tobytes()),
        "lz4hdf5": lambda: lz4_hdf5(frame.tobytes()),
        "bslz4": lambda: bitshuffle_bare(frame),
    }.get(codec, frame.tobytes)
    header = text(
        htype="array-1.0",
        type=frame.dtype.name,
        shape=frame.shape,
        frame=number,
        timeStamp=1e9 + number,
        encoding=codec,
        ndattr={"ColorMode": 0, **attributes},
    )
    return [header.replace(b"NaN", b"nan"), pack().ljust(frame.nbytes, b"\xa5")]
