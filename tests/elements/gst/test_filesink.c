/* Two sinks of one folder, driven as their base class would, in orders that threads may choose. */
#include "formats/ledger.h"
#include "formats/volume.h"
#include "gst/elements.h"
#include "job/tracker.h"
#include "support/check.h"

#include <cairo.h>
#include <ftw.h>
#include <glib/gstdio.h>

enum { SIZE = 16, SLICES = 4, WINDOW = 90, FILES = 0, VIDEO, SINKS };

static const SinoSinkType *const type = &sino_filesink_type;
static SinoLink sinks[SINKS];
static SinoJob *job;
static char *folder;

static void start(bool overwrite) {
  gst_init(NULL, NULL);
  if (!folder) {
    folder = g_dir_make_tmp(NULL, NULL);
    assert_int_equal(g_chdir(folder), 0);
  }
  job = sino_job_new();
  assert_ok(sino_options_set(sino_job_settings(job), SINO_SET_BACKEND, "cpu", &error) &&
            sino_options_set(sino_job_settings(job), SINO_SET_WINDOW_VIEWS, "90", &error));
  for (SinoLink *sink = sinks; sink < sinks + SINKS; sink++) {
    *sink = (SinoLink){
        .options = sino_settings_new(), .job = job, .state = g_malloc0(type->info.state_bytes)};
    assert_ok(
        sino_options_set(sink->options, SINO_SET_OUT, sink == sinks ? "." : folder, &error) &&
        sino_options_set(sink->options, SINO_SET_OVERWRITE, overwrite ? "true" : NULL, &error));
    type->join(sink);
  }
}

static void stop(void) {
  for (SinoLink *sink = sinks; sink < sinks + SINKS; sink++) {
    type->stop(sink);
    sino_options_free(sink->options);
    g_free(sink->state);
  }
  sino_job_unref(job);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
  return remove(path);
}

static void remove_folder(void) {
  assert_int_equal(g_chdir("/"), 0);
  assert_int_equal(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
  g_clear_pointer(&folder, g_free);
}

static void begin_scan(bool is_live) {
  SinoStream stream = {.kind = SINO_JOB_CT, .format = "test", .name = "scan"};
  stream.ct = (SinoCtStream){
      .scanner = {.rows = SLICES, .columns = SIZE, .pixel = 1, .center = 7.5, .center_row = 1.5},
      .is_live = is_live,
      .views = 1000,
      .angle_step_rad = M_PI / WINDOW,
      .angle_span_deg = 1998,
      .is_attenuation = true};
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  SinoObservation *observation = sino_job_begin(job, &stream, warnings, &error);
  assert_ok(observation);
  for (SinoLink *sink = sinks; sink < sinks + SINKS; sink++) {
    sink->observation = observation;
    assert_ok(type->begin(sink, &error));
  }
  sino_observation_unref(observation); /* the job keeps it */
}

static void finish_scan(void) {
  assert_ok(type->finish(&sinks[FILES], &error) && type->finish(&sinks[VIDEO], &error));
}

static bool give(int sink, const void *bytes, size_t length, SinoTag tag) {
  g_autoptr(GstBuffer) buffer = gst_buffer_new_memdup(bytes, length);
  g_autoptr(GstCaps) caps = gst_caps_from_string("video/x-raw, format=BGRx, width=16, height=16");
  sino_buffer_set_tag(buffer, &tag);
  return type->render(&sinks[sink], buffer, sino_buffer_tag(buffer), caps, &error);
}

/* A voxel's value is its window's first view. */
static bool send_slab(uint64_t first_view, size_t first_slice, size_t slices) {
  float voxels[SLICES * SIZE * SIZE];
  for (size_t i = 0; i < SINO_COUNT(voxels); i++)
    voxels[i] = (float)first_view;
  return give(FILES, voxels, slices * SIZE * SIZE * sizeof(float),
              (SinoTag){.first = first_view,
                        .count = WINDOW,
                        .grid = {SIZE, SLICES, 1, 0},
                        .first_slice = first_slice,
                        .slices = slices});
}

static void send_frame(size_t views) {
  uint32_t pixels[SIZE * SIZE] = {(uint32_t)views};
  assert_ok(give(VIDEO, pixels, sizeof pixels,
                 (SinoTag){.count = views, .is_complete = views == WINDOW}));
}

static void send_report(const char *id, const char *picture, const char *lines) {
  g_autoptr(GBytes) bytes = picture ? g_bytes_new_static(picture, strlen(picture)) : NULL;
  SinoReport report = {.id = (char *)id, .picture = bytes};
  GPtrArray *reports = g_ptr_array_new();
  g_ptr_array_add(reports, &report);
  assert_ok(give(FILES, lines, strlen(lines), (SinoTag){.reports = reports}));
  g_ptr_array_unref(reports);
}

static bool exists(const char *path) {
  return g_file_test(path, G_FILE_TEST_EXISTS);
}

static int first_view_of(const char *path) {
  float slice[SIZE * SIZE];
  assert_ok(sino_volume_read(path, SLICES - 1, SIZE, slice, &error));
  return (int)slice[0];
}

/* Of preview.png, where it is a frame; or 0 where it is a volume's. */
static uint32_t views_shown(void) {
  cairo_surface_t *picture = cairo_image_surface_create_from_png("preview.png");
  assert_int_equal(cairo_surface_status(picture), CAIRO_STATUS_SUCCESS);
  uint32_t views = *(uint32_t *)cairo_image_surface_get_data(picture) & 0xffffff;
  views = cairo_image_surface_get_width(picture) == SIZE ? views : 0;
  cairo_surface_destroy(picture);
  return views;
}

static void assert_text(const char *path, const char *wanted) {
  g_autofree char *text = NULL;
  assert_true(g_file_get_contents(path, &text, NULL, NULL));
  assert_string_equal(text, wanted);
}

static guint count_entries(const char *path) {
  g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
  guint count = 0;
  while (g_dir_read_name(listing))
    count++;
  return count;
}

static void frames_show_until_a_volume_does_and_the_last_sink_sums_up(void **state) {
  start(false);
  begin_scan(true);
  send_frame(10);
  assert_int_equal(views_shown(), 10);
  send_frame(20);
  send_frame(WINDOW);
  assert_int_equal(views_shown(), 20);
  assert_ok(send_slab(0, 0, SLICES));
  send_frame(80);
  assert_int_equal(views_shown(), 0);
  assert_ok(send_slab(10, 0, SLICES));
  assert_int_equal(first_view_of("volume.tif"), 10);
  assert_ok(type->finish(&sinks[VIDEO], &error));
  assert_false(exists("summary.json"));
  assert_ok(type->finish(&sinks[FILES], &error));
  assert_true(exists("summary.json"));
  stop();
  remove_folder();
}

#define KEPT "11111111-1111-4111-8111-111111111111"
#define RETRACTED "22222222-2222-4222-8222-222222222222"

static void what_waits_is_written_at_the_end(void **state) {
  start(false);
  begin_scan(false);
  send_frame(10);
  send_report(KEPT, "old", "{\"sigma\":7}\n");
  send_report(RETRACTED, "gone", "{\"sigma\":7}\n{\"sigma\":6}\n");
  send_report(KEPT, "new", "{\"sigma\":8}\n{\"sigma\":6}\n");
  send_report(RETRACTED, NULL, "{\"sigma\":8}\n");
  for (uint64_t first = 0; first <= 900; first++)
    assert_ok(send_slab(first, 0, SLICES));
  finish_scan();
  stop();
  assert_int_equal(first_view_of("volume.tif"), 900);
  assert_int_equal(views_shown(), 0);
  assert_text("detections.jsonl", "{\"sigma\":8}\n");
  assert_text(KEPT ".png", "new");
  assert_int_equal(count_entries("."), 5);
  remove_folder();
}

static void a_volume_that_lacks_a_slab_never_appears(void **state) {
  start(false);
  begin_scan(false);
  assert_ok(send_slab(1, 0, 2) && send_slab(1, 2, 2) && send_slab(2, 0, 1));
  assert_false(send_slab(2, 2, 2));
  finish_scan();
  stop();
  assert_int_equal(first_view_of("volume.tif"), 1);
  assert_int_equal(count_entries("."), 4);
  remove_folder();
}

static void run_scans(bool overwrite, char *subfolders[], int count) {
  start(overwrite);
  assert_ok(sino_options_set(sinks[FILES].options, SINO_SET_SAVE_EVERY, "1", &error));
  for (int scan = 0; scan < count; scan++) {
    begin_scan(false);
    subfolders[scan] = g_strdup_printf("%06d-%s", scan + 1, sinks[FILES].observation->id);
    if (scan)
      assert_int_equal(first_view_of("volume.tif"), scan - 1);
    assert_ok(send_slab((uint64_t)scan, 0, SLICES));
    finish_scan();
  }
  stop();
}

static void check_scans(const char *parent, char *subfolders[], int count) {
  for (int scan = 0; scan < count; scan++) {
    g_autofree char *path = g_build_filename(parent, subfolders[scan], NULL),
                    *volume = g_build_filename(path, "volume.tif", NULL),
                    *kept = g_strdup_printf("%s/series/volume-%012d-%012d.tif", path, scan,
                                            scan + WINDOW - 1);
    assert_int_equal(count_entries(path), 4); /* with the preview and the summary */
    assert_int_equal(first_view_of(volume), scan);
    assert_int_equal(first_view_of(kept), scan);
  }
  g_autofree char *newest = g_build_filename(parent, "volume.tif", NULL);
  assert_true(g_file_test(newest, G_FILE_TEST_IS_SYMLINK));
  assert_int_equal(first_view_of(newest), count - 1);
}

static void each_scan_has_a_subfolder_that_a_later_run_keeps(void **state) {
  char *first[3], *second[2], *third[2];
  run_scans(false, first, 3);
  check_scans(".", first, 3);
  assert_int_equal(count_entries("."), 3 + 4);
  run_scans(false, second, 2);
  run_scans(true, third, 2);
  check_scans(".", third, 2);
  assert_int_equal(count_entries("."), 2 + 4 + 1);
  assert_int_equal(count_entries("earlier"), 1);
  g_autoptr(GDir) listing = g_dir_open("earlier", 0, NULL);
  g_autofree char *earlier = g_build_filename("earlier", g_dir_read_name(listing), NULL);
  check_scans(earlier, first, 3);
  for (int i = 0; i < 3; i++)
    g_free(first[i]);
  for (int i = 0; i < 2; i++) {
    g_free(second[i]);
    g_free(third[i]);
  }
  remove_folder();
}

static guint count_lines(const char *path) {
  g_autofree char *text = NULL;
  assert_true(g_file_get_contents(path, &text, NULL, NULL));
  g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", 0);
  return g_strv_length(lines);
}

static void a_streams_old_observations_move_to_its_history(void **state) {
  start(false);
  for (int scan = 0; scan < SINO_PAGE_OBSERVATIONS + 2; scan++) {
    begin_scan(true);
    send_report(KEPT, "picture", "{\"sigma\":7}\n");
    finish_scan();
  }
  stop();
  assert_int_equal(count_lines("history/000001/observations.jsonl"), SINO_PAGE_OBSERVATIONS);
  assert_int_equal(count_lines("history/000001/detections.jsonl"), SINO_PAGE_OBSERVATIONS);
  assert_int_equal(count_lines("detections.jsonl"), 2);
  g_autofree char *text = NULL;
  assert_true(g_file_get_contents("summary.json", &text, NULL, NULL));
  g_autoptr(JsonObject) summary = sino_json_parse(text, strlen(text));
  assert_int_equal(json_array_get_length(json_object_get_array_member(summary, "observations")), 2);

  start(false);
  begin_scan(true);
  finish_scan();
  stop();
  assert_false(exists("history"));
  assert_true(exists("earlier"));
  remove_folder();
}

static void what_a_tracker_forgets_is_kept_and_what_it_retracts_is_not(void **state) {
  g_autoptr(GString) lines = g_string_new("{\"id\":\"" RETRACTED "\",\"sigma\":9}\n");
  for (int i = 0; i < SINO_PAGE_DETECTIONS; i++)
    g_string_append_printf(lines, "{\"id\":\"%d\",\"sigma\":7}\n", i);
  start(false);
  begin_scan(true);
  send_report(RETRACTED, "gone", lines->str);
  send_report(RETRACTED, NULL, "{\"id\":\"0\",\"sigma\":7}\n");
  assert_int_equal(count_lines("detections.jsonl"), SINO_PAGE_DETECTIONS);
  send_report(KEPT, "new", "{\"id\":\"" KEPT "\",\"sigma\":8}\n");
  assert_int_equal(count_lines("history/000001/detections.jsonl"), SINO_PAGE_DETECTIONS);
  assert_int_equal(count_lines("detections.jsonl"), 1);
  finish_scan();
  stop();
  remove_folder();
}

CHECK_MAIN(cmocka_unit_test(a_streams_old_observations_move_to_its_history),
           cmocka_unit_test(what_a_tracker_forgets_is_kept_and_what_it_retracts_is_not),
           cmocka_unit_test(frames_show_until_a_volume_does_and_the_last_sink_sums_up),
           cmocka_unit_test(what_waits_is_written_at_the_end),
           cmocka_unit_test(a_volume_that_lacks_a_slab_never_appears),
           cmocka_unit_test(each_scan_has_a_subfolder_that_a_later_run_keeps))
