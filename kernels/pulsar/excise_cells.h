/* The steps that mask cells: those that stand out from their channel and from the rest of the band,
 * alone or in boxes. */
#pragma once

#include "pulsar/excise_block.h"

#define SINO_CELL_SIGMAS 6.0f
/* Samples count for no more than this, so that a narrow pulse cannot condemn its cell. */
#define SINO_CELL_CLIP 3.0f
/* Scores in the tables count for no more than this, so that one cell cannot condemn a box. */
#define SINO_SCORE_CLIP 8.0f
/* A rise in deviation that the whole band shares is forgiven up to this score: about a half. */
#define SINO_SHARED_RISE 11.0f

SINO_INLINE void sino_cell_score(const SinoExciseBlock *block, size_t cell) {
  size_t stretch = cell % block->stretches, length = sino_cell_length(block, stretch);
  const float *samples =
      block->channels + cell / block->stretches * block->spectra + stretch * SINO_CLEAN_STRETCH;
  float sum = 0, squares = 0, count = 0;
  SINO_ADDING(sum, squares, count)
  for (size_t i = SINO_MEMBER; i < length; i += SINO_MEMBERS) {
    float sample = sino_limited(samples[i], SINO_CELL_CLIP);
    sum += sample, squares += sample * sample, count += sample != 0 ? 1.0f : 0.0f;
  }
  sum = sino_team_sum(sum), squares = sino_team_sum(squares), count = sino_team_sum(count);
  if (SINO_MEMBER)
    return;
  /* A partial cell is scored as if whole but for its noise, since a channel's offset is in all. */
  bool enough = 2 * count > SINO_CLEAN_STRETCH;
  float mean = sum / count, deviation = sqrtf(fmaxf(squares / count - mean * mean, 0));
  block->scores[cell] = enough ? mean * sqrtf(SINO_CLEAN_STRETCH) : NAN;
  block->scores[block->nchans * block->stretches + cell] =
      enough ? (deviation - 1) * sqrtf(2 * count) : NAN;
}

/* `row` counts the channels of both planes. Levelling lags a drift, so means lose their median. */
SINO_INLINE void sino_cells_centre_channel(const SinoExciseBlock *block, size_t row, bool measure) {
  float *scores = block->scores + row * block->stretches;
  float median = sino_team_median(scores, block->stretches, 1);
  float scatter = measure ? sino_team_scatter(scores, block->stretches, median) : 0;
  if (SINO_MEMBER == 0)
    block->scatters[row] = scatter > 0 ? scatter : NAN;
  if (row < block->nchans)
    SINO_SHARE(i, block->stretches) {
      scores[i] -= median;
    }
}

/* What most channels share may be a pulsar. `column` counts the stretches of both planes. */
SINO_INLINE void sino_cells_centre_stretch(const SinoExciseBlock *block, size_t column) {
  size_t plane = column / block->stretches, stride = block->stretches;
  float *scores = block->scores + plane * block->nchans * stride + column % stride;
  float median = sino_team_median(scores, block->nchans, stride);
  if (plane == SINO_PLANE_DEVIATION)
    median = SINO_MIN(SINO_MAX(median, 0.0f), SINO_SHARED_RISE);
  SINO_SHARE(i, block->nchans) {
    scores[i * stride] -= median;
  }
}

/* Noise that is not white or not Gaussian scatters more, and so does a bright pulsar. */
SINO_INLINE void sino_cells_band_scatter(const SinoExciseBlock *block, size_t plane) {
  float scatter = sino_team_median(block->scatters + plane * block->nchans, block->nchans, 1);
  if (SINO_MEMBER == 0)
    block->scatters[SINO_PLANES * block->nchans + plane] = SINO_MAX(scatter, 1.0f);
}

SINO_INLINE void sino_cells_normalise(const SinoExciseBlock *block, size_t row) {
  float scatter = block->scatters[SINO_PLANES * block->nchans + row / block->nchans];
  float *scores = block->scores + row * block->stretches;
  SINO_SHARE(i, block->stretches) {
    scores[i] = sino_limited(scores[i] / scatter, SINO_SCORE_CLIP);
  }
}

/* The box is centred on the cell. Means may stray either way, but a quiet cell does no harm. */
SINO_INLINE bool sino_box_stands_out(const SinoExciseBlock *block, int channel, int stretch,
                                     int channels, int stretches) {
  SinoBox box = {channel - channels / 2, stretch - stretches / 2, channels, stretches};
  SinoBoxStatistics mean = sino_sat_box(&block->tables[SINO_PLANE_MEAN], box);
  SinoBoxStatistics deviation = sino_sat_box(&block->tables[SINO_PLANE_DEVIATION], box);
  return fabsf(mean.mean) * sqrtf(mean.count) > SINO_CELL_SIGMAS ||
         (channels == 1 && deviation.mean * sqrtf(deviation.count) > SINO_CELL_SIGMAS);
}

/* Whether the means of a channel's cells scatter far more than noise lets them, and not in just a
 * few cells. Levelling hides steady interference from every other test. */
SINO_INLINE bool sino_channel_is_restless(const SinoExciseBlock *block, size_t channel) {
  SinoBox box = {(int)channel, 0, 1, (int)block->stretches};
  SinoBoxStatistics all = sino_sat_box(&block->tables[SINO_PLANE_MEAN], box);
  float scatter = block->scatters[channel] / block->scatters[SINO_PLANES * block->nchans];
  return all.count >= 16 && scatter > 2 && all.variance > 4;
}

SINO_INLINE void sino_cells_judge(const SinoExciseBlock *block, size_t channel) {
  bool restless = sino_channel_is_restless(block, channel);
  SINO_SHARE(i, block->stretches) {
    int row = (int)channel, column = (int)i;
    block->bad_cells[channel * block->stretches + i] =
        restless || sino_box_stands_out(block, row, column, 1, 1) ||
        sino_box_stands_out(block, row, column, 1, 3) ||
        sino_box_stands_out(block, row, column, 1, 9) ||
        (block->nchans >= 64 && sino_box_stands_out(block, row, column, 7, 9));
  }
}
