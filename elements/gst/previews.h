/* What is said of a preview, on its topic and on the monitor. */
#pragma once

#include "gst/meta.h"

/* Of the tag's excerpt if it has one, and else of its slices. The caller owns the result. */
JsonObject *sino_describe_preview(const SinoObservation *observation, const SinoTag *tag);
