/* Private to center.c: which of a scan's rays to compare. Runs on the host. */
#pragma once

#include "ct/center_backend.h"

enum { SINO_CENTER_MAX_PAIRS = 512, SINO_CENTER_MAX_BANDS = 16 };

/* The angles that a scan covers, from 0. */
typedef struct {
  double length_rad, step_rad;
} SinoCenterArc;

/* Fills in the task's geometry, and `sorted`, which has room for one view more than there are. */
SinoCenterArc sino_center_describe(const SinoViews *views, SinoCenterView *sorted,
                                   SinoCenterTask *task);

/* Chooses the pairs for the task's centre, from the `share` of the rows that is nearest the central
 * one. False if the arc is too short to have any. */
bool sino_center_choose_pairs(SinoCenterTask *task, SinoCenterArc arc, double share);
