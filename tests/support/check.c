#include "support/check.h"
#include "device/random.h"

#include <stdio.h>

enum { EXIT_SKIPPED = 77, MAX_HELD = 4096 };

SinoQueue *queue;
SinoError error;

static SinoDevice *device;
static uint64_t draws;
static struct {
  void *memory;
  bool on_device;
} held[MAX_HELD];
static size_t held_count;

void check_failed(const char *file, int line, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vprint_error(format, arguments);
  va_end(arguments);
  print_error("\n");
  _fail(file, line);
  abort();
}

void check_near(const char *file, int line, const char *name, double value, double wanted,
                double tolerance) {
  if (!(fabs(value - wanted) <= tolerance))
    check_failed(file, line, "%s is %.9g, not %.9g within %.3g", name, value, wanted, tolerance);
}

void check_refused(const char *file, int line, bool succeeded, const char *words) {
  if (succeeded || error.status != SINO_ERROR_INPUT || !strstr(error.message, words))
    check_failed(file, line, "expected a refusal with \"%s\", but got \"%s\"", words,
                 succeeded ? "success" : error.message);
}

bool on_gpu(void) {
  return sino_device_info(device)->backend == SINO_BACKEND_CUDA;
}

static void *hold(void *memory, bool on_device) {
  assert_ok(memory);
  assert_true(held_count < MAX_HELD);
  held[held_count].memory = memory;
  held[held_count++].on_device = on_device;
  return memory;
}

void *host_array(size_t count, size_t item_bytes) {
  return hold(sino_calloc(count, item_bytes, &error), false);
}

void *to_device(const void *host, size_t count, size_t item_bytes) {
  return hold(sino_queue_alloc_copy(queue, host, count * item_bytes, &error), true);
}

void *device_array(size_t count, size_t item_bytes) {
  return to_device(memset(host_array(count, item_bytes), 0xff, count * item_bytes), count,
                   item_bytes);
}

void *to_host(const void *memory, size_t count, size_t item_bytes) {
  void *host = host_array(count, item_bytes);
  assert_ok(sino_queue_download(queue, host, memory, count * item_bytes, &error));
  return host;
}

double draw_uniform(double low, double high) {
  return low + (high - low) * sino_random_uniform(1, draws++);
}

size_t draw_count(size_t low, size_t high) {
  return low + (size_t)(sino_random_bits(1, draws++) % (high - low + 1));
}

float draw_gaussian(void) {
  return sino_random_gaussian(1, draws++);
}

static int set_up(void **state) {
  (void)state;
  draws = 0;
  queue = sino_queue_create(device, &error);
  return queue ? 0 : -1;
}

static int tear_down(void **state) {
  (void)state;
  while (held_count) {
    held_count--;
    if (held[held_count].on_device)
      sino_device_free(device, held[held_count].memory);
    else
      free(held[held_count].memory);
  }
  sino_queue_destroy(queue);
  return 0;
}

int check_main(int argc, char **argv, const struct CMUnitTest *tests, size_t count) {
  bool cuda = argc > 1 && strcmp(argv[1], "cuda") == 0;
  device = sino_device_open(cuda ? SINO_BACKEND_CUDA : SINO_BACKEND_CPU, &error);
  if (!device) {
    const char *required = getenv("SINOFLOW_REQUIRE_GPU");
    bool fails = required && strcmp(required, "1") == 0;
    printf("%s: %s\n", fails ? "FAILED, as SINOFLOW_REQUIRE_GPU is 1" : "SKIPPED", error.message);
    return fails ? EXIT_FAILURE : EXIT_SKIPPED;
  }
  struct CMUnitTest wrapped[64];
  if (count > SINO_COUNT(wrapped))
    return EXIT_FAILURE;
  for (size_t i = 0; i < count; i++)
    wrapped[i] = (struct CMUnitTest){tests[i].name, tests[i].test_func, set_up, tear_down, NULL};
  int failures = _cmocka_run_group_tests(argv[0], wrapped, count, NULL, NULL);
  size_t leaked = sino_device_usage(device).held_bytes;
  if (leaked)
    printf("FAILED: %zu bytes of device memory were not released\n", leaked);
  sino_device_close(device);
  return failures || leaked ? EXIT_FAILURE : EXIT_SUCCESS;
}
