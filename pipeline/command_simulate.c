#include "arguments.h"
#include "commands.h"
#include "simulate.h"

#include "formats/file.h"
#include "formats/simulated.h"
#include "job/site.h"

#include <unistd.h>

enum { OF_PULSAR = 1 };

enum {
  OUT,
  OVERWRITE,
  SEED,
  CASE,
  SNR,
  F0,
  PB,
  A1,
  ORBITAL_PHASE,
  ECCENTRICITY,
  ECLIPSE,
  DM,
  DUTY,
  DURATION,
  SAMPLES,
  NCHANS,
  FCH1,
  FOFF,
  PACE,
  SITE,
  RA,
  DEC,
  RED_NOISE,
  HUM,
  HUM_HZ,
  BURSTS,
  DROPOUTS,
  DEAD_CHANNELS,
  INJECT,
  OPTIONS
};

static const SinoOptionSpec SPECS[OPTIONS] = {
    [OUT] = {"out", OF_PULSAR, SINO_OPTION_TEXT, "FILE", NULL, 0, 0,
             "The recording. The truth goes to FILE.truth.json"},
    [OVERWRITE] = {"overwrite", OF_PULSAR, SINO_OPTION_FLAG, NULL, "false", 0, 0,
                   "Replace files that exist"},
    [SEED] = {"seed", OF_PULSAR, SINO_OPTION_INTEGER, "N", "1", 0, 1e15, "Picks the noise"},
    [CASE] = {"case", OF_PULSAR, SINO_OPTION_CHOICE, "narrow|wide", "narrow", 0, 0,
              "The defaults: one orbit of 47 Tuc R, or of J0737-3039A made circular"},
    [SNR] = {"snr", OF_PULSAR, SINO_OPTION_NUMBER, "X", "25", 0, 1e6,
             "The S/N of the whole recording. 0 gives noise"},
    [F0] = {"f0", OF_PULSAR, SINO_OPTION_NUMBER, "HZ", NULL, 1e-3, 1e6, "Spin frequency"},
    [PB] = {"pb", OF_PULSAR, SINO_OPTION_DURATION, "DURATION", NULL, 1, 1e9, "Orbital period"},
    [A1] = {"a1", OF_PULSAR, SINO_OPTION_NUMBER, "LTS", NULL, 0, 1e4,
            "Projected orbit in light seconds. 0 is an isolated pulsar"},
    [ORBITAL_PHASE] =
        {"orbital-phase", OF_PULSAR, SINO_OPTION_NUMBER, "TURNS", NULL, 0, 1,
         "When the ascending node comes, in orbits from the start (default: from the seed)"},
    [ECCENTRICITY] = {"eccentricity", OF_PULSAR, SINO_OPTION_NUMBER, "E", "0", 0, 0.9,
                      "The orbit's. The seed sets its periastron"},
    [ECLIPSE] = {"eclipse", OF_PULSAR, SINO_OPTION_NUMBER, "SHARE", "0", 0, 1,
                 "The share of each orbit without pulses. The S/N is before it"},
    [DM] = {"dm", OF_PULSAR, SINO_OPTION_NUMBER, "DM", NULL, 0, 1e5, "Dispersion measure"},
    [DUTY] = {"duty", OF_PULSAR, SINO_OPTION_NUMBER, "TURNS", "0.2", 0.002, 0.6,
              "The pulse's full width at half maximum"},
    [DURATION] = {"duration", OF_PULSAR, SINO_OPTION_DURATION, "DURATION", NULL, 1e-3, 1e7,
                  "The recording's length (default: one orbit)"},
    [SAMPLES] = {"samples", OF_PULSAR, SINO_OPTION_INTEGER, "N", NULL, 1, 1e12,
                 "Samples in it (default: at the case's rate)"},
    [NCHANS] = {"nchans", OF_PULSAR, SINO_OPTION_INTEGER, "N", NULL, 1, 65536,
                "Channels (default: 32 for a .fil, and else 1)"},
    [FCH1] = {"fch1", OF_PULSAR, SINO_OPTION_NUMBER, "MHZ", NULL, 1, 1e6,
              "The first channel's centre (default: a band from 1500 to 1244)"},
    [FOFF] = {"foff", OF_PULSAR, SINO_OPTION_NUMBER, "MHZ", NULL, -1e4, 1e4,
              "The step from channel to channel"},
    [PACE] = {"pace", OF_PULSAR, SINO_OPTION_NUMBER, "X", NULL, 1e-3, 1e9,
              "Write at X times real time (default: at once, or for UDP at 8 MB/s)"},
    [SITE] = {"site", OF_PULSAR, SINO_OPTION_TEXT, "NAME|LAT,LON,M", NULL, 0, 0,
              "Observe from this place on the moving Earth, and not from the barycentre"},
    [RA] = {"ra", OF_PULSAR, SINO_OPTION_HOUR_ANGLE, "H:M:S", NULL, 0, 360,
            "J2000 right ascension. A bare number is degrees"},
    [DEC] = {"dec", OF_PULSAR, SINO_OPTION_ANGLE, "D:M:S", NULL, -90, 90, "J2000 declination"},
    [RED_NOISE] = {"red-noise", OF_PULSAR, SINO_OPTION_NUMBER, "HZ", "0", 0, 1e3,
                   "Add red noise, which outweighs the white below this frequency"},
    [HUM] = {"hum", OF_PULSAR, SINO_OPTION_NUMBER, "X", "0", 0, 1e6, "Add mains hum of this S/N"},
    [HUM_HZ] = {"hum-hz", OF_PULSAR, SINO_OPTION_NUMBER, "HZ", "50", 1e-3, 1e6,
                "The hum's frequency"},
    [BURSTS] = {"bursts", OF_PULSAR, SINO_OPTION_INTEGER, "N", "0", 0, 1e6,
                "Add undispersed bursts, each of 20 ms"},
    [DROPOUTS] = {"dropouts", OF_PULSAR, SINO_OPTION_INTEGER, "N", "0", 0, 50,
                  "Write stretches as zeros, each 1% of the recording"},
    [DEAD_CHANNELS] = {"dead-channels", OF_PULSAR, SINO_OPTION_INTEGER, "N", "0", 0, 65535,
                       "Write this many channels as zeros"},
    [INJECT] = {"inject", OF_PULSAR, SINO_OPTION_TEXT, "FILE", NULL, 0, 0,
                "Add the signal to a copy of this recording, and not to white noise"},
};

static bool check_free(bool overwrite, const char *path, SinoError *error) {
  return overwrite || !g_file_test(path, G_FILE_TEST_EXISTS) ||
         SINO_REFUSE(error, "%s exists. Give --overwrite, or another name.", path);
}

const char *sino_simulate_path(const char *operand, const SinoOptionValue *out, bool overwrite,
                               SinoError *error) {
  const char *path = operand ? operand : out->text;
  if (path && !(operand && out->given))
    return check_free(overwrite, path, error) ? path : NULL;
  sino_error_set(error, SINO_ERROR_INPUT, "name one file to write, with --out FILE.");
  return NULL;
}

bool sino_simulate_write_truth(const char *path, JsonObject *truth, SinoError *error) {
  g_autofree char *name = g_strconcat(path, ".truth.json", NULL);
  g_autofree char *json = sino_json_print(truth, FALSE), *line = g_strconcat(json, "\n", NULL);
  if (!g_str_equal(path, "-"))
    return sino_write_file(name, line, strlen(line), error);
  g_printerr("%s", line);
  return true;
}

static SinoPulsarScene pulsar_scene(const SinoOptions *options, const char *path) {
  SinoPulsarScene usual =
      sino_standard_case((SinoCase)options->at[CASE].value, (uint64_t)options->at[SEED].value);
  SinoOrbit orbit = {sino_option_or(options, F0, usual.orbit.f0_hz),
                     sino_option_or(options, PB, usual.orbit.pb_s),
                     sino_option_or(options, A1, usual.orbit.a1_lts)};
  orbit.tasc_s =
      orbit.pb_s * sino_option_or(options, ORBITAL_PHASE, usual.orbit.tasc_s / usual.orbit.pb_s);

  double duration_s = sino_option_or(options, DURATION, orbit.pb_s);
  double samples =
      sino_option_or(options, SAMPLES, fmax(round(duration_s / usual.band.tsamp_s), 1));
  double nchans = sino_option_or(options, NCHANS, g_str_has_suffix(path, ".fil") ? 32 : 1);
  double foff_mhz = sino_option_or(options, FOFF, -256 / nchans);
  double fch1_mhz = sino_option_or(options, FCH1, (foff_mhz < 0 ? 1500 : 1244) + foff_mhz / 2);
  return (SinoPulsarScene){.band = {(int)nchans, fch1_mhz, foff_mhz, duration_s / samples},
                           .spectra = (uint64_t)samples,
                           .orbit = orbit,
                           .dm = sino_option_or(options, DM, usual.dm),
                           .duty = options->at[DUTY].value,
                           .snr = options->at[SNR].value,
                           .seed = usual.seed,
                           .eccentricity = options->at[ECCENTRICITY].value,
                           .periastron_rad = usual.periastron_rad,
                           .eclipse = options->at[ECLIPSE].value};
}

/* Gives the recording the shape and the header of the file to inject into. */
static SinoRadioReader *open_ground(const SinoOptions *options, SinoRecording *recording,
                                    GPtrArray *warnings, SinoError *error) {
  const char *path = options->at[INJECT].text;
  for (size_t i = DURATION; i <= FOFF; i++)
    if (options->at[i].given) {
      sino_error_set(error, SINO_ERROR_INPUT,
                     "--%s comes from the file that --inject names. Drop it.", SPECS[i].name);
      return NULL;
    }
  g_autoptr(SinoOptions) settings = sino_settings_new();
  if (!sino_options_set(settings, SINO_SET_INPUT, path, error))
    return NULL;
  g_autoptr(SinoRadioReader) reader = sino_radio_open(settings, NULL, warnings, error);
  if (!reader)
    return NULL;
  SinoRadioStream *radio = &recording->radio;
  *radio = sino_radio_stream(reader)->radio;
  if (!radio->spectra) {
    sino_error_set(error, SINO_ERROR_INPUT, "%s: an injection needs its length. Name a file.",
                   path);
    return NULL;
  }
  radio->samples = (SinoSampleFormat){radio->band.nchans, 32, false, 1, 1};
  recording->scene.band = radio->band;
  recording->scene.spectra = radio->spectra;
  if (radio->band.nchans == 1) /* a series is dedispersed already */
    recording->scene.dm = radio->dm;
  recording->ground = reader;
  return g_steal_pointer(&reader);
}

static bool place(const SinoOptions *options, SinoRecording *recording, SinoSite *site,
                  SinoError *error) {
  SinoRadioStream *radio = &recording->radio;
  radio->ra_deg = sino_option_or(options, RA, radio->ra_deg);
  radio->dec_deg = sino_option_or(options, DEC, radio->dec_deg);
  if (sino_has_sightline(radio)) /* from the geocentre, as the search takes it without a site */
    recording->site = site;
  if (!options->at[SITE].given)
    return true;
  if (recording->ground && radio->barycentric)
    return SINO_REFUSE(error, "%s is barycentric. Drop --site.", options->at[INJECT].text);
  radio->barycentric = false;
  recording->site = site;
  return sino_parse_site(options->at[SITE].text, site, error) &&
         (sino_has_sightline(radio) ||
          SINO_REFUSE(
              error,
              "--site needs a start time, and a position other than 0, 0. Give --ra and --dec."));
}

static bool check_recording(const SinoRecording *recording, SinoError *error) {
  const SinoPulsarScene *scene = &recording->scene;
  const SinoTroubles *troubles = &recording->troubles;
  const SinoBand *band = &scene->band;
  if (band->nchans > 1 &&
      (band->foff_mhz == 0 || band->fch1_mhz + (band->nchans - 1) * band->foff_mhz < 1))
    return SINO_REFUSE(error, "--fch1 and --foff must give distinct channels above 1 MHz.");
  if (scene->orbit.f0_hz * band->tsamp_s >= 0.5)
    return SINO_REFUSE(
        error, "samples of %.3g s cannot hold a spin of %.6g Hz. Raise --samples, or lower --f0.",
        band->tsamp_s, scene->orbit.f0_hz);
  if (2 * SINO_PI * scene->orbit.a1_lts / scene->orbit.pb_s > 0.05)
    return SINO_REFUSE(
        error, "this orbit moves at over 5%% of the speed of light. Lower --a1, or raise --pb.");
  if (troubles->hum_snr > 0 && troubles->hum_hz * band->tsamp_s >= 0.5)
    return SINO_REFUSE(error, "samples of %.3g s cannot hold hum at %.6g Hz. Lower --hum-hz.",
                       band->tsamp_s, troubles->hum_hz);
  return troubles->dead_channels < band->nchans ||
         SINO_REFUSE(error, "--dead-channels leaves none of the %d. Lower it.", band->nchans);
}

static bool simulate_pulsar(const SinoOptions *options, const char *path, SinoError *error) {
  const SinoOptionValue *at = options->at;
  SinoPulsarScene scene = pulsar_scene(options, path);
  SinoRecording recording = sino_plain_recording(&scene);
  SinoSite site = {{0}};
  recording.pace = sino_option_or(options, PACE, 0);
  recording.troubles = (SinoTroubles){at[RED_NOISE].value,
                                      at[HUM].value,
                                      at[HUM_HZ].value,
                                      (uint64_t)at[BURSTS].value,
                                      (uint64_t)at[DROPOUTS].value,
                                      (int)at[DEAD_CHANNELS].value};
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  g_autoptr(SinoRadioReader) ground =
      at[INJECT].given ? open_ground(options, &recording, warnings, error) : NULL;
  if ((at[INJECT].given && !ground) || !place(options, &recording, &site, error) ||
      !check_recording(&recording, error))
    return false;
  if (strstr(path, "://"))
    return sino_feed_pulsar(path, &recording, error);
  if (g_str_equal(path, "-") && isatty(STDOUT_FILENO))
    return SINO_REFUSE(error, "standard output is a terminal. Pipe it, or name a file.");
  g_autofree char *inf = g_strdup_printf("%.*sinf", (int)strlen(path) - 3, path);
  g_autoptr(JsonObject) truth = sino_pulsar_truth(&recording);
  if ((g_str_has_suffix(path, ".dat") && !check_free(at[OVERWRITE].given, inf, error)) ||
      !sino_write_pulsar(path, &recording, error))
    return false;
  for (guint i = 0; i < warnings->len; i++)
    g_printerr("sinoflow: warning: %s\n", (const char *)warnings->pdata[i]);
  return sino_simulate_write_truth(path, truth, error);
}

bool sino_command_simulate(char **argv, SinoError *error) {
  static const SinoUsage usages[] = {
      {"simulate pulsar", "[FILE|STREAM]",
       "Writes a pulsar in noise, as .fil, .tim or .dat, or as SIGPROC to - (standard "
       "output).\n"
       "Or sends it to a search, on sino://HOST:PORT or to udp://ADDRESS:PORT.",
       OF_PULSAR, true},
      {"simulate", "pulsar|ct",
       "Writes a recording, with the truth beside it. Each kind has its own --help."}};
  g_autoptr(SinoOptions) options = sino_options_new(SPECS, OPTIONS);
  g_autofree char *operand = NULL;
  if (g_strcmp0(argv[1], "ct") == 0)
    return sino_simulate_ct(argv + 1, error);
  if (g_strcmp0(argv[1], "pulsar") != 0)
    return sino_parse_arguments((char *[]){argv[0], argv[1], NULL}, &usages[1], options, &operand,
                                error) &&
           SINO_REFUSE(error, "cannot simulate \"%s\". Choose pulsar or ct.", operand);
  if (!sino_parse_arguments(argv + 1, &usages[0], options, &operand, error))
    return false;
  const char *path =
      sino_simulate_path(operand, &options->at[OUT], options->at[OVERWRITE].given, error);
  return path && simulate_pulsar(options, path, error);
}
