/* GStreamer memory that lives on the job's device.
 *
 * Elements reach the device's copy with sino_memory_acquire(). An ordinary map gives a pinned host
 * copy, so any other element works too. The copies are made only when needed, and each download is
 * counted in the job. Released blocks go to a pool, and are reused for the same capacity. */
#pragma once

#include "job/job.h"

#include <gst/gst.h>

/* The job's device must be open before anything is allocated. */
GstAllocator *sino_allocator_new(SinoJob *job);

/* A buffer of `bytes`, in a block of `capacity`. It will be written on the host if `on_host` is
 * set, and else on the device. */
GstBuffer *sino_buffer_new(GstAllocator *allocator, size_t bytes, size_t capacity, bool on_host,
                           SinoError *error);

bool sino_memory_is_from(GstMemory *memory, GstAllocator *allocator);

/* Returns the device's copy. Work that `queue` gets from now on waits for whatever last wrote the
 * memory, and if `writes` is set, for whatever has read it since. */
void *sino_memory_acquire(GstMemory *memory, SinoQueue *queue, bool writes, SinoError *error);

/* Marks the end of the queue's use, after its work has been queued. */
void sino_memory_release(GstMemory *memory, SinoQueue *queue, bool wrote);

/* Frees the blocks that are not in use, whose sizes the next observation may not want. */
void sino_allocator_trim(GstAllocator *allocator);
