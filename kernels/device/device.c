#include "device/backend.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct Allocation {
  struct Allocation *next;
  void *memory;
  size_t bytes;
  bool pinned;
} Allocation;

struct SinoDevice {
  const SinoDeviceOps *ops;
  SinoDeviceInfo info;
  atomic_uint_fast64_t uploaded_bytes, downloaded_bytes;
  pthread_mutex_t lock; /* guards the rest */
  Allocation *allocations;
  size_t held_bytes, peak_bytes;
};

struct SinoEvent {
  const SinoDeviceOps *ops;
  void *handle;
};

static bool open_cuda(SinoDevice *device, SinoError *error) {
#ifdef SINO_HAVE_CUDA
  device->ops = &sino_device_cuda;
  return device->ops->probe(&device->info, error);
#else
  (void)device;
  return SINO_FAIL(error, "this build has no CUDA backend");
#endif
}

SinoDevice *sino_device_open(SinoBackend backend, SinoError *error) {
  SinoDevice *device = sino_calloc(1, sizeof *device, error);
  if (!device)
    return NULL;
  SinoError why = {.message = "asked for"};
  if (backend != SINO_BACKEND_CPU && open_cuda(device, &why)) {
    if (backend == SINO_BACKEND_AUTO)
      sino_error_set(&why, SINO_OK, "a usable GPU is present");
  } else if (backend == SINO_BACKEND_CUDA) {
    sino_error_set(error, SINO_ERROR_SYSTEM, "cannot use CUDA: %s. Choose the cpu backend.",
                   why.message);
    free(device);
    return NULL;
  } else {
    device->ops = &sino_device_cpu;
    device->ops->probe(&device->info, NULL);
  }
  (void)snprintf(device->info.reason, sizeof device->info.reason, "%.255s", why.message);
  pthread_mutex_init(&device->lock, NULL);
  return device;
}

void sino_device_close(SinoDevice *device) {
  if (!device)
    return;
  pthread_mutex_destroy(&device->lock);
  free(device);
}

const SinoDeviceInfo *sino_device_info(const SinoDevice *device) {
  return &device->info;
}

SinoDeviceUsage sino_device_usage(SinoDevice *device) {
  pthread_mutex_lock(&device->lock);
  SinoDeviceUsage usage = {device->held_bytes, device->peak_bytes, device->uploaded_bytes,
                           device->downloaded_bytes};
  pthread_mutex_unlock(&device->lock);
  return usage;
}

const char *sino_backend_name(SinoBackend backend) {
  static const char *const names[] = {"auto", "cuda", "cpu"};
  return names[backend];
}

static void *allocate(SinoDevice *device, size_t bytes, bool pinned, SinoError *error) {
  Allocation *record = sino_calloc(1, sizeof *record, error);
  if (!record)
    return NULL;
  void *memory = device->ops->alloc(SINO_MAX(bytes, 1), pinned);
  if (!memory) {
    sino_error_set(error, SINO_ERROR_SYSTEM, "%s is out of memory: %.1f MB more were needed.",
                   device->info.name, 1e-6 * (double)bytes);
    free(record);
    return NULL;
  }
  pthread_mutex_lock(&device->lock);
  *record = (Allocation){device->allocations, memory, bytes, pinned};
  device->allocations = record;
  device->held_bytes += bytes;
  device->peak_bytes = SINO_MAX(device->peak_bytes, device->held_bytes);
  pthread_mutex_unlock(&device->lock);
  return memory;
}

void *sino_device_alloc(SinoDevice *device, size_t bytes, SinoError *error) {
  return allocate(device, bytes, false, error);
}

void *sino_device_alloc_pinned(SinoDevice *device, size_t bytes, SinoError *error) {
  return allocate(device, bytes, true, error);
}

void sino_device_free(SinoDevice *device, void *memory) {
  if (!memory)
    return;
  pthread_mutex_lock(&device->lock);
  Allocation **link = &device->allocations;
  while ((*link)->memory != memory)
    link = &(*link)->next;
  Allocation *record = *link;
  *link = record->next;
  device->held_bytes -= record->bytes;
  pthread_mutex_unlock(&device->lock);
  device->ops->release(memory, record->pinned);
  free(record);
}

void sino_device_count(SinoDevice *device, ptrdiff_t bytes) {
  pthread_mutex_lock(&device->lock);
  device->held_bytes += (size_t)bytes;
  device->peak_bytes = SINO_MAX(device->peak_bytes, device->held_bytes);
  pthread_mutex_unlock(&device->lock);
}

static SinoQueue *create_queue(SinoDevice *device, bool urgent, SinoError *error) {
  SinoQueue *queue = sino_calloc(1, sizeof *queue, error);
  if (!queue)
    return NULL;
  queue->device = device;
  if (device->ops->stream_create && !device->ops->stream_create(&queue->stream, urgent, error)) {
    free(queue);
    return NULL;
  }
  return queue;
}

SinoQueue *sino_queue_create(SinoDevice *device, SinoError *error) {
  return create_queue(device, false, error);
}

SinoQueue *sino_queue_create_urgent(SinoDevice *device, SinoError *error) {
  return create_queue(device, true, error);
}

void sino_queue_destroy(SinoQueue *queue) {
  if (!queue)
    return;
  sino_queue_finish(queue, NULL);
  sino_device_free(queue->device, queue->workspace);
  if (queue->stream)
    queue->device->ops->stream_destroy(queue->stream);
  free(queue);
}

SinoDevice *sino_queue_device(const SinoQueue *queue) {
  return queue->device;
}

bool sino_queue_check(SinoQueue *queue, SinoError *error) {
  if (queue->failure.status != SINO_OK && error)
    *error = queue->failure;
  return queue->failure.status == SINO_OK;
}

bool sino_queue_finish(SinoQueue *queue, SinoError *error) {
  if (queue->stream)
    queue->device->ops->stream_finish(queue);
  return sino_queue_check(queue, error);
}

void sino_queue_copy(SinoQueue *queue, void *to, size_t to_pitch, const void *from,
                     size_t from_pitch, size_t bytes, size_t rows) {
  if (bytes && rows)
    queue->device->ops->copy(queue, to, to_pitch, from, from_pitch, bytes, rows);
}

void sino_queue_upload(SinoQueue *queue, void *to_device, const void *from_host, size_t bytes) {
  queue->device->uploaded_bytes += bytes;
  sino_queue_copy(queue, to_device, bytes, from_host, bytes, bytes, 1);
}

bool sino_queue_download(SinoQueue *queue, void *to_host, const void *from_device, size_t bytes,
                         SinoError *error) {
  queue->device->downloaded_bytes += bytes;
  sino_queue_copy(queue, to_host, bytes, from_device, bytes, bytes, 1);
  return sino_queue_finish(queue, error);
}

void sino_queue_clear(SinoQueue *queue, void *memory, size_t bytes) {
  if (bytes)
    queue->device->ops->clear(queue, memory, bytes);
}

void *sino_queue_alloc_copy(SinoQueue *queue, const void *from_host, size_t bytes,
                            SinoError *error) {
  void *memory = sino_device_alloc(queue->device, bytes, error);
  if (memory)
    sino_queue_upload(queue, memory, from_host, bytes);
  return memory;
}

void *sino_queue_workspace(SinoQueue *queue, size_t bytes, SinoError *error) {
  if (!queue->workspace || bytes > queue->workspace_bytes) {
    sino_device_free(queue->device, queue->workspace);
    queue->workspace = sino_device_alloc(queue->device, bytes, error);
    queue->workspace_bytes = bytes;
  }
  return queue->workspace;
}

bool sino_queue_workspace_parts(SinoQueue *queue, const size_t *bytes, void **parts, size_t count,
                                SinoError *error) {
  const size_t alignment = 512;
  size_t total = 0;
  for (size_t i = 0; i < count; i++)
    total += sino_round_up(bytes[i], alignment);
  char *next = sino_queue_workspace(queue, total, error);
  if (!next)
    return false;
  for (size_t i = 0; i < count; i++) {
    parts[i] = next;
    next += sino_round_up(bytes[i], alignment);
  }
  return true;
}

SinoEvent *sino_event_create(SinoDevice *device, SinoError *error) {
  SinoEvent *event = sino_calloc(1, sizeof *event, error);
  if (!event)
    return NULL;
  event->ops = device->ops;
  if (event->ops->event_create && !event->ops->event_create(&event->handle, error)) {
    free(event);
    return NULL;
  }
  return event;
}

void sino_event_destroy(SinoEvent *event) {
  if (event && event->handle)
    event->ops->event_destroy(event->handle);
  free(event);
}

void sino_event_record(SinoEvent *event, SinoQueue *queue) {
  if (event->handle)
    event->ops->event_record(event->handle, queue);
}

void sino_event_wait(SinoEvent *event, SinoQueue *queue) {
  if (event->handle)
    event->ops->event_wait(event->handle, queue);
}
