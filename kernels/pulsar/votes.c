#include "pulsar/votes_backend.h"

#include <math.h>

bool sino_votes_cast(SinoQueue *queue, const SinoDps *dps, double bright_share, SinoHalf *votes,
                     SinoError *error) {
  if (!(bright_share > 0 && bright_share <= exp(-1)))
    return SINO_REFUSE(error, "the share of bright cells must be above 0 and at most 1/e.");
  double power = -log(bright_share);
  if (power > SINO_DPS_KNEE)
    power = SINO_DPS_KNEE * (1 + log(power / SINO_DPS_KNEE));
  /* A cell that rounds above the nearest half was itself above the level. */
  SinoVotesTask task = {dps->power, votes, dps->rows * dps->bins,
                        sino_half_from_float((float)fmax(power - 1, 0))};
  if (task.cells)
    SINO_PICK(queue, sino_votes)->cast(queue, &task);
  return sino_queue_check(queue, error);
}
