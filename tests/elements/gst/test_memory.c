#include "gst/memory.h"
#include "support/check.h"

enum { BYTES = 1 << 22 };

typedef struct {
  SinoJob *job;
  GstAllocator *allocator;
  SinoQueue *writer, *reader;
} Rig;

static Rig rig_up(void) {
  gst_init(NULL, NULL);
  Rig rig = {.job = sino_job_new()};
  SinoStream stream = {.kind = SINO_JOB_CT,
                       .ct = {.scanner = {.rows = 1, .columns = 8, .pixel = 1},
                              .views = 1,
                              .angle_step_rad = 1,
                              .is_attenuation = true}};
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  assert_ok(sino_options_set(sino_job_settings(rig.job), SINO_SET_BACKEND,
                             on_gpu() ? "cuda" : "cpu", &error));
  SinoObservation *observation = sino_job_begin(rig.job, &stream, warnings, &error);
  assert_ok(observation);
  sino_observation_unref(observation);
  rig.allocator = sino_allocator_new(rig.job);
  rig.writer = sino_queue_create(sino_job_device(rig.job), &error);
  rig.reader = sino_queue_create(sino_job_device(rig.job), &error);
  assert_ok(rig.writer && rig.reader);
  return rig;
}

static void rig_down(Rig rig) {
  sino_queue_destroy(rig.writer);
  sino_queue_destroy(rig.reader);
  gst_object_unref(rig.allocator);
  assert_int_equal(sino_device_usage(sino_job_device(rig.job)).held_bytes, 0);
  sino_job_unref(rig.job);
}

/* Copies a buffer on the device, as an element would. It takes `from`. */
static GstBuffer *pass_on(Rig rig, GstBuffer *from, SinoQueue *on) {
  GstBuffer *to = sino_buffer_new(rig.allocator, BYTES, BYTES, false, &error);
  assert_ok(to);
  GstMemory *source = gst_buffer_peek_memory(from, 0), *target = gst_buffer_peek_memory(to, 0);
  const void *read = sino_memory_acquire(source, on, false, &error);
  void *written = sino_memory_acquire(target, on, true, &error);
  assert_ok(read && written);
  sino_queue_copy(on, written, 0, read, 0, BYTES, 1);
  sino_memory_release(source, on, false);
  sino_memory_release(target, on, true);
  gst_buffer_unref(from);
  return to;
}

static GstBuffer *filled(Rig rig, guint8 value) {
  GstBuffer *buffer = sino_buffer_new(rig.allocator, BYTES, BYTES, true, &error);
  assert_ok(buffer);
  assert_int_equal(gst_buffer_memset(buffer, 0, value, BYTES), BYTES);
  return buffer;
}

static void only_a_host_map_downloads_and_only_once(void **state) {
  Rig rig = rig_up();
  GstBuffer *buffer = pass_on(rig, pass_on(rig, filled(rig, 7), rig.writer), rig.reader);
  GstBuffer *shared = gst_buffer_copy(buffer);
  assert_ptr_equal(gst_buffer_peek_memory(shared, 0), gst_buffer_peek_memory(buffer, 0));
  assert_int_equal(sino_job_counted(rig.job, SINO_COUNTED_DOWNLOADS), 0);
  assert_int_equal(sino_device_usage(sino_job_device(rig.job)).downloaded_bytes, 0);

  GstBuffer *part = gst_buffer_copy_region(shared, GST_BUFFER_COPY_MEMORY, 100, 3);
  assert_int_equal(gst_buffer_memcmp(part, 0, "\7\7\7", 3), 0);
  assert_int_equal(gst_buffer_memcmp(buffer, BYTES - 2, "\7\7", 2), 0);
  assert_int_equal(sino_job_counted(rig.job, SINO_COUNTED_DOWNLOADS), 1);
  assert_int_equal(sino_device_usage(sino_job_device(rig.job)).downloaded_bytes,
                   on_gpu() ? BYTES : 0);
  gst_buffer_unref(part);
  gst_buffer_unref(shared);
  gst_buffer_unref(buffer);
  rig_down(rig);
}

/* Blocks return to the pool while their copies are still queued, and are refilled at once. */
static void reused_blocks_keep_their_order_and_memory_stops_growing(void **state) {
  enum { AT_ONCE = 6 };
  Rig rig = rig_up();
  size_t settled = 0;
  for (int round = 0; round < 12; round++) {
    GstBuffer *results[AT_ONCE];
    for (int i = 0; i < AT_ONCE; i++)
      results[i] = pass_on(
          rig, pass_on(rig, filled(rig, (guint8)(round * AT_ONCE + i)), rig.writer), rig.reader);
    for (int i = 0; i < AT_ONCE; i++) {
      assert_int_equal(
          gst_buffer_memcmp(results[i], BYTES - 1, &(guint8){(guint8)(round * AT_ONCE + i)}, 1), 0);
      gst_buffer_unref(results[i]);
    }
    settled = round == 5 ? sino_device_usage(sino_job_device(rig.job)).held_bytes : settled;
  }
  assert_int_equal(sino_device_usage(sino_job_device(rig.job)).held_bytes, settled);
  rig_down(rig);
}

CHECK_MAIN(cmocka_unit_test(only_a_host_map_downloads_and_only_once),
           cmocka_unit_test(reused_blocks_keep_their_order_and_memory_stops_growing))
