#include "plan_text.h"
#include "ct/detect.h"
#include "formats/scan.h"
#include "formats/sequence.h"
#include "job/job.h"
#include "net/spectra.h"

#include <math.h>

/* Returns the voxels of one DM. */
static double print_ladder(const SinoLadder *ladder) {
  double total = 0;
  g_print("\n%6s%12s%11s%11s%10s\n", "rows", "row s", "templates", "harmonics", "voxels");
  for (const SinoRung *rung = ladder->rungs; rung < ladder->rungs + ladder->rung_count; rung++) {
    double voxels = 0;
    for (size_t i = 0; i < rung->pass_count; i++)
      voxels += rung->passes[i].voxels;
    g_print("%6zu%12.5g%11zu%6d to%2d%10.2g\n", rung->shape.rows, rung->shape.row_s,
            rung->bank.count, rung->passes[0].harmonics,
            rung->passes[rung->pass_count - 1].harmonics, voxels);
    total += voxels;
  }
  g_print("\n");
  return total;
}

static void print_search(const SinoPlan *plan) {
  const SinoLadder *ladder = plan->pulsar.ladder;
  const SinoSearchBounds *bounds = &ladder->bounds;
  const double *dms = (const double *)plan->pulsar.all_dms->data;
  double hop_s = (double)plan->hop * plan->seconds_each;
  g_print("window   %.6g s, every %.6g s\n", (double)plan->window * plan->seconds_each, hop_s);
  g_print("series   %zu samples of %.6g us, in %zu bits\n", ladder->samples, 1e6 * ladder->tsamp_s,
          8 * plan->pulsar.series.sample_bytes);
  if (!isnan(dms[0]))
    g_print("DMs      %zu, from %.6g to %.6g\n", bounds->dm_count, dms[0],
            dms[bounds->dm_count - 1]);
  g_print("spin     %.6g to %.6g Hz\n", bounds->spin_low_hz, bounds->spin_high_hz);
  g_print("orbits   %.6g to %.6g s, with A1 up to %.3g and %.3g lt-s\n", bounds->orbit.pb_low_s,
          bounds->orbit.pb_high_s, sino_orbit_a1_limit_lts(&bounds->orbit, bounds->orbit.pb_low_s),
          sino_orbit_a1_limit_lts(&bounds->orbit, bounds->orbit.pb_high_s));
  double voxels = print_ladder(ladder) * (double)bounds->dm_count;
  g_print("trials   %.3g Hough voxels a window, and about %zu coherent climbs\n", voxels,
          ladder->candidates);
  if (plan->shard.count) {
    const SinoPulsarPlan *own = &plan->pulsar;
    g_print("shard    %zu/%zu: %u of the DMs, and %.6g to %.6g Hz\n", plan->shard.index,
            plan->shard.count, own->dms->len, fmax(own->spins.low_hz, bounds->spin_low_hz),
            fmin(own->spins.high_hz, bounds->spin_high_hz));
    voxels = sino_ladder_voxels(ladder, own->spins) * own->dms->len;
  }
  g_print("cost     %.3g G voxels/s to keep up. `sinoflow bench` gives this machine's rate\n",
          1e-9 * voxels / hop_s);
}

static void print_length(double length, bool has_size) {
  g_print(has_size ? "%.4g mm" : "%.4g pixels", length);
}

static void print_reconstruction(const SinoPlan *plan, const SinoCtStream *stream) {
  const SinoCtPlan *ct = &plan->ct;
  g_print("beam     %s, ", sino_beam_name(ct->scanner.kind));
  g_print(isnan(ct->scanner.center) ? "with the centre to be found\n" : "about column %g\n",
          ct->scanner.center);
  g_print("window   %zu views, every %zu", plan->window, plan->hop);
  if (ct->window_bin > 1)
    g_print(", binned %d x %d but for %d rows", ct->window_bin, ct->window_bin, ct->band_rows);
  g_print("\nvolume   %d slices of %d x %d, with voxels of ", ct->grid.slices, ct->grid.size,
          ct->grid.size);
  print_length(ct->grid.voxel, stream->has_size);
  g_print("\nmethod   %s, in slabs of %d slices", ct->iterates ? "sart" : "fbp", ct->slab_slices);
  if (ct->passes->len > 1)
    g_print(", reading the scan %u times", ct->passes->len);
  if (plan->shard.count)
    g_print("\nshard    %zu/%zu: slices %d to %d", plan->shard.index, plan->shard.count,
            ct->first_slice, ct->first_slice + ct->slices - 1);
  if (ct->detect_bin) {
    double voxels = sino_detect_smallest_voxels(ct->detect_bin);
    g_print("\ndefects  the smallest that can be seen is %.3g voxels across, or ", voxels);
    print_length(voxels * ct->grid.voxel, stream->has_size);
  }
  g_print("\ncost     %.3g updates for each backprojection of a window\n",
          (double)ct->slices * ct->grid.size * ct->grid.size * (double)plan->window);
}

static bool print_plan(SinoJob *job, const SinoStream *stream, GPtrArray *warnings,
                       SinoError *error) {
  SinoObservation *observation = sino_job_plan(job, stream, warnings, error);
  if (!observation)
    return false;
  const SinoPlan *plan = &observation->plan;
  g_autofree char *name = sino_printable(stream->name);
  g_autofree char *needed = g_format_size_full(plan->memory_bytes, G_FORMAT_SIZE_IEC_UNITS);
  g_autofree char *allowed = g_format_size_full(plan->budget_bytes, G_FORMAT_SIZE_IEC_UNITS);
  g_print("input    %s\n", name);
  if (stream->kind == SINO_JOB_PULSAR)
    print_search(plan);
  else
    print_reconstruction(plan, &stream->ct);
  g_print("memory   %s of the %s allowed, on %s\n", needed, allowed,
          sino_device_info(sino_job_device(job))->name);
  sino_observation_unref(observation);
  return true;
}

static bool print_scan_plan(SinoJob *job, GPtrArray *warnings, SinoError *error) {
  g_autoptr(SinoCtReader) scan = sino_ct_open(sino_job_settings(job), warnings, error);
  return scan && sino_ct_check(scan, error) &&
         print_plan(job, sino_ct_stream(scan), warnings, error);
}

static bool print_file_plans(SinoJob *job, GPtrArray *warnings, SinoError *error) {
  g_autoptr(SinoSequence) files = sino_sequence_open(sino_job_settings(job), NULL, warnings, error);
  bool ok = files != NULL;
  for (size_t i = 0; ok && sino_sequence_stream(files, i); i++) {
    g_print("%s", i ? "\n" : "");
    ok = print_plan(job, sino_sequence_stream(files, i), warnings, error);
  }
  return ok;
}

static bool print_spectra_plan(SinoJob *job, GPtrArray *warnings, SinoError *error) {
  SinoSpectraProtocol protocol;
  SinoStream stream;
  return sino_spectra_protocol(sino_job_settings(job), &protocol, error) &&
         sino_spectra_describe(&protocol, NULL, &stream, error) &&
         print_plan(job, &stream, warnings, error);
}

bool sino_print_plans(SinoJobKind kind, const SinoOptions *settings, SinoError *error) {
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  SinoJob *job = sino_job_new();
  sino_options_merge(sino_job_settings(job), settings);
  bool ok = kind == SINO_JOB_CT               ? print_scan_plan(job, warnings, error)
            : sino_input_is_network(settings) ? print_spectra_plan(job, warnings, error)
                                              : print_file_plans(job, warnings, error);
  for (guint i = 0; ok && i < warnings->len; i++)
    g_printerr("sinoflow: warning: %s\n", (const char *)warnings->pdata[i]);
  sino_job_unref(job);
  return ok;
}
