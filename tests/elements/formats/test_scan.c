#include "formats/scan.h"
#include "support/check.h"

enum { ROWS = 6, BLANK_FRAME = 4, CAPACITY = 3 };

/* A pixel is 100 times its frame plus its row, but for one blank frame and an empty last row. */
static bool read_frames(SinoStack *stack, SinoStackPart part, void *pixels, SinoError *why) {
  (void)stack, (void)why;
  for (size_t i = 0; i < part.count * part.rows; i++) {
    size_t frame = part.first + i / part.rows, row = part.top + i % part.rows;
    float value = frame == BLANK_FRAME || row == ROWS - 1 ? 0 : (float)(100 * frame + row);
    sino_pixels_convert(&value, (SinoStoredType){sizeof value, .is_float = true}, 1, part.type,
                        (guint8 *)pixels + i * sino_pixel_bytes(part.type));
  }
  return true;
}

static void release(SinoStack *stack) {
  (void)stack;
}

/* `kinds` has d, f or v for each frame. Views are 100° apart, modulo 360°. */
static SinoCtReader *open_scan(const char *kinds, const SinoOptions *settings,
                               GPtrArray *warnings) {
  SinoContents *contents = sino_contents_new("scan");
  SinoStack *stack = g_new(SinoStack, 1);
  *stack = (SinoStack){g_strdup("scan"), strlen(kinds), ROWS, 1, true, read_frames, release};
  g_ptr_array_add(contents->stacks, stack);
  sino_contents_set_shape(contents, stack);
  contents->angles_rad = g_array_new(FALSE, FALSE, sizeof(double));
  for (size_t i = 0; kinds[i]; i++) {
    SinoStoredFrame frame = {stack, i, (SinoFrameKind)strcspn("dfv", (char[]){kinds[i], 0}),
                             contents->angles_rad->len};
    g_array_append_val(contents->frames, frame);
    if (frame.kind == SINO_FRAME_VIEW)
      g_array_append_vals(contents->angles_rad,
                          &(double){(double)(100 * frame.number % 360) * SINO_DEGREE}, 1);
  }
  SinoCtReader *reader = sino_ct_open_contents(contents, settings, warnings, &error);
  assert_ok(reader);
  return reader;
}

/* `wanted` has each block's kind and first, and then each of its frames' first pixel. */
static void check_pass(SinoCtReader *reader, SinoCtPass pass, GPtrArray *warnings,
                       const char *wanted) {
  g_autoptr(GString) text = g_string_new(NULL);
  uint16_t pixels[CAPACITY * ROWS];
  SinoFrames frames = {0};
  sino_ct_begin_pass(reader, &pass);
  while (!frames.has_ended) {
    assert_ok(sino_ct_read(reader, pixels, CAPACITY, &frames, warnings, &error));
    if (frames.count)
      g_string_append_printf(text, " %c%zu", "dfv"[frames.kind], frames.first);
    for (size_t i = 0; i < frames.count; i++)
      g_string_append_printf(
          text, ":%d", pixels[i * (size_t)pass.sampling.rows * (size_t)pass.sampling.bin_rows]);
  }
  assert_string_equal(text->str, wanted);
}

static void passes_repeat_the_references_and_count_each_view_once(void **state) {
  (void)state;
  g_autoptr(SinoOptions) settings = sino_settings_new();
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  const char *const options[] = {[SINO_SET_PITCH] = "0.5",
                                 [SINO_SET_SOURCE_AXIS] = "100",
                                 [SINO_SET_SOURCE_DETECTOR] = "200",
                                 [SINO_SET_PIXEL] = "2"};
  for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
    assert_ok(sino_options_set(settings, i, options[i], &error));
  g_autoptr(SinoCtReader) reader = open_scan("vdffvvfvvvvf", settings, warnings);
  const SinoScanner *scanner = &sino_ct_stream(reader)->ct.scanner;
  assert_near(scanner->feed_per_rad, 0.5 * ROWS / (2 * SINO_PI), 1e-12);
  assert_near(scanner->level_angle_rad, 300 * SINO_DEGREE, 1e-12);
  g_ptr_array_set_size(warnings, 0);

  check_pass(reader, (SinoCtPass){{5, 0, 1, 1, 1, 1}, -1, 250 * SINO_DEGREE}, warnings,
             " d0:0 f0:0:0 v0:0:0");
  check_pass(reader, (SinoCtPass){{1, 0, 2, 1, 2, 1}, -INFINITY, INFINITY}, warnings,
             " d0:101 f0:201:301 v0:1:501 f2:601 v2:701:801:901 v5:1001");
  check_pass(reader, (SinoCtPass){{3, 0, 1, 1, 1, 1}, 450 * SINO_DEGREE, INFINITY}, warnings,
             " d0:103 f0:603 v0:903:1003");
  SinoCtTally tally = sino_ct_take_tally(reader);
  assert_int_equal(tally.read, 6);
  assert_int_equal(tally.lost, 1);
  assert_int_equal(warnings->len, 1);
}

CHECK_MAIN(cmocka_unit_test(passes_repeat_the_references_and_count_each_view_once))
