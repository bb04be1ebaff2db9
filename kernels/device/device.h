/* The processor that kernels run on, its memory, and ordered queues of work for it.
 *
 * A device may be shared among threads. A queue, and each plan made on it, belongs to one thread
 * at a time. "Device memory" comes from sino_device_alloc(); on the CPU backend it is ordinary
 * memory, and queued work is done at once. */
#pragma once

#include "device/error.h"

SINO_BEGIN_DECLS

typedef enum { SINO_BACKEND_AUTO, SINO_BACKEND_CUDA, SINO_BACKEND_CPU } SinoBackend;

typedef struct SinoDevice SinoDevice;
typedef struct SinoQueue SinoQueue;
typedef struct SinoEvent SinoEvent;

typedef struct {
  SinoBackend backend; /* never SINO_BACKEND_AUTO */
  char name[256];
  char reason[256]; /* why this backend was chosen */
  size_t memory_bytes;
  int processors;      /* multiprocessors or cores */
  size_t shared_bytes; /* the shared memory that a CUDA block may take */
} SinoDeviceInfo;

typedef struct {
  size_t held_bytes, peak_bytes;
  uint64_t uploaded_bytes, downloaded_bytes;
} SinoDeviceUsage;

/* SINO_BACKEND_AUTO takes CUDA where it works, and else the CPU. SINO_BACKEND_CUDA never falls
 * back. Close the device after everything that was made on it. */
SinoDevice *sino_device_open(SinoBackend backend, SinoError *error);
void sino_device_close(SinoDevice *device);

const SinoDeviceInfo *sino_device_info(const SinoDevice *device);
SinoDeviceUsage sino_device_usage(SinoDevice *device);
const char *sino_backend_name(SinoBackend backend);

/* Device memory, not cleared. Releasing it waits for queued work; NULL is ignored. */
void *sino_device_alloc(SinoDevice *device, size_t bytes, SinoError *error);
/* Host memory that the device copies from and to at full speed. */
void *sino_device_alloc_pinned(SinoDevice *device, size_t bytes, SinoError *error);
/* Releases either kind. */
void sino_device_free(SinoDevice *device, void *memory);

SinoQueue *sino_queue_create(SinoDevice *device, SinoError *error);
/* A queue whose kernels go ahead of the others', for short work that must keep up with a stream. */
SinoQueue *sino_queue_create_urgent(SinoDevice *device, SinoError *error);
void sino_queue_destroy(SinoQueue *queue);
SinoDevice *sino_queue_device(const SinoQueue *queue);

/* Queued work reports no errors of its own. The queue keeps the first, and these two return it:
 * sino_queue_check() at once, and sino_queue_finish() after waiting for all the work. */
bool sino_queue_check(SinoQueue *queue, SinoError *error);
bool sino_queue_finish(SinoQueue *queue, SinoError *error);

/* A pinned source must not change until the copy is done. Any other may change on return. */
void sino_queue_upload(SinoQueue *queue, void *to_device, const void *from_host, size_t bytes);
/* Waits for the copy, and so for all work before it. */
bool sino_queue_download(SinoQueue *queue, void *to_host, const void *from_device, size_t bytes,
                         SinoError *error);
/* Copies `rows` runs of `bytes` within device memory. The pitches are in bytes. */
void sino_queue_copy(SinoQueue *queue, void *to, size_t to_pitch, const void *from,
                     size_t from_pitch, size_t bytes, size_t rows);
void sino_queue_clear(SinoQueue *queue, void *memory, size_t bytes);

/* New device memory that holds a copy of `from_host`. */
void *sino_queue_alloc_copy(SinoQueue *queue, const void *from_host, size_t bytes,
                            SinoError *error);

/* Workspace that all plans on this queue share. It is valid until the next call. */
void *sino_queue_workspace(SinoQueue *queue, size_t bytes, SinoError *error);

/* An event marks a point in one queue, for other queues or the host to wait for. */
SinoEvent *sino_event_create(SinoDevice *device, SinoError *error);
void sino_event_destroy(SinoEvent *event);
void sino_event_record(SinoEvent *event, SinoQueue *queue);
/* Holds back `queue`'s later work, or the calling thread if `queue` is NULL. */
void sino_event_wait(SinoEvent *event, SinoQueue *queue);

SINO_END_DECLS
