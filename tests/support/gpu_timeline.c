/* Records what the GPU does, for tests/e2e/busy.py. CUDA loads it when CUDA_INJECTION64_PATH names
 * it, and it then writes a line to the file SINOFLOW_TIMELINE for each kernel and each copy: the
 * start and end in nanoseconds, the bytes, the stream and a name. */
#include <cupti.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { BUFFER_BYTES = 8 << 20 };

static FILE *timeline;

static void write_line(uint64_t start, uint64_t end, uint64_t bytes, uint32_t stream,
                       const char *name) {
  (void)fprintf(timeline, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu32 " %s\n", start, end, bytes,
                stream, name);
}

static const char *name_of_copy(uint8_t kind) {
  if (kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD)
    return "upload";
  return kind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH ? "download" : "copy";
}

/* Later versions of each record only add fields. */
static void write_record(const CUpti_Activity *record) {
  if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    const CUpti_ActivityKernel9 *kernel = (const void *)record;
    write_line(kernel->start, kernel->end, 0, kernel->streamId, kernel->name);
  } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
    const CUpti_ActivityMemcpy5 *copy = (const void *)record;
    write_line(copy->start, copy->end, copy->bytes, copy->streamId, name_of_copy(copy->copyKind));
  } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
    const CUpti_ActivityMemset4 *clear = (const void *)record;
    write_line(clear->start, clear->end, clear->bytes, clear->streamId, "clear");
  }
}

static void lend_buffer(uint8_t **buffer, size_t *bytes, size_t *most_records) {
  *buffer = malloc(BUFFER_BYTES);
  *bytes = *buffer ? BUFFER_BYTES : 0;
  *most_records = 0;
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes,
                        size_t used) {
  CUpti_Activity *record = NULL;
  while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS)
    write_record(record);
  free(buffer);
}

static void finish(void) {
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  (void)fflush(timeline);
}

__attribute__((visibility("default"))) int InitializeInjection(void);

int InitializeInjection(void) {
  const char *path = getenv("SINOFLOW_TIMELINE");
  timeline = path ? fopen(path, "w") : NULL;
  return timeline && cuptiActivityRegisterCallbacks(lend_buffer, take_buffer) == CUPTI_SUCCESS &&
         cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS &&
         cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY) == CUPTI_SUCCESS &&
         cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET) == CUPTI_SUCCESS && !atexit(finish);
}
