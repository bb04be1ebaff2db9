/* Private to the kernel library: what a backend provides, and how a kernel picks its own. */
#pragma once

#include "device/device.h"

SINO_BEGIN_DECLS

typedef struct {
  bool (*probe)(SinoDeviceInfo *info, SinoError *error);
  void *(*alloc)(size_t bytes, bool pinned);
  void (*release)(void *memory, bool pinned);
  void (*copy)(SinoQueue *queue, void *to, size_t to_pitch, const void *from, size_t from_pitch,
               size_t bytes, size_t rows);
  void (*clear)(SinoQueue *queue, void *memory, size_t bytes);

  /* NULL where work is done at once. */
  bool (*stream_create)(void **stream, bool urgent, SinoError *error);
  void (*stream_destroy)(void *stream);
  void (*stream_finish)(SinoQueue *queue);
  bool (*event_create)(void **event, SinoError *error);
  void (*event_destroy)(void *event);
  void (*event_record)(void *event, SinoQueue *queue);
  void (*event_wait)(void *event, SinoQueue *queue);
} SinoDeviceOps;

extern const SinoDeviceOps sino_device_cpu, sino_device_cuda;

struct SinoQueue {
  SinoDevice *device;
  void *stream;
  SinoError failure; /* the first */
  void *workspace;
  size_t workspace_bytes;
};

/* `name`_cuda or `name`_cpu, whichever suits `queue`. */
#ifdef SINO_HAVE_CUDA
#define SINO_PICK(queue, name)                                                                     \
  (sino_device_info((queue)->device)->backend == SINO_BACKEND_CUDA ? &name##_cuda : &name##_cpu)
#else
#define SINO_PICK(queue, name) ((void)(queue), &name##_cpu)
#endif

/* Compiles a CPU loop for each vector width, to be chosen at load time. ARM needs no choice, and
 * sanitized loops do not vectorise. */
#if defined(__SANITIZE_ADDRESS__)
#define SINO_VECTORISED
#elif defined(__x86_64__) && !defined(__clang__) && __GNUC__ >= 12
#define SINO_VECTORISED                                                                            \
  __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#elif defined(__x86_64__) && !defined(__clang__)
#define SINO_VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define SINO_VECTORISED
#endif

/* Counts memory that a backend took or gave back by other means, such as a texture's. */
void sino_device_count(SinoDevice *device, ptrdiff_t bytes);

/* A quotient that a GPU makes in one instruction. */
SINO_INLINE float sino_reciprocal(float value) {
#ifdef __CUDA_ARCH__
  return __fdividef(1, value);
#else
  return 1 / value;
#endif
}

/* Divides the queue's workspace into `count` parts of the given sizes, each aligned for a texture.
 */
bool sino_queue_workspace_parts(SinoQueue *queue, const size_t *bytes, void **parts, size_t count,
                                SinoError *error);

SINO_END_DECLS
