/* The picture of a defect. */
#pragma once

#include "ct/detect.h"

#include <glib.h>

/* Its three cuts, as a PNG. `voxel_mm` is NaN where no size is known. */
GBytes *sino_draw_defect(const SinoDefect *defect, const SinoDefectCuts *cuts, double voxel_mm);
