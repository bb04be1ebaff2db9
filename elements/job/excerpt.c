#include "job/excerpt.h"

enum { MAX_BINS = 384 };

GBytes *sino_excerpt_new(SinoQueue *queue, const SinoDps *dps, double bin_hz, size_t dm_index,
                         double hz, SinoError *error) {
  size_t bins = MIN(dps->bins, MAX_BINS);
  size_t first = (size_t)CLAMP(hz / bin_hz - 0.5 * (double)bins, 0, (double)(dps->bins - bins));
  size_t bytes = sizeof(SinoExcerpt) + dps->rows * bins * sizeof(float);
  g_autofree SinoExcerpt *excerpt = g_malloc(bytes);
  *excerpt = (SinoExcerpt){dm_index, dps->rows, bins, ((double)first - 0.5) * bin_hz,
                           ((double)(first + bins) - 0.5) * bin_hz};
  for (size_t row = 0; row < dps->rows; row++) {
    SinoHalf halves[MAX_BINS];
    if (!sino_queue_download(queue, halves, dps->power + row * dps->bins + first,
                             bins * sizeof *halves, error))
      return NULL;
    for (size_t bin = 0; bin < bins; bin++)
      excerpt->power[row * bins + bin] = sino_half_to_float(halves[bin]);
  }
  return g_bytes_new_take(g_steal_pointer(&excerpt), bytes);
}
