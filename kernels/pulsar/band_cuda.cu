/* A band has a few thousand samples, so the time to launch bounds all three. A sample's phase runs
 * to hundreds of millions of turns, and is the one thing that needs doubles. */
#include "device/cuda.cuh"
#include "pulsar/band_backend.h"

constexpr size_t THREADS = 256;

static __global__ void unwind_points(SinoBandSeries series, SinoComplex *values) {
  sino_band_unwind(&series, values, blockIdx.x, gridDim.x);
}

static __global__ void model_samples(SinoBandSeries series) {
  if (thread_index() < sino_band_model_samples(&series))
    sino_band_model(&series, thread_index());
}

static __global__ void subtract_model(SinoBandSeries series, SinoComplex *band, size_t count) {
  sino_band_subtract(&series, band, count);
}

static void unwind(SinoQueue *queue, const SinoBandSeries *series, SinoComplex *values,
                   size_t points) {
  size_t each = size_t(series->steps) / points + 2;
  unsigned threads = unsigned(SINO_MIN(sino_round_up(each, WARP), THREADS));
  unwind_points<<<unsigned(points), threads, 0, stream_of(queue)>>>(*series, values);
  launched(queue, "following an orbit");
}

static void model(SinoQueue *queue, const SinoBandSeries *series) {
  model_samples<<<blocks_for(sino_band_model_samples(series), THREADS), THREADS, 0,
                  stream_of(queue)>>>(*series);
  launched(queue, "modelling a harmonic");
}

static void subtract(SinoQueue *queue, const SinoBandSeries *series, SinoComplex *band,
                     size_t count) {
  subtract_model<<<1, THREADS, 0, stream_of(queue)>>>(*series, band, count);
  launched(queue, "subtracting a harmonic");
}

const SinoBandOps sino_band_cuda = {unwind, model, subtract};
