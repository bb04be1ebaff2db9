/* Where in the spectrum a pulsar can pass for another signal. Private to sifting. */
#pragma once

#include "pulsar/refine.h"

/* One harmonic, at its alias if it lies past the Nyquist frequency. */
typedef struct {
  int harmonic;
  /* Its swing, and any sidebands that nulling, scintillation or a poor fit give it. */
  SinoZap range;
  double power;    /* that gives it skirts, after any subtraction */
  double reach_hz; /* over which it is subtracted, or 0 */
} SinoPrint;

enum { SINO_MAX_PRINTS = 1024 };

typedef struct {
  SinoPrint prints[SINO_MAX_PRINTS]; /* from the fundamental up, of those that hold power */
  size_t count;
  bool is_whole; /* or else some prints were left out, so that the pulsar can still be found */
  SinoOrbit orbit;
  double snr, middle_error_hz, span_s, nyquist_hz;
} SinoFootprint;

/* Measures a pulsar's footprint, and subtracts its bright harmonics from `bands`. */
bool sino_footprint_take(SinoFootprint *footprint, SinoBands *bands, const SinoPulsar *pulsar,
                         SinoError *error);

/* Subtracts them from a new transform. */
bool sino_footprint_subtract(const SinoFootprint *footprint, SinoBands *bands, SinoError *error);

/* Whether `signal` is this pulsar again: its fundamental, or an alias of a harmonic. */
bool sino_footprint_explains(const SinoFootprint *footprint, const SinoPulsar *signal);

/* A print, with the skirts that the ends of `rows` rows give a strong line. */
SinoZap sino_footprint_range(const SinoFootprint *footprint, size_t index, size_t rows);
