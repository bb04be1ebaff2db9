/* Each demo writes a simulated recording, runs the job on it, and reports what a subscriber got. */
#include "arguments.h"
#include "commands.h"
#include "formats/results.h"
#include "formats/simulated.h"
#include "formats/volume.h"
#include "net/wire.h"
#include "runner.h"

#include <glib/gstdio.h>
#include <math.h>

enum { OUT, OVERWRITE, BACKEND, OPTIONS };

static const SinoOptionSpec SPECS[OPTIONS] = {
    [OUT] = {"out", 1, SINO_OPTION_TEXT, "DIR", "sinoflow-demo", 0, 0,
             "The folder for recordings and results"},
    [OVERWRITE] = {"overwrite", 1, SINO_OPTION_FLAG, NULL, "false", 0, 0,
                   "Delete earlier results, and do not keep them"},
    [BACKEND] = {"backend", 1, SINO_OPTION_CHOICE, "auto|cuda|cpu", "auto", 0, 0,
                 "Where the kernels run"},
};

typedef struct {
  const SinoOptions *options;
  SinoSocket *subscriber;
  JsonObject *last; /* message of the topic that matters */
  int count;        /* of that topic */
} Demo;

static void subscribe(const char *endpoint, void *user) {
  ((Demo *)user)->subscriber = sino_subscriber_new(endpoint, "", NULL, NULL);
}

static void collect(Demo *demo, const char *topic) {
  g_clear_pointer(&demo->last, json_object_unref);
  demo->count = 0;
  for (bool ended = !demo->subscriber; !ended;) {
    g_autoptr(JsonObject) message = sino_subscriber_receive(demo->subscriber, 1000);
    ended = !message ||
            g_str_equal(json_object_get_string_member_with_default(message, "event", ""), "end");
    if (!ended && g_str_equal(json_object_get_string_member(message, "topic"), topic)) {
      g_clear_pointer(&demo->last, json_object_unref);
      demo->last = g_steal_pointer(&message);
      demo->count++;
    }
  }
}

static char *path_in(const Demo *demo, const char *folder, const char *name) {
  return g_build_filename(demo->options->at[OUT].text, folder, name, NULL);
}

/* `flags` are names and values in turn. */
static bool run_job(Demo *demo, SinoJobKind kind, const char *input, const char *const *flags,
                    const char *topic, SinoError *error) {
  g_autoptr(SinoOptions) settings = sino_settings_new();
  g_autofree char *out = path_in(demo, sino_job_name(kind), NULL);
  g_print("  sinoflow %s %s", sino_job_name(kind), input);
  for (; *flags; flags += 2) {
    g_print(" --%s %s", flags[0], flags[1]);
    sino_options_set(settings, (size_t)sino_options_find(settings, sino_job_owners(kind), flags[0]),
                     flags[1], NULL);
  }
  g_print("\n");
  (void)fflush(stdout);
  sino_options_set(settings, SINO_SET_INPUT, input, NULL);
  sino_options_set(settings, SINO_SET_OUT, out, NULL);
  sino_options_set(settings, SINO_SET_PUBLISH, "tcp://127.0.0.1:*", NULL);
  sino_options_set(settings, SINO_SET_OVERWRITE, demo->options->at[OVERWRITE].text, NULL);
  sino_options_set(settings, SINO_SET_BACKEND, demo->options->at[BACKEND].text, NULL);

  SinoRun run = {.kind = kind, .settings = settings, .publishing = subscribe, .user = demo};
  bool ok =
      sino_run(&run, error) && (!run.interrupted || SINO_FAIL(error, "the demo was interrupted."));
  if (ok)
    collect(demo, topic);
  g_clear_pointer(&demo->subscriber, sino_socket_free);
  return ok && (demo->last || SINO_FAIL(error, "the subscriber got no %s.", topic));
}

static bool demo_pulsar(Demo *demo, SinoError *error) {
  static const SinoPulsarScene scene = {.band = {16, 1492, -16, 8834.5 / (1 << 21)},
                                        .spectra = 1 << 21,
                                        .orbit = {44.054069, 8834.5, 1.415032, 2600},
                                        .dm = 48.92,
                                        .duty = 0.2,
                                        .snr = 35,
                                        .seed = 1};
  static const char *const flags[] = {"dm",     "48.92", "spin",      "10:55", "pb", "100m:300m",
                                      "a1-max", "2",     "harmonics", "2",     NULL};
  static const struct {
    const char *name;
    double tolerance;
  } fields[] = {
      {"f0_hz", 1e-3}, {"pb_s", 100}, {"a1_lts", 0.02}, {"tasc_mjd", 1e-3}, {"folded_snr", 6}};

  g_print("A pulsar like J0737-3039A, through one orbit of 2.45 hours in 16 channels\n");
  g_autofree char *input = path_in(demo, "simulated.fil", NULL);
  SinoRecording recording = sino_plain_recording(&scene);
  if (!sino_write_pulsar(input, &recording, error) ||
      !run_job(demo, SINO_JOB_PULSAR, input, flags, "detection", error))
    return false;
  g_autoptr(JsonObject) truth = sino_pulsar_truth(&recording);
  bool agrees = demo->count == 1;
  g_print("  %-12s%16s%16s\n", "", "truth", "received");
  for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
    double wanted = json_object_get_double_member(truth, fields[i].name);
    double found = json_object_get_double_member(demo->last, fields[i].name);
    g_print("  %-12s%16.6f%16.6f\n", fields[i].name, wanted, found);
    agrees = agrees && fabs(found - wanted) < fields[i].tolerance;
  }
  g_autofree char *picture =
      path_in(demo, "pulsar", json_object_get_string_member(demo->last, "id"));
  g_print("  Picture: %s.png\n\n", picture);
  return agrees || SINO_FAIL(error, "the search does not agree with the truth.");
}

static double mean_around(const float *slice, int size, const int *spot) {
  const int reach = 5, side = 2 * reach + 1;
  double sum = 0;
  for (int row = spot[0] - reach; row <= spot[0] + reach; row++)
    for (int column = spot[1] - reach; column <= spot[1] + reach; column++)
      sum += slice[row * size + column];
  return sum / (side * side);
}

static bool demo_ct(Demo *demo, SinoError *error) {
  enum { SIZE = 384, ROWS = 32, VIEWS = 600 };
  g_autofree SinoShot *shots = g_new0(SinoShot, VIEWS);
  for (int i = 0; i < VIEWS; i++)
    shots[i].angle_rad = i * SINO_PI / VIEWS;
  SinoPhantomScan scan = {.scanner = {.rows = ROWS,
                                      .columns = SIZE,
                                      .pixel = 1,
                                      .center = 188.5,
                                      .center_row = 0.5 * (ROWS - 1)},
                          .views = VIEWS,
                          .shots = shots,
                          .detector = {(size_t)ROWS * SIZE, 30000, true, 1},
                          .fill = 1};
  static const char *const flags[] = {"center", "188.5", "hop", "75", NULL};
  static const struct {
    const char *name;
    int at[2];
  } spots[] = {{"body", {192, 192}},
               {"dense part", {169, 124}},
               {"light part", {240, 248}},
               {"void", {135, 255}}};

  g_print("A CT scan of a phantom: %d noisy views of %d x %d\n", VIEWS, ROWS, SIZE);
  g_autofree char *input = path_in(demo, "simulated.h5", NULL),
                  *volume = path_in(demo, "ct", "volume.tif");
  g_autofree float *truth = g_new(float, (size_t)SIZE *SIZE),
                   *found = g_new(float, (size_t)SIZE *SIZE);
  if (!sino_phantom_scan_build(&scan, error) || !sino_write_scan(input, &scan, error) ||
      !run_job(demo, SINO_JOB_CT, input, flags, "preview", error) ||
      !sino_volume_read(volume, ROWS / 2, SIZE, found, error))
    return false;
  sino_phantom_slice(&scan.phantom, &scan.grid, ROWS / 2, truth);
  bool agrees = true;
  g_print("  %-12s%16s%16s\n", "per pixel", "truth", "reconstructed");
  for (size_t i = 0; i < G_N_ELEMENTS(spots); i++) {
    double wanted = mean_around(truth, SIZE, spots[i].at),
           got = mean_around(found, SIZE, spots[i].at);
    g_print("  %-12s%16.6f%16.6f\n", spots[i].name, wanted, got);
    agrees = agrees && fabs(got - wanted) < 1e-4;
  }
  g_autofree char *picture = path_in(demo, "ct", "preview.png");
  g_print("  The subscriber got %d previews as the scan went round.\n  Picture: %s\n", demo->count,
          picture);
  return agrees || SINO_FAIL(error, "the reconstruction does not agree with the truth.");
}

bool sino_command_demo(char **argv, SinoError *error) {
  g_autoptr(SinoOptions) options = sino_options_new(SPECS, OPTIONS);
  SinoUsage usage = {"demo", NULL,
                     "Simulates and runs both jobs, and prints the truth beside each result.", 1};
  if (!sino_parse_arguments(argv, &usage, options, NULL, error) ||
      !sino_results_check(options->at[OUT].text, error))
    return false;
  g_mkdir_with_parents(options->at[OUT].text, 0777); /* a failure shows at the first file */
  Demo demo = {options};
  bool ok = demo_pulsar(&demo, error) && demo_ct(&demo, error);
  g_clear_pointer(&demo.last, json_object_unref);
  return ok;
}
