/* Times kernels on fixed workloads. A row is reported only once its result has been checked. */
#pragma once

#include "device/device.h"

#include <glib.h>

typedef enum {
  SINO_BENCH_TINY,  /* only to see that each kernel works */
  SINO_BENCH_SMALL, /* for a CPU */
  SINO_BENCH_FULL,
} SinoBenchSize;

/* What was measured. */
typedef struct {
  const char *name, *workload;
  const char *unit;
  double rate;    /* of that unit, in a second */
  double seconds; /* the median of `runs` */
  int runs;
  double miss;                       /* relative, from the reference */
  const char *baseline;              /* the row that the next two compare this one with, or NULL */
  double speedup, published_speedup; /* the second is 0 if there is none */
} SinoTiming;

typedef struct {
  SinoBenchSize size;
  /* Names, which may have wildcards or end at a slash, with commas between them. NULL is all. */
  const char *only;
  void (*report)(const SinoTiming *timing, void *user); /* may be NULL */
  void *user;
} SinoBenchSettings;

/* Goes on after a wrong result or a lack of memory, and then fails with the names of all such. */
bool sino_bench_run(SinoDevice *device, const SinoBenchSettings *settings, SinoError *error);
