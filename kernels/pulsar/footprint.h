/* Where in the spectrum a pulsar can pass for another signal. Private to sift.c. */
#pragma once

#include "pulsar/refine.h"

/* One harmonic, at its alias if it lies past the Nyquist frequency. */
typedef struct {
  SinoZap
      range; /* its swing, and any sidebands that nulling, scintillation or a poor fit give it */
  double power;
} SinoPrint;

enum { SINO_MAX_PRINTS = 1024 };

typedef struct {
  SinoPrint prints[SINO_MAX_PRINTS]; /* from the fundamental up, of those that hold power */
  size_t count;
  double span_s, spin_hz;
} SinoFootprint;

bool sino_footprint_measure(SinoFootprint *footprint, SinoBands *bands, const SinoPulsar *pulsar,
                            SinoError *error);

/* A print, with the skirts that the ends of `rows` rows give a strong line. */
SinoZap sino_footprint_range(const SinoFootprint *footprint, size_t index, size_t rows);
