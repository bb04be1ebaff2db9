/* What the two backends of excise.h share: its steps. Each is done by teams that are independent.
 */
#pragma once

#include "pulsar/excise_birdies.h"
#include "pulsar/excise_cells.h"
#include "pulsar/excise_shared.h"

SINO_BEGIN_DECLS

typedef enum {
  SINO_EXCISE_SCORE,
  SINO_EXCISE_CENTRE_CHANNELS,
  SINO_EXCISE_CENTRE_STRETCHES,
  SINO_EXCISE_CHANNEL_SCATTER,
  SINO_EXCISE_BAND_SCATTER,
  SINO_EXCISE_NORMALISE,
  SINO_EXCISE_JUDGE,
  SINO_EXCISE_SUM,
  SINO_EXCISE_BASELINE,
  SINO_EXCISE_IMPULSES,
  SINO_EXCISE_SERIES,
  SINO_EXCISE_BIRDIES,
  SINO_EXCISE_MEAN,
  SINO_EXCISE_APPLY,
} SinoExciseStep;

void sino_excise_cpu(SinoQueue *queue, const SinoExciseBlock *block, SinoExciseStep step,
                     size_t teams);
void sino_excise_cuda(SinoQueue *queue, const SinoExciseBlock *block, SinoExciseStep step,
                      size_t teams);

SINO_INLINE void sino_excise_step(const SinoExciseBlock *block, SinoExciseStep step, size_t team) {
  switch (step) {
  case SINO_EXCISE_SCORE:
    sino_cell_score(block, team);
    break;
  case SINO_EXCISE_CENTRE_CHANNELS:
  case SINO_EXCISE_CHANNEL_SCATTER:
    sino_cells_centre_channel(block, team, step == SINO_EXCISE_CHANNEL_SCATTER);
    break;
  case SINO_EXCISE_CENTRE_STRETCHES:
    sino_cells_centre_stretch(block, team);
    break;
  case SINO_EXCISE_BAND_SCATTER:
    sino_cells_band_scatter(block, team);
    break;
  case SINO_EXCISE_NORMALISE:
    sino_cells_normalise(block, team);
    break;
  case SINO_EXCISE_JUDGE:
    sino_cells_judge(block, team);
    break;
  case SINO_EXCISE_SUM:
    sino_shared_sum(block, team);
    break;
  case SINO_EXCISE_BASELINE:
    sino_shared_baseline(block, team);
    break;
  case SINO_EXCISE_IMPULSES:
    sino_shared_find_impulses(block, team);
    break;
  case SINO_EXCISE_SERIES:
    sino_shared_series(block, team);
    break;
  case SINO_EXCISE_BIRDIES:
    sino_birdies_subtract(block);
    break;
  case SINO_EXCISE_MEAN:
    sino_shared_mean(block, team);
    break;
  case SINO_EXCISE_APPLY:
    sino_excise_apply(block, team);
    break;
  }
}

SINO_END_DECLS
