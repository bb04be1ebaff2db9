/* Projections in the native protocol. */
#pragma once

#include "net/detector.h"
#include "net/native.h"

/* As sino_eiger_read(). The news' series stands for the message's whole identity, and a frame may
 * give the `frames` of its series. */
bool sino_native_read_frame(const GPtrArray *parts, SinoNews *news, SinoError *error);

/* Sends 16-bit pixels. `common` has the members that all of a series' messages share, and
 * `angle_deg` is NaN for none. */
bool sino_native_send_frame(SinoNativeSender *sender, JsonObject *common, SinoFrameKind kind,
                            uint64_t number, double angle_deg, const uint16_t *pixels,
                            SinoError *error);
