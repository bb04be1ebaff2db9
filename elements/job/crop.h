/* Reads --crop. */
#pragma once

#include "ct/geometry.h"
#include "device/error.h"

/* Narrows `sampling`, which is that of whole frames, to TOP:END,LEFT:END. Any may be left out. */
bool sino_parse_crop(const char *text, SinoSampling *sampling, SinoError *error);
