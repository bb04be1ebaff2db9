/* What the C tests share. A test program takes the backend as its argument: cpu or cuda. */
#pragma once

#include "device/device.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

extern SinoQueue *queue;
extern SinoError error;

/* Opens the device, runs the tests, and checks that they released all device memory. Where there is
 * no GPU, cuda tests are skipped, or fail if SINOFLOW_REQUIRE_GPU is 1. */
int check_main(int argc, char **argv, const struct CMUnitTest *tests, size_t count);

#define CHECK_MAIN(...)                                                                            \
  int main(int argc, char **argv) {                                                                \
    const struct CMUnitTest tests[] = {__VA_ARGS__};                                               \
    return check_main(argc, argv, tests, SINO_COUNT(tests));                                       \
  }

_Noreturn void check_failed(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#define assert_ok(call) ((call) ? (void)0 : check_failed(__FILE__, __LINE__, "%s", error.message))

/* Fails on NaN. */
#define assert_near(value, wanted, tolerance)                                                      \
  check_near(__FILE__, __LINE__, #value, value, wanted, tolerance)
void check_near(const char *file, int line, const char *name, double value, double wanted,
                double tolerance);

#define assert_refused(call, words) check_refused(__FILE__, __LINE__, (call), words)
void check_refused(const char *file, int line, bool succeeded, const char *words);

bool on_gpu(void);

/* Memory that is released when the test ends. Host memory is zeroed; device memory is all NaNs. */
void *host_array(size_t count, size_t item_bytes);
void *device_array(size_t count, size_t item_bytes);
void *to_device(const void *host, size_t count, size_t item_bytes);
void *to_host(const void *memory, size_t count, size_t item_bytes);

/* Every test draws the same numbers on every run. */
double draw_uniform(double low, double high);
size_t draw_count(size_t low, size_t high);
float draw_gaussian(void);
