/* What the two backends of lines.h share. A team works on each series. */
#pragma once

#include "device/fft.h"
#include "device/team.h"
#include "pulsar/lines.h"

SINO_BEGIN_DECLS

typedef struct {
  SinoLinesShape shape;
  size_t samples, length, pitch; /* `length` and `pitch` are the FFT's */
  float least_amplitude;
  const float *series;
  float *rest; /* [series][sample]: tapered, less the lines found so far */
  float *rows; /* [series][pitch]: the same padded with zeros, or its transform */
  SinoLine *lines;
} SinoLinesWork;

/* Round 0 tapers. Round n takes line n - 1 from the transform. Each leaves `rows` for the next.
 * They return false if every search is known to have ended. */
bool sino_lines_cpu(SinoQueue *queue, const SinoLinesWork *work, size_t round);
bool sino_lines_cuda(SinoQueue *queue, const SinoLinesWork *work, size_t round);

/* The cosine and sine of `turns` / 2^32 turns, to 3e-7. Unlike libm's, loops over it vectorise. */
SINO_INLINE SinoComplex sino_phasor(uint32_t turns) {
  uint32_t halves = (turns + 0x40000000u) & 0x80000000u;
  float x = (float)(int32_t)(turns - halves) * (float)(SINO_PI / 2147483648.0), y = x * x;
  float c = 1 - y * (1 / 90.0f) * (1 - y * (1 / 132.0f));
  float s = 1 - y * (1 / 72.0f) * (1 - y * (1 / 110.0f));
  c = 1 - y * 0.5f * (1 - y * (1 / 12.0f) * (1 - y * (1 / 30.0f) * (1 - y * (1 / 56.0f) * c)));
  s = x * (1 - y * (1 / 6.0f) * (1 - y * (1 / 20.0f) * (1 - y * (1 / 42.0f) * s)));
  SinoComplex phasor = {halves ? -c : c, halves ? -s : s};
  return phasor;
}

SINO_INLINE SinoComplex sino_line_phasor(uint64_t step, size_t sample) {
  return sino_phasor((uint32_t)(step * sample >> 32));
}

/* The window has a mean of 1. Its `step` is UINT64_MAX / samples. */
SINO_INLINE float sino_hann(uint64_t step, size_t sample) {
  return 1 - sino_line_phasor(step, sample).re;
}

/* `cycles` must be within a half of 0. */
SINO_INLINE uint64_t sino_step_of(float cycles) {
  return (uint64_t)(int64_t)(cycles * 9223372036854775808.0f) * 2;
}

/* The highest bin, moved to the top of a parabola through its magnitude and its neighbours'. */
SINO_INLINE SinoLine sino_lines_peak(const SinoLinesWork *work, const SinoComplex *bins) {
  size_t first = (size_t)(work->shape.lowest_cycles * (float)work->length) + 1;
  uint32_t best = 0, at = 0;
  for (size_t i = first + SINO_MEMBER; i < work->length / 2; i += SINO_MEMBERS) {
    uint32_t power = sino_float_bits(sino_power_of(bins[i]));
    if (power > best)
      best = power, at = (uint32_t)i;
  }
  uint32_t highest = sino_team_max(best);
  at = sino_team_max(best == highest ? at : 0);
  SinoLine line = {0, 0, 0};
  if (!at)
    return line;
  float left = sqrtf(sino_power_of(bins[at - 1])), right = sqrtf(sino_power_of(bins[at + 1]));
  float top = sqrtf(sino_bits_float(highest)), bend = 2 * top - left - right;
  float offset = bend > fabsf(right - left) ? 0.5f * (right - left) / bend : 0;
  line.step = at * (UINT64_MAX / work->length) + sino_step_of(offset / (float)work->length);
  line.amplitude = 2 * (top + 0.25f * (right - left) * offset) / (float)work->samples;
  return line;
}

/* The Fourier sum at `step`. Gives Newton's move towards its greatest power, in bins. */
SINO_INLINE SinoComplex sino_lines_sum(const float *rest, size_t samples, uint64_t step,
                                       float *move) {
  float re = 0, im = 0, re1 = 0, im1 = 0, re2 = 0, im2 = 0;
  float per_sample = (float)(2 * SINO_PI) / (float)samples;
  SINO_ADDING(re, im, re1, im1, re2, im2)
  for (size_t i = SINO_MEMBER; i < samples; i += SINO_MEMBERS) {
    SinoComplex phasor = sino_line_phasor(step, i);
    float u = (float)(int32_t)i * per_sample - (float)SINO_PI;
    float x = rest[i] * phasor.re, y = -rest[i] * phasor.im;
    re += x, im += y, re1 += u * x, im1 += u * y, re2 += u * u * x, im2 += u * u * y;
  }
  re = sino_team_sum(re), re1 = sino_team_sum(re1), re2 = sino_team_sum(re2);
  im = sino_team_sum(im), im1 = sino_team_sum(im1), im2 = sino_team_sum(im2);
  float slope = re * im1 - im * re1, bend = re * re2 + im * im2 - re1 * re1 - im1 * im1;
  *move = bend > 2 * fabsf(slope) ? slope / bend : 0;
  SinoComplex sum = {re, im};
  return sum;
}

/* Refines the line at `step`, and subtracts it from `rest`. */
SINO_INLINE SinoLine sino_lines_take(float *rest, size_t samples, uint64_t step) {
  float move = 0, scale = 2 / (float)samples;
  SinoComplex sum = {0, 0};
  for (int pass = 0; pass < 3; pass++) {
    step += sino_step_of(move / (float)samples);
    sum = sino_lines_sum(rest, samples, step, &move);
  }
  uint64_t window = UINT64_MAX / samples;
  SINO_SHARE(i, samples) {
    rest[i] -=
        scale * sino_hann(window, i) * sino_complex_product(sum, sino_line_phasor(step, i)).re;
  }
  SinoLine line = {step, scale * sqrtf(sino_power_of(sum)), atan2f(sum.im, sum.re)};
  return line;
}

SINO_INLINE void sino_lines_taper(const float *series, size_t samples, float *rest) {
  uint64_t window = UINT64_MAX / samples;
  float sum = 0;
  SINO_ADDING(sum)
  for (size_t i = SINO_MEMBER; i < samples; i += SINO_MEMBERS)
    sum += sino_hann(window, i) * series[i];
  float mean = sino_team_sum(sum) / (float)samples;
  SINO_SHARE(i, samples) {
    rest[i] = sino_hann(window, i) * (series[i] - mean);
  }
}

SINO_INLINE void sino_lines_round(const SinoLinesWork *work, size_t round, size_t series) {
  size_t samples = work->samples, pitch = work->pitch;
  float *rest = work->rest + series * samples, *row = work->rows + series * pitch;
  if (round == 0) {
    sino_lines_taper(work->series + series * samples, samples, rest);
  } else {
    SinoLine *slot = work->lines + series * work->shape.lines + round - 1, line = {0, 0, 0};
    if (round == 1 || slot[-1].amplitude > 0) {
      SinoLine peak = sino_lines_peak(work, (const SinoComplex *)row);
      if (peak.amplitude > work->least_amplitude)
        line = sino_lines_take(rest, samples, peak.step);
    }
    if (SINO_MEMBER == 0)
      *slot = line;
    sino_team_wait();
  }
  SINO_SHARE(i, pitch) {
    row[i] = i < samples ? rest[i] : 0;
  }
}

SINO_END_DECLS
