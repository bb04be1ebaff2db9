#include "formats/file.h"
#include "formats/presto.h"
#include "formats/sigproc.h"
#include "formats/simulated.h"

#include <math.h>
#include <unistd.h>

enum { BLOCK_SAMPLES = 1 << 20 };

/* Noise spans the range of a byte at 8 standard deviations each way. */
static void quantise(const float *samples, size_t count, guint8 *bytes) {
  for (size_t i = 0; i < count; i++)
    bytes[i] = (guint8)CLAMP(128.5f + 16 * samples[i], 0, 255);
}

static bool write_samples(int fd, const char *name, const SinoPulsarScene *scene, double pace,
                          SinoError *error) {
  size_t nchans = (size_t)scene->band.nchans, block = BLOCK_SAMPLES / nchans;
  if (pace > 0) /* a tenth of a second at a time */
    block = (size_t)CLAMP(0.1 * pace / scene->band.tsamp_s, 1, (double)block);
  g_autofree float *samples = g_new(float, block *nchans);
  g_autofree guint8 *bytes = g_new(guint8, block * nchans);
  gint64 started_us = g_get_monotonic_time();
  for (uint64_t first = 0; first < scene->spectra; first += block) {
    size_t spectra = MIN(block, scene->spectra - first), count = spectra * nchans;
    if (!sino_simulate_pulsar(NULL, scene, first, spectra, samples, error))
      return false;
    if (nchans > 1)
      quantise(samples, count, bytes);
    double due_us = pace > 0 ? 1e6 * (double)(first + spectra) * scene->band.tsamp_s / pace : 0;
    double early_us = due_us - (double)(g_get_monotonic_time() - started_us);
    if (early_us > 0)
      g_usleep((gulong)early_us);
    if (!(nchans > 1 ? sino_write_all(fd, name, bytes, count, error)
                     : sino_write_all(fd, name, samples, count * sizeof *samples, error)))
      return false;
  }
  return true;
}

static bool write_inf(const char *path, const SinoRadioStream *radio, SinoError *error) {
  g_autofree char *stem = g_strndup(path, strlen(path) - strlen(".dat"));
  g_autofree char *base = g_path_get_basename(stem), *inf = g_strconcat(stem, ".inf", NULL);
  g_autofree char *text = sino_presto_header(radio, base);
  return sino_write_file(inf, text, strlen(text), error);
}

bool sino_write_pulsar(const char *path, const SinoPulsarScene *scene, double pace,
                       SinoError *error) {
  int nchans = scene->band.nchans;
  bool piped = g_str_equal(path, "-"), presto = g_str_has_suffix(path, ".dat");
  if (!piped && !g_str_has_suffix(path, ".fil") &&
      (nchans > 1 || (!presto && !g_str_has_suffix(path, ".tim"))))
    return SINO_REFUSE(error, "%s: the name must end in .fil, or for one channel in .tim or .dat.",
                       path);
  SinoRadioStream radio = {.samples = {nchans, nchans > 1 ? 8 : 32, false, 1, 1},
                           .band = scene->band,
                           .spectra = scene->spectra,
                           .start = sino_mjd_of(SINO_SIMULATED_MJD),
                           .barycentric = true,
                           .dm = scene->dm,
                           .target = "simulated"};
  g_autoptr(SinoDraft) draft = piped ? NULL : sino_draft_new(path, error);
  if (!piped && !draft)
    return false;
  int fd = piped ? STDOUT_FILENO : draft->fd;
  const char *name = piped ? "standard output" : path;
  g_autoptr(GBytes) header = sino_sigproc_header(&radio);
  return (presto ? write_inf(path, &radio, error)
                 : sino_write_all(fd, name, g_bytes_get_data(header, NULL),
                                  g_bytes_get_size(header), error)) &&
         write_samples(fd, name, scene, pace, error) && (piped || sino_draft_commit(draft, error));
}

JsonObject *sino_pulsar_truth(const SinoPulsarScene *scene) {
  const SinoOrbit *orbit = &scene->orbit;
  double if_binary = orbit->a1_lts > 0 ? 1 : NAN;
  JsonObject *truth = json_object_new();
  sino_json_text(truth, "type", "pulsar");
  sino_json_number(truth, "f0_hz", orbit->f0_hz);
  sino_json_number(truth, "pb_s", orbit->pb_s * if_binary);
  sino_json_number(truth, "a1_lts", orbit->a1_lts * if_binary);
  sino_json_number(truth, "tasc_mjd", (SINO_SIMULATED_MJD + orbit->tasc_s / 86400) * if_binary);
  sino_json_number(truth, "dm", scene->dm);
  sino_json_number(truth, "folded_snr", scene->snr);
  sino_json_number(truth, "duty", scene->duty);
  sino_json_number(truth, "eccentricity", scene->eccentricity);
  sino_json_number(truth, "periastron_deg", scene->periastron_rad * 180 / SINO_PI);
  sino_json_number(truth, "eclipse", scene->eclipse);
  sino_json_count(truth, "seed", scene->seed);
  return truth;
}
