#include "pulsar/band_backend.h"

SINO_VECTORISED __attribute__((flatten)) static void
unwind(SinoQueue *queue, const SinoBandSeries *series, SinoComplex *values, size_t points) {
  (void)queue;
  for (size_t point = 0; point < points; point++)
    sino_band_unwind(series, values, point, points);
}

static void model(SinoQueue *queue, const SinoBandSeries *series) {
  (void)queue;
  for (size_t i = 0; i < sino_band_model_samples(series); i++)
    sino_band_model(series, i);
}

static void subtract(SinoQueue *queue, const SinoBandSeries *series, SinoComplex *band,
                     size_t count) {
  (void)queue;
  sino_band_subtract(series, band, count);
}

const SinoBandOps sino_band_cpu = {unwind, model, subtract};
