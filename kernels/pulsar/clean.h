/* Turns raw spectra into channels of zero mean and unit noise.
 *
 * Each channel's level and noise follow a running average. A constant stretch, or a sample that is
 * not finite, is lost data: it keeps its time and becomes exact zeros, which carry no weight in any
 * later stage. */
#pragma once

#include "device/device.h"

SINO_BEGIN_DECLS

/* Lost data are recognised in stretches of this many spectra. */
enum { SINO_CLEAN_STRETCH = 256 };

/* In standard deviations. It is above nearly any real pulse, and bounds what a glitch can do. */
#define SINO_CLEAN_CLIP 50.0f

/* Raw order is time, product, channel. Samples under 8 bits fill a byte from its low bits. */
typedef struct {
  int nchans;
  int nbits;      /* 1, 2, 4, 8 or 16 for integers, 32 for floats */
  bool is_signed; /* of 8 and 16-bit samples */
  int products;   /* polarisation products in the data */
  int summed;     /* how many of them, from the first, make the total power */
} SinoSampleFormat;

static inline size_t sino_spectrum_bits(const SinoSampleFormat *format) {
  return (size_t)format->nchans * (size_t)format->products * (size_t)format->nbits;
}

typedef struct SinoClean SinoClean;

/* The running averages remember about `memory_spectra`. */
SinoClean *sino_clean_create(SinoQueue *queue, const SinoSampleFormat *format,
                             size_t memory_spectra, SinoError *error);
void sino_clean_destroy(SinoClean *clean);

/* From now on, the averages leave out stretches that are far from their block's median. Use it
 * when such stretches will be masked, so that they do not shift the level of the rest. */
void sino_clean_resist_outliers(SinoClean *clean);

/* The most device memory that levelling takes for blocks of `spectra`, with excise.h after it. */
size_t sino_clean_workspace_bytes(const SinoSampleFormat *format, size_t spectra);

/* Cleans the stream's next `spectra`, from `raw` to `channels` as [channel][spectrum]. Both are
 * device memory, as is `lost`: NULL, or a byte for each spectrum, which is 1 to give it no weight.
 */
bool sino_clean_run(SinoClean *clean, const void *raw, const uint8_t *lost, size_t spectra,
                    float *channels, SinoError *error);

/* How many samples, over all channels, have been given no weight so far. */
bool sino_clean_masked(SinoClean *clean, uint64_t *samples, SinoError *error);

SINO_END_DECLS
