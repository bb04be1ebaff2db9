/* The angles, darks and flats of a live scan, from its stream and its options. Each takes the view
 * that the scan holds. */
#pragma once

#include "gst/live_scan.h"

/* Completes a new observation's contents and settings. `start` is its series', or of no kind. */
bool sino_live_scan_settle(SinoLiveScan *live, const SinoNews *start, SinoContents *contents,
                           SinoOptions *settings, GPtrArray *warnings, SinoError *error);

/* The mean dark or flat for that view, for the caller to free, or NULL. It warns once of a newer
 * one that is of another size. */
SinoStack *sino_live_scan_take_mean(SinoLiveScan *live, SinoFrameKind kind, GPtrArray *warnings);

/* Whether the series has no angles because its start was missed. If so, it warns. */
bool sino_live_scan_is_joined_too_late(const SinoLiveScan *live);
