#include "simulate/phantom_detector.h"
#include "device/random.h"

/* Each has random numbers of its own. Frame n's noise is NOISE + 2n, and its zingers the next. */
enum { GAINS, OFFSETS, RINGS, DEAD_PIXELS, NOISE };

static uint64_t seed_of(const SinoDetector *detector, uint64_t purpose) {
  return sino_random_bits(detector->seed, purpose);
}

/* One from each of `count` runs of pixels, so that no two are the same. */
static size_t scattered(size_t pixels, uint64_t seed, size_t index, size_t count) {
  size_t first = index * pixels / count, end = (index + 1) * pixels / count;
  return first + sino_random_bits(seed, index) % (end - first);
}

size_t sino_detector_dead_pixel(const SinoDetector *detector, size_t index) {
  return scattered(detector->pixels, seed_of(detector, DEAD_PIXELS), index, detector->dead_pixels);
}

static double offset_of(const SinoDetector *detector, size_t pixel) {
  return 90 + floor(20 * sino_random_uniform(seed_of(detector, OFFSETS), pixel));
}

/* Large means take the Gaussian limit. */
static double poisson(double mean, uint64_t seed, size_t pixel) {
  if (mean > 50)
    return fmax(mean + sqrt(mean) * sino_random_gaussian(seed, pixel), 0);
  double left = sino_random_uniform(seed, pixel), chance = exp(-mean);
  int count = 0;
  for (; left > chance && chance > 0; count++) {
    left -= chance;
    chance *= mean / (count + 1);
  }
  return count;
}

void sino_detector_record(const SinoDetector *detector, SinoFrameKind kind, const float *integrals,
                          uint64_t number, uint16_t *counts) {
  const bool is_view = kind == SINO_FRAME_VIEW;
#pragma omp parallel for if (detector->pixels >= SINO_PIXELS_FOR_THREADS)
  for (size_t pixel = 0; pixel < detector->pixels; pixel++) {
    double gain = 0.9 + 0.2 * sino_random_uniform(seed_of(detector, GAINS), pixel);
    double light = kind == SINO_FRAME_DARK ? 0 : detector->photons;
    if (is_view)
      light *= expf(-integrals[pixel]);
    if (is_view && detector->rings > 0)
      gain *= exp(detector->rings * sino_random_gaussian(seed_of(detector, RINGS), pixel));
    if (detector->is_noisy)
      light = poisson(light, seed_of(detector, NOISE + 2 * number), pixel);
    counts[pixel] = (uint16_t)fmin(round(offset_of(detector, pixel) + gain * light), UINT16_MAX);
  }
  for (size_t i = 0; is_view && i < detector->zingers; i++)
    counts[scattered(detector->pixels, seed_of(detector, NOISE + 2 * number + 1), i,
                     detector->zingers)] = UINT16_MAX;
  for (size_t i = 0; i < detector->dead_pixels; i++) {
    size_t pixel = sino_detector_dead_pixel(detector, i);
    counts[pixel] = (uint16_t)offset_of(detector, pixel);
  }
}
