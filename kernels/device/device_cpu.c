#include "device/backend.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

static bool probe(SinoDeviceInfo *info, SinoError *error) {
  (void)error;
  cpu_set_t cores;
  struct utsname system;
  info->backend = SINO_BACKEND_CPU;
  info->processors = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  info->memory_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
  (void)snprintf(info->name, sizeof info->name, "%d-core %s CPU", info->processors,
                 uname(&system) == 0 ? system.machine : "host");
  return true;
}

static void *alloc(size_t bytes, bool pinned) {
  (void)pinned;
  const size_t huge_page = (size_t)2 << 20;
  bool huge = bytes >= 4 * huge_page; /* long transforms otherwise wait on the TLB */
  void *memory = NULL;
  if (posix_memalign(&memory, huge ? huge_page : 64, bytes) != 0)
    return NULL;
  if (huge)
    (void)madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

static void release(void *memory, bool pinned) {
  (void)pinned;
  free(memory);
}

static void copy(SinoQueue *queue, void *to, size_t to_pitch, const void *from, size_t from_pitch,
                 size_t bytes, size_t rows) {
  (void)queue;
  for (size_t row = 0; row < rows; row++)
    memcpy((char *)to + row * to_pitch, (const char *)from + row * from_pitch, bytes);
}

static void clear(SinoQueue *queue, void *memory, size_t bytes) {
  (void)queue;
  memset(memory, 0, bytes);
}

const SinoDeviceOps sino_device_cpu = {
    .probe = probe, .alloc = alloc, .release = release, .copy = copy, .clear = clear};
