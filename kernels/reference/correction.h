/* The float64 definitions of phase retrieval and of a stripe. */
#pragma once

#include "device/api.h"

SINO_BEGIN_DECLS

/* Filters a frame in place by 1 / (1 + (L_rows k_rows)² + (L_columns k_columns)²). The frame
 * continues with its edge values. */
void sino_reference_paganin(double *frame, int rows, int columns, double length_rows,
                            double length_columns);

/* A column's mean over the views of a sinogram, less the median of those means within five columns.
 * Where the sample leaves the means level, that is the column's stripe. */
double sino_reference_stripe(const double *sinogram, size_t views, int columns, int column);

SINO_END_DECLS
