/* Sums a stream of channels along the dispersion curve of each trial DM.
 *
 * Output sample t is the sum of each channel's sample t + delay, over the root of the channel
 * count. Time is therefore that of the highest channel, and unit noise stays unit noise. */
#pragma once

#include "device/device.h"

SINO_BEGIN_DECLS

typedef struct {
  int nchans;
  double fch1_mhz, foff_mhz; /* channel i is centred on fch1 + i foff */
  double tsamp_s;
} SinoBand;

/* The delay of a channel behind the highest one. `dm` is in pc/cm³. */
double sino_dispersion_delay_s(const SinoBand *band, int channel, double dm);

/* The longest delay in the band, in whole samples. */
size_t sino_dispersion_sweep(const SinoBand *band, double dm);

/* The trial DM after `dm`. A pulse midway between the two is smeared no more than it already is by
 * its channel's width and by `resolution_s`. */
double sino_next_dm(const SinoBand *band, double dm, double resolution_s);

typedef struct SinoDedisperse SinoDedisperse;

typedef struct {
  const SinoBand *band;
  const double *dms; /* ascending */
  size_t dm_count;
  size_t max_spectra; /* that a run may bring */
  size_t multiple;    /* each run gives a multiple of this many samples. It is at most 64 */
  bool may_share;     /* sums over subbands, among DMs, where that saves most of the work */
} SinoTrials;

/* About the share of its S/N that sharing costs a Gaussian pulse of this full width at half
 * maximum, once `multiple` samples are added into one. */
double sino_sharing_loss(double tsamp_s, size_t multiple, double width_s);

SinoDedisperse *sino_dedisperse_create(SinoQueue *queue, const SinoTrials *trials,
                                       SinoError *error);
void sino_dedisperse_destroy(SinoDedisperse *plan);

bool sino_dedisperse_shares(const SinoDedisperse *plan);

/* The delay, in samples, with which one DM takes each channel. It is the nearest to the true one,
 * unless the plan shares sums. Its delays then stray further: by about half a sample rms, or by a
 * quarter of the series' resolution. */
const uint32_t *sino_dedisperse_delays(const SinoDedisperse *plan, size_t dm_index);

/* An upper bound on the device memory that such a plan holds. */
size_t sino_dedisperse_bytes(const SinoBand *band, double max_dm, size_t dm_count,
                             size_t max_spectra);

/* How many samples per DM the next run writes, if it brings `spectra`. The output lags the input
 * by the sweep of the largest DM. */
size_t sino_dedisperse_yield(const SinoDedisperse *plan, size_t spectra);

/* Takes `channels` as [channel][spectrum] and writes `series` as [DM][sample], both in device
 * memory. NULL `channels` stand for zeros: a sweep of those ends a stream with every sample out. */
bool sino_dedisperse_run(SinoDedisperse *plan, const float *channels, size_t spectra, float *series,
                         SinoError *error);

SINO_END_DECLS
