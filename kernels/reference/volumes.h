/* Sums over volumes, as their definitions. See reference.h. */
#pragma once

#include "device/api.h"

/* The sum of the finite values from `low` up to `high`, in a volume of `extent` as
 * [slice][row][column]. The box may reach beyond the volume. */
double sino_reference_box_sum(const float *volume, const int extent[3], const int low[3],
                              const int high[3]);
