/* Removes interference from levelled channels, a block at a time, without the host waiting.
 *
 * An exact zero is a sample of no weight, both coming in and going out. docs/cleaning.md gives the
 * rules. */
#pragma once

#include "pulsar/dedisperse.h"

SINO_BEGIN_DECLS

/* With fewer channels, interference cannot be told from a pulsar. */
enum { SINO_EXCISE_FEWEST_CHANNELS = 4, SINO_MAX_BIRDIES = 32 };

typedef enum {
  SINO_ZERO_DM_KEEP,
  SINO_ZERO_DM_BIRDIES, /* subtract those of its lines that cannot be a pulsar's */
  SINO_ZERO_DM_ALL,     /* subtract every undispersed line, then each spectrum's mean */
} SinoZeroDm;

typedef struct {
  SinoBand band;
  size_t max_spectra; /* in a block */
  bool mask;
  SinoZeroDm zero_dm;
  double lowest_dm, lowest_hz; /* of the pulsars that are sought */
} SinoExcision;

typedef struct {
  float hz;
  uint32_t subtractions; /* about one for each block that had it */
} SinoBirdie;

typedef struct {
  uint32_t count;
  SinoBirdie at[SINO_MAX_BIRDIES]; /* the first that were seen */
} SinoBirdies;

/* SINO_ZERO_DM_ALL if that costs the pulsars sought under a tenth of their power, or else
 * SINO_ZERO_DM_BIRDIES. */
SinoZeroDm sino_zero_dm_choose(const SinoBand *band, double lowest_dm, double lowest_hz);

typedef struct SinoExcise SinoExcise;

SinoExcise *sino_excise_create(SinoQueue *queue, const SinoExcision *excision, SinoError *error);
void sino_excise_destroy(SinoExcise *plan);

/* The most device memory that a plan holds, whatever its other settings. */
size_t sino_excise_bytes(int nchans, size_t max_spectra);

/* Works in place on `channels`, in device memory as [channel][spectrum]. They must be finite, with
 * unit noise. */
bool sino_excise_run(SinoExcise *plan, float *channels, size_t spectra, SinoError *error);

/* Waits, and tells how many samples have been made zeros so far, and which lines subtracted. */
bool sino_excise_report(SinoExcise *plan, uint64_t *masked, SinoBirdies *birdies, SinoError *error);

SINO_END_DECLS
