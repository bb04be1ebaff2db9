#include "formats/file.h"
#include "formats/injection.h"
#include "formats/presto.h"
#include "formats/sigproc.h"
#include "formats/simulated.h"
#include "job/site.h"

#include <math.h>
#include <unistd.h>

#define START_MJD 60000.0

enum { BLOCK_SAMPLES = 1 << 20 };

SinoRecording sino_plain_recording(const SinoPulsarScene *scene) {
  int nchans = scene->band.nchans;
  return (SinoRecording){.scene = *scene,
                         .radio = {.samples = {nchans, nchans > 1 ? 8 : 32, false, 1, 1},
                                   .band = scene->band,
                                   .spectra = scene->spectra,
                                   .start = sino_mjd_of(START_MJD),
                                   .barycentric = true,
                                   .dm = scene->dm,
                                   .target = "simulated",
                                   .beam = -1,
                                   .ra_deg = NAN,
                                   .dec_deg = NAN}};
}

/* In units of the noise, which is left out if there is a ground. Lost samples are NaN. */
static bool make_signal(const SinoRecording *recording, uint64_t first, size_t spectra,
                        double *red_level, float *samples, SinoError *error) {
  const SinoPulsarScene *scene = &recording->scene;
  SinoPulsarScene noise = *scene;
  noise.snr = recording->site ? 0 : scene->snr;
  if (recording->ground)
    memset(samples, 0, spectra * (size_t)scene->band.nchans * sizeof *samples);
  else if (!sino_simulate_pulsar(NULL, &noise, first, spectra, samples, error))
    return false;
  if (recording->site) {
    SinoSightline line = sino_sightline(&recording->radio, *recording->site, scene->dm, 0);
    sino_add_pulses(scene, &line, first, spectra, samples);
  } else if (recording->ground) {
    sino_add_pulses(scene, NULL, first, spectra, samples);
  }
  sino_add_troubles(scene, &recording->troubles, first, spectra, red_level, samples);
  return true;
}

/* Noise spans the range of a byte at 8 standard deviations each way. */
static void quantise(const float *samples, size_t count, guint8 *bytes) {
  for (size_t i = 0; i < count; i++)
    bytes[i] = (guint8)(isnan(samples[i]) ? 0 : CLAMP(128.5f + 16 * samples[i], 0, 255));
}

static void zero_losses(float *samples, size_t count) {
  for (size_t i = 0; i < count; i++)
    samples[i] = isnan(samples[i]) ? 0 : samples[i];
}

/* Gives out a block in pieces, each when it is due. */
static bool deliver(const SinoRecording *recording, const SinoSampleSink *sink, gint64 started_us,
                    uint64_t first, size_t spectra, const guint8 *bytes, SinoError *error) {
  size_t each = sino_spectrum_bits(&recording->radio.samples) / 8;
  double each_us = recording->pace > 0 ? 1e6 * recording->scene.band.tsamp_s / recording->pace : 0;
  for (size_t done = 0, count = 0; done < spectra; done += count) {
    count = MIN(spectra - done, sink->most);
    double early_us =
        (double)(first + done + count) * each_us - (double)(g_get_monotonic_time() - started_us);
    if (early_us > 0)
      g_usleep((gulong)early_us);
    if (!sink->take(sink->user, first + done, count, bytes + done * each, count * each, error))
      return false;
  }
  return true;
}

bool sino_play_pulsar(const SinoRecording *recording, const SinoSampleSink *sink,
                      SinoError *error) {
  const SinoPulsarScene *scene = &recording->scene;
  double pace = recording->pace, red_level = 0;
  bool as_bytes = recording->radio.samples.nbits == 8;
  size_t nchans = (size_t)scene->band.nchans, block = BLOCK_SAMPLES / nchans;
  if (pace > 0) /* a tenth of a second at a time */
    block = (size_t)CLAMP(0.1 * pace / scene->band.tsamp_s, 1, (double)block);
  if (sink->most < block)
    block -= block % sink->most;
  if (recording->ground)
    block = SINO_CLEAN_STRETCH * sino_divide_up(block, SINO_CLEAN_STRETCH);
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  g_autofree float *samples = g_new(float, block *nchans);
  g_autofree guint8 *bytes = g_new(guint8, block * nchans);
  gint64 started_us = g_get_monotonic_time();
  for (uint64_t first = 0; first < scene->spectra; first += block) {
    size_t spectra = MIN(block, scene->spectra - first), count = spectra * nchans;
    if (!make_signal(recording, first, spectra, &red_level, samples, error) ||
        (recording->ground && !sino_inject(recording->ground, spectra, samples, warnings, error)))
      return false;
    if (as_bytes)
      quantise(samples, count, bytes);
    else if (!recording->ground)
      zero_losses(samples, count);
    if (!deliver(recording, sink, started_us, first, spectra, as_bytes ? bytes : (guint8 *)samples,
                 error))
      return false;
  }
  return true;
}

typedef struct {
  int fd;
  const char *name;
} Output;

static bool write_samples(void *user, uint64_t first, size_t count, const void *samples,
                          size_t bytes, SinoError *error) {
  (void)first, (void)count;
  const Output *output = user;
  return sino_write_all(output->fd, output->name, samples, bytes, error);
}

static bool write_inf(const char *path, const SinoRadioStream *radio, SinoError *error) {
  g_autofree char *stem = g_strndup(path, strlen(path) - strlen(".dat"));
  g_autofree char *base = g_path_get_basename(stem), *inf = g_strconcat(stem, ".inf", NULL);
  g_autofree char *text = sino_presto_header(radio, base);
  return sino_write_file(inf, text, strlen(text), error);
}

bool sino_write_pulsar(const char *path, const SinoRecording *recording, SinoError *error) {
  const SinoRadioStream *radio = &recording->radio;
  int nchans = radio->band.nchans;
  bool piped = g_str_equal(path, "-"), presto = g_str_has_suffix(path, ".dat");
  if (!piped && !g_str_has_suffix(path, ".fil") &&
      (nchans > 1 || (!presto && !g_str_has_suffix(path, ".tim"))))
    return SINO_REFUSE(error, "%s: the name must end in .fil, or for one channel in .tim or .dat.",
                       path);
  if (presto && recording->ground)
    return SINO_REFUSE(error, "%s: an injection is written as SIGPROC. End the name in .tim.",
                       path);
  g_autoptr(SinoDraft) draft = piped ? NULL : sino_draft_new(path, error);
  if (!piped && !draft)
    return false;
  int fd = piped ? STDOUT_FILENO : draft->fd;
  const char *name = piped ? "standard output" : path;
  g_autoptr(GBytes) header = sino_sigproc_header(radio);
  return (presto ? write_inf(path, radio, error)
                 : sino_write_all(fd, name, g_bytes_get_data(header, NULL),
                                  g_bytes_get_size(header), error)) &&
         sino_play_pulsar(recording,
                          &(SinoSampleSink){write_samples, &(Output){fd, name}, SIZE_MAX}, error) &&
         (piped || sino_draft_commit(draft, error));
}

JsonObject *sino_pulsar_truth(const SinoRecording *recording) {
  const SinoPulsarScene *scene = &recording->scene;
  const SinoRadioStream *radio = &recording->radio;
  const SinoTroubles *troubles = &recording->troubles;
  SinoMjd start = isnan(radio->start.fraction) ? (SinoMjd){0} : radio->start;
  const SinoOrbit *orbit = &scene->orbit;
  double if_binary = orbit->a1_lts > 0 ? 1 : NAN;
  JsonObject *truth = json_object_new();
  sino_json_text(truth, "type", "pulsar");
  sino_json_number(truth, "f0_hz", orbit->f0_hz);
  sino_json_number(truth, "pb_s", orbit->pb_s * if_binary);
  sino_json_number(truth, "a1_lts", orbit->a1_lts * if_binary);
  sino_json_number(truth, "tasc_mjd", sino_mjd_after(start, orbit->tasc_s) * if_binary);
  sino_json_number(truth, "dm", scene->dm);
  sino_json_number(truth, "folded_snr", scene->snr);
  sino_json_number(truth, "duty", scene->duty);
  sino_json_number(truth, "eccentricity", scene->eccentricity);
  sino_json_number(truth, "periastron_deg", scene->periastron_rad * 180 / SINO_PI);
  sino_json_number(truth, "eclipse", scene->eclipse);
  sino_json_text(truth, "time_frame",
                 radio->barycentric || recording->site ? "barycentric" : "topocentric");
  sino_json_number(truth, "ra_deg", radio->ra_deg);
  sino_json_number(truth, "dec_deg", radio->dec_deg);
  sino_json_number(truth, "red_knee_hz", troubles->red_knee_hz);
  sino_json_number(truth, "hum_snr", troubles->hum_snr);
  sino_json_number(truth, "hum_hz", troubles->hum_snr > 0 ? troubles->hum_hz : NAN);
  sino_json_count(truth, "bursts", troubles->bursts);
  sino_json_count(truth, "dropouts", troubles->dropouts);
  sino_json_count(truth, "dead_channels", (uint64_t)troubles->dead_channels);
  sino_json_count(truth, "seed", scene->seed);
  return truth;
}
