#include "device/cuda.cuh"

#include <stdio.h>

/* The most on Orin. Larger GPUs keep to it, so that they run the layouts that a Jetson will. */
constexpr size_t JETSON_SHARED_BYTES = size_t(163) * 1024;

static bool probe(SinoDeviceInfo *info, SinoError *error) {
  cudaDeviceProp card;
  cudaError_t result = cudaGetDeviceProperties(&card, 0);
  if (result == cudaErrorInsufficientDriver)
    return SINO_FAIL(error, "there is no NVIDIA driver for CUDA %d.%d", CUDART_VERSION / 1000,
                     CUDART_VERSION % 1000 / 10);
  if (result == cudaSuccess && card.major < 8)
    return SINO_FAIL(error, "%s has compute capability %d.%d, and the kernels need 8.0", card.name,
                     card.major, card.minor);
  if (result == cudaSuccess)
    result = cudaFree(nullptr); /* makes the context */
  if (result != cudaSuccess)
    return SINO_FAIL(error, "%s", cudaGetErrorString(result));

  info->backend = SINO_BACKEND_CUDA;
  (void)snprintf(info->name, sizeof info->name, "%s", card.name);
  info->memory_bytes = card.totalGlobalMem;
  info->processors = card.multiProcessorCount;
  info->shared_bytes = SINO_MIN(card.sharedMemPerBlockOptin, JETSON_SHARED_BYTES);
  return true;
}

static void *alloc(size_t bytes, bool pinned) {
  void *memory = nullptr;
  if ((pinned ? cudaMallocHost(&memory, bytes) : cudaMalloc(&memory, bytes)) == cudaSuccess)
    return memory;
  cudaGetLastError(); /* or the next launch would report it */
  return nullptr;
}

static void release(void *memory, bool pinned) {
  cudaDeviceSynchronize();
  if (pinned)
    cudaFreeHost(memory);
  else
    cudaFree(memory);
}

static void copy(SinoQueue *queue, void *to, size_t to_pitch, const void *from, size_t from_pitch,
                 size_t bytes, size_t rows) {
  cudaStream_t stream = stream_of(queue);
  cuda_ok(queue,
          rows == 1 ? cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream)
                    : cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, bytes, rows,
                                        cudaMemcpyDefault, stream),
          "copying");
}

static void clear(SinoQueue *queue, void *memory, size_t bytes) {
  cuda_ok(queue, cudaMemsetAsync(memory, 0, bytes, stream_of(queue)), "clearing memory");
}

static bool made(cudaError_t result, const char *what, SinoError *error) {
  return result == cudaSuccess ||
         SINO_FAIL(error, "CUDA could not make %s: %s.", what, cudaGetErrorString(result));
}

static bool stream_create(void **stream, bool urgent, SinoError *error) {
  int usual = 0, highest = 0;
  cudaDeviceGetStreamPriorityRange(&usual, &highest);
  return made(cudaStreamCreateWithPriority(reinterpret_cast<cudaStream_t *>(stream),
                                           cudaStreamNonBlocking, urgent ? highest : usual),
              "a stream", error);
}

static void stream_destroy(void *stream) {
  cudaStreamDestroy(static_cast<cudaStream_t>(stream));
}

static void stream_finish(SinoQueue *queue) {
  cuda_ok(queue, cudaStreamSynchronize(stream_of(queue)), "running kernels");
}

static bool event_create(void **event, SinoError *error) {
  return made(
      cudaEventCreateWithFlags(reinterpret_cast<cudaEvent_t *>(event), cudaEventDisableTiming),
      "an event", error);
}

static void event_destroy(void *event) {
  cudaEventDestroy(static_cast<cudaEvent_t>(event));
}

static void event_record(void *event, SinoQueue *queue) {
  cuda_ok(queue, cudaEventRecord(static_cast<cudaEvent_t>(event), stream_of(queue)),
          "recording an event");
}

static void event_wait(void *event, SinoQueue *queue) {
  if (queue)
    cuda_ok(queue, cudaStreamWaitEvent(stream_of(queue), static_cast<cudaEvent_t>(event)),
            "ordering streams");
  else
    cudaEventSynchronize(static_cast<cudaEvent_t>(event)); /* the recording queue reports faults */
}

const SinoDeviceOps sino_device_cuda = {probe,        alloc,         release,        copy,
                                        clear,        stream_create, stream_destroy, stream_finish,
                                        event_create, event_destroy, event_record,   event_wait};
