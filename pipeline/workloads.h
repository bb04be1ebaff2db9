/* The main kernels on random data, timed, and checked against the float64 references. */
#pragma once

#include "device/device.h"

typedef enum {
  SINO_WORKLOAD_TINY,  /* only to see that the kernel works */
  SINO_WORKLOAD_SMALL, /* for a CPU */
  SINO_WORKLOAD_FULL,
} SinoWorkloadSize;

typedef struct {
  char workload[128];
  const char *unit;
  double work;    /* in that unit */
  double seconds; /* the median of five runs after a first, with the data on the device */
  double miss;    /* relative, from the reference */
} SinoTiming;

typedef struct {
  const char *name;
  /* Fails if the result is wrong. */
  bool (*run)(SinoQueue *queue, SinoWorkloadSize size, SinoTiming *timing, SinoError *error);
} SinoWorkload;

enum { SINO_WORKLOAD_COUNT = 2 };
extern const SinoWorkload SINO_WORKLOADS[SINO_WORKLOAD_COUNT];
