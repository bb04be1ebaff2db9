/* Fits a reconstruction into its memory. Private to plan_ct.c. */
#pragma once

#include "job/plan.h"

typedef struct {
  const SinoStream *stream;
  SinoViews views; /* of the first window, with no frames, and with a guess for an unknown centre */
  SinoBackend backend;
  unsigned defect_kinds;
  bool finds_rings, previews;
} SinoCtNeeds;

/* Completes a plan that has its window, its fine grid and its methods. A whole file that does not
 * fit is read in several passes; any other window is binned. If nothing fits, the plan is left with
 * the least memory that was found. */
void sino_fit_ct(SinoPlan *plan, const SinoCtNeeds *needs);

/* Has a shard read only what its slices need, unless a centre or a preview needs the rest. */
void sino_fit_shard(SinoPlan *plan, const SinoCtNeeds *needs);

/* Makes a cone's volume in one piece on CUDA, if what is left of the memory allows. Each row is
 * then filtered once, and each slice is made with its mirror image. */
void sino_fit_whole_slab(SinoPlan *plan, const SinoCtNeeds *needs);
