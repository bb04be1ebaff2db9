/* Grey frames in a TIFF or BigTIFF file: its pages, or the frames that follow ImageJ's one page. */
#pragma once

#include "formats/stack.h"

/* `*is_cut` tells whether the file ends before frames that it promises. No file is kept open until
 * it is read, nor after its last frame. */
SinoStack *sino_tiff_open(const char *path, bool *is_cut, SinoError *error);

/* A file that should have one frame like those of `model`. It is looked at only when it is read. */
SinoStack *sino_tiff_like(const char *path, const SinoStack *model);
