/* Banks of sinusoidal tracks through a dynamic power spectrum. */
#pragma once

#include "pulsar/orbit.h"
#include "pulsar/spectrum.h"

SINO_BEGIN_DECLS

/* Templates come into use at multiples of this many bins. */
enum { SINO_BANK_STEP = 128 };

/* The track y = a + offset + p cos(rate x) - q sin(rate x), in bins, where x counts rows from the
 * middle one. One template serves every `a` from `first_bin` up: an orbit's swing grows with
 * frequency, so below that bin no orbit within bounds draws it. */
typedef struct {
  float rate_rad, p, q, offset;
  uint32_t first_bin; /* a multiple of SINO_BANK_STEP */
} SinoTemplate;

typedef struct {
  SinoTemplate *templates;
  size_t count;
} SinoBank;

/* Covers the orbits within `bounds`, for `a` below `end_bin`, whose root-mean-square slope is at
 * most `max_slope` bins a row. The first template is the flat track. Offsets make `a` each
 * track's mean.
 *
 * Stops, with a count of `max_count` + 1, when more than `max_count` are needed. */
bool sino_bank_make(SinoBank *bank, const SinoDpsShape *shape, const SinoOrbitBounds *bounds,
                    double max_slope, size_t end_bin, size_t max_count, SinoError *error);
void sino_bank_clear(SinoBank *bank);

/* The pairs of a template and a bin that a search of these bins tries. */
double sino_bank_voxels(const SinoBank *bank, size_t first_bin, size_t end_bin);

/* The greatest root-mean-square slope within `bounds`, in bins a row, for each bin of `a`. */
double sino_bank_slope_per_bin(const SinoDpsShape *shape, const SinoOrbitBounds *bounds);

/* The orbit whose harmonic number `harmonic` draws this track at `a` = `bin`. */
SinoOrbit sino_template_orbit(const SinoTemplate *track, const SinoDpsShape *shape, size_t bin,
                              int harmonic);

SINO_END_DECLS
