/* The CT half of a plan. */
#pragma once

#include "ct/correct.h"
#include "ct/fbp.h"

#include <glib.h>

/* One reading of a scan. A volume whose views do not fit is made in several. */
typedef struct {
  SinoSampling sampling;    /* what sinocorrect gives. The source gives those rows, whole */
  double low_rad, high_rad; /* the source leaves out the views of other angles */
  int first_slice, slices;  /* that it makes; none in a pass that only finds the centre */
} SinoCtPass;

typedef struct {
  SinoScanner scanner; /* its centre is NaN if it is to be found */
  SinoGrid grid;       /* of the volume, and of the first window's if a helix rolls on */
  SinoGrid fine_grid;  /* as it would be if the window were not binned */
  bool rolls;          /* there may be more views than the window holds */
  bool iterates;
  int first_slice, slices; /* that this shard makes */
  bool is_banded;          /* a pass reads only the rows or views that its slices need */
  GArray *passes;          /* of SinoCtPass. All have the same columns and binning */
  int most_rows;           /* of any pass's sampling */
  double paganin_pixels;   /* the phase filter's length in sinocorrect's pixels, or 0 */
  int window_bin;          /* by which sinowindow bins what does not fit */
  int band_rows;           /* that it then keeps whole, for the previewed slice */
  size_t held_views;       /* the most that all windows may keep alive */
  int slab_slices;
  int detect_bin; /* voxels along each side that sinodetect takes as one; 0 without it */
  SinoFbpSettings fbp;
} SinoCtPlan;

static inline const SinoCtPass *sino_ct_pass(const SinoCtPlan *plan, size_t index) {
  return &g_array_index(plan->passes, SinoCtPass, index);
}

/* The detector's columns that are left after cropping and binning. */
static inline void sino_ct_kept_columns(const SinoCtPlan *plan, int *first, int *last) {
  const SinoSampling *sampling = &sino_ct_pass(plan, 0)->sampling;
  *first = sampling->left;
  *last = sampling->left + sampling->columns * sampling->bin_columns - 1;
}

/* The volume that these views make. It follows them along a helix, by whole voxels. */
SinoGrid sino_ct_grid(const SinoCtPlan *plan, const SinoViews *views);

/* The preview counts voxels as if the window were not binned. `grid` is from sino_ct_grid(). */
SinoGrid sino_ct_fine_slice(const SinoCtPlan *plan, const SinoGrid *grid, int slice);
/* The slice, row and column of the volume that hold those of the fine grid. */
void sino_ct_coarse_places(const SinoCtPlan *plan, const int fine[3], int coarse[3]);
