/* Narrows a plan to one shard's part of it. */
#include "job/defects.h"
#include "job/plan.h"

#include <math.h>

void sino_plan_shard_dms(SinoPlan *plan) {
  SinoPulsarPlan *pulsar = &plan->pulsar;
  const GArray *all = pulsar->all_dms;
  SinoShard shard = all->len >= plan->shard.count ? plan->shard : (SinoShard){0, 0};
  pulsar->first_dm = sino_shard_start(shard, all->len);
  pulsar->most_dms = sino_divide_up(all->len, MAX(shard.count, 1));
  pulsar->dms = g_array_new(FALSE, FALSE, sizeof(double));
  g_array_append_vals(pulsar->dms, &g_array_index(all, double, pulsar->first_dm),
                      (guint)(sino_shard_end(shard, all->len) - pulsar->first_dm));
}

/* The spin below which `part` of `parts` equal shares of the work lie. */
static double spin_between(const SinoLadder *ladder, size_t part, size_t parts) {
  if (!part || part == parts)
    return part ? INFINITY : 0;
  double wanted = sino_ladder_voxels(ladder, SINO_ALL_SPINS) * (double)part / (double)parts;
  double low_hz = ladder->bounds.spin_low_hz, high_hz = ladder->bounds.spin_high_hz;
  for (int step = 0; step < 32; step++) {
    double hz = 0.5 * (low_hz + high_hz);
    *(sino_ladder_voxels(ladder, (SinoSpins){0, hz}) < wanted ? &low_hz : &high_hz) = hz;
  }
  return high_hz;
}

void sino_plan_shard_spins(SinoPlan *plan) {
  SinoPulsarPlan *pulsar = &plan->pulsar;
  SinoShard shard = plan->shard;
  pulsar->spins = SINO_ALL_SPINS;
  if (pulsar->all_dms->len < shard.count)
    pulsar->spins = (SinoSpins){spin_between(pulsar->ladder, shard.index, shard.count),
                                spin_between(pulsar->ladder, shard.index + 1, shard.count)};
}

static bool check_slabs(const SinoPlan *plan, const SinoOptions *settings,
                        const SinoCtStream *stream, SinoError *error) {
  const SinoOptionValue *at = settings->at;
  if (plan->ct.iterates)
    return SINO_REFUSE(error, "--method sart cannot be sharded, as each slice bears on the rest.");
  if (plan->shard.count > (size_t)plan->ct.grid.slices)
    return SINO_REFUSE(error, "--shard: the volume has only %d slices, for %zu shards.",
                       plan->ct.grid.slices, plan->shard.count);
  if (at[SINO_SET_SAVE_EVERY].given && plan->ct.rolls && !stream->is_live)
    return SINO_REFUSE(error, "--save-every keeps many volumes, and a merge joins only the last. "
                              "Drop it or --shard.");
  return !(at[SINO_SET_DETECT].given && (plan->ct.rolls || stream->is_live)) ||
         SINO_REFUSE(error, "--detect needs each window's whole volume, and a merge joins only a "
                            "file's last. Drop it, --window or --shard.");
}

bool sino_plan_shard_slabs(SinoPlan *plan, const SinoOptions *settings, const SinoCtStream *stream,
                           SinoError *error) {
  SinoCtPlan *ct = &plan->ct;
  int first = (int)sino_shard_start(plan->shard, (size_t)ct->grid.slices);
  int end = (int)sino_shard_end(plan->shard, (size_t)ct->grid.slices);
  ct->first_slice = first, ct->slices = end - first;
  if (!plan->shard.count)
    return true;
  if (!check_slabs(plan, settings, stream, error))
    return false;
  ct->detect_bin = 0; /* the merge looks */
  for (guint i = ct->passes->len; i-- > 0;) {
    SinoCtPass *pass = &g_array_index(ct->passes, SinoCtPass, i);
    if (!pass->slices)
      continue;
    pass->slices = MIN(pass->first_slice + pass->slices, end) - MAX(pass->first_slice, first);
    pass->first_slice = MAX(pass->first_slice, first);
    if (pass->slices <= 0)
      g_array_remove_index(ct->passes, i);
  }
  return true;
}
