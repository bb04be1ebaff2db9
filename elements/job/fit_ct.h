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
