/* A running preview, changed from its sink's thread between one frame and the next. */
#include "formats/picture_ct.h"
#include "gst/elements.h"
#include "support/check.h"

#include <gst/video/video.h>

enum { HOPS = 12, SIDE = 96 };

typedef struct {
  GstElement *graph;
  void (*change)(GstElement *graph, int frame);
  int count;
  SinoTag tags[HOPS];
  guint sums[HOPS]; /* of a line across the axial slice */
} Watch;

static void watch_frame(GstElement *sink, GstBuffer *buffer, GstPad *pad, gpointer data) {
  const size_t line = (size_t)4 * SINO_PREVIEW_WIDTH;
  Watch *watch = data;
  guint8 pixels[4 * 400];
  gst_buffer_extract(buffer, 300 * line + 400, pixels, sizeof pixels);
  watch->tags[watch->count] = *sino_buffer_tag(buffer);
  g_autoptr(GBytes) bytes = g_bytes_new_static(pixels, sizeof pixels);
  watch->sums[watch->count] = g_bytes_hash(bytes);
  watch->change(watch->graph, watch->count++);
}

static Watch watch_graph(void (*change)(GstElement *, int)) {
  gst_init(NULL, NULL);
  assert_true(sino_elements_register(NULL));
  g_autofree char *text = g_strdup_printf(
      "sinophantomsrc backend=%s cone=true frame-size=%d frames=%d ! sinocorrect "
      "! sinowindow name=window window=60 hop=20 center=47.5 ! sinopreview name=preview "
      "! fakesink name=sink signal-handoffs=true async=false",
      on_gpu() ? "cuda" : "cpu", SIDE, 20 * HOPS);
  Watch watch = {gst_parse_launch(text, NULL), change};
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(watch.graph), "sink");
  g_autoptr(GstBus) bus = gst_element_get_bus(watch.graph);
  g_signal_connect(sink, "handoff", G_CALLBACK(watch_frame), &watch);
  gst_element_set_state(watch.graph, GST_STATE_PLAYING);
  g_autoptr(GstMessage) end =
      gst_bus_timed_pop_filtered(bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  gst_element_set_state(watch.graph, GST_STATE_NULL);
  gst_object_unref(watch.graph);
  assert_int_equal(GST_MESSAGE_TYPE(end), GST_MESSAGE_EOS);
  assert_int_equal(watch.count, HOPS);
  return watch;
}

static void set(GstElement *graph, const char *name, const char *property, const char *value) {
  g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(graph), name);
  g_object_set(element, property, value, NULL);
}

static void move_properties(GstElement *graph, int frame) {
  if (frame == 3)
    set(graph, "preview", "slice", "70");
  if (frame == 6)
    set(graph, "window", "center", "44");
  if (frame == 9)
    set(graph, "preview", "slice-column", "1000");
}

static void the_slices_and_the_centre_move_at_the_next_hop(void **state) {
  Watch watch = watch_graph(move_properties);
  for (int i = 0; i < HOPS; i++) {
    const SinoTag *tag = &watch.tags[i];
    assert_int_equal(tag->count, MIN(20 * (i + 1), 60));
    assert_int_equal(tag->at[0], i > 3 ? 70 : SIDE / 2);
    assert_int_equal(tag->at[2], i > 9 ? SIDE - 1 : SIDE / 2);
    assert_near(tag->center, i > 6 ? 44 : 47.5, 0);
  }
  assert_int_not_equal(watch.sums[3], watch.sums[4]);
  assert_int_not_equal(watch.sums[6], watch.sums[7]);
}

static void click_once(GstElement *graph, int frame) {
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(graph), "sink");
  g_autoptr(GstPad) pad = gst_element_get_static_pad(sink, "sink");
  if (frame == 5)
    gst_pad_push_event(pad, gst_event_new_navigation(gst_structure_new(
                                "application/x-gst-navigation", "event", G_TYPE_STRING,
                                "mouse-button-press", "button", G_TYPE_INT, 1, "pointer_x",
                                G_TYPE_DOUBLE, 200.0, "pointer_y", G_TYPE_DOUBLE, 600.0, NULL)));
}

static void a_click_on_the_axial_slice_moves_the_other_two(void **state) {
  Watch watch = watch_graph(click_once);
  assert_memory_equal(watch.tags[5].at, ((int[]){SIDE / 2, SIDE / 2, SIDE / 2}), 3 * sizeof(int));
  assert_int_equal(watch.tags[6].at[0], SIDE / 2);
  assert_in_range(watch.tags[6].at[1], 2 * SIDE / 3, SIDE - 1);
  assert_in_range(watch.tags[6].at[2], 0, SIDE / 3);
}

CHECK_MAIN(cmocka_unit_test(the_slices_and_the_centre_move_at_the_next_hop),
           cmocka_unit_test(a_click_on_the_axial_slice_moves_the_other_two))
