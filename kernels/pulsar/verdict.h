/* Tells pulsars from interference, by how they lie across the band and by their frequencies.
 * docs/pulsars.md gives the rules. */
#pragma once

#include "pulsar/refine.h"

SINO_BEGIN_DECLS

/* What was taken out of the channels. */
typedef struct {
  bool mean_subtracted;
  const double *birdies_hz;
  size_t birdie_count;
  double block_s; /* over which each birdie was fitted */
} SinoCleaning;

/* Sets `doubt` and `is_interference` in each of a window's signals. */
void sino_judge(SinoPulsar *signals, size_t count, const SinoCleaning *cleaning, double span_s);

/* Words that can follow "may be", or NULL for no doubt. */
const char *sino_doubt_name(SinoDoubt doubt);

SINO_END_DECLS
