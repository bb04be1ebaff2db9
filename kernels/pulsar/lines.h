/* Finds the strongest sinusoids in a batch of series, far more finely than a Fourier bin.
 *
 * A series is tapered with a Hann window. The peak of its FFT is interpolated, then moved to the
 * maximum of the Fourier sum. That line is subtracted, and the search repeats on what is left.
 * Lines must be about four bins from each other, from zero and from the Nyquist frequency to be
 * measured well. */
#pragma once

#include "device/device.h"

SINO_BEGIN_DECLS

/* Sample i of a line is amplitude cos(2π cycles i + phase_rad). */
typedef struct {
  uint64_t step; /* cycles per sample, times 2^64: a float could not hold a long series' phase */
  float amplitude, phase_rad;
} SinoLine;

static inline double sino_line_cycles(const SinoLine *line) {
  return (double)line->step / 18446744073709551616.0;
}

typedef struct {
  size_t series, max_samples;
  size_t lines;        /* to find in each series */
  float lowest_cycles; /* per sample; slower lines are ignored */
} SinoLinesShape;

typedef struct SinoLines SinoLines;

SinoLines *sino_lines_create(SinoQueue *queue, const SinoLinesShape *shape, SinoError *error);
void sino_lines_destroy(SinoLines *plan);

/* The most device memory that such a plan holds. */
size_t sino_lines_bytes(const SinoLinesShape *shape);

/* Takes finite `series` as [series][sample], and writes `lines` as [series][line] in the order
 * found, which is strongest first. Both are device memory, and the host does not wait. The search
 * of a series ends at a peak no higher than `least_amplitude`: its other lines are all zeros. */
bool sino_lines_run(SinoLines *plan, const float *series, size_t samples, float least_amplitude,
                    SinoLine *lines, SinoError *error);

SINO_END_DECLS
