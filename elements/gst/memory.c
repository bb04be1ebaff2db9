#include "gst/memory.h"
#include "job/locked.h"

#define MEMORY_TYPE "SinoDeviceMemory"

typedef struct {
  const SinoQueue *queue; /* only compared */
  SinoEvent *done;
} Reader;

typedef struct {
  size_t capacity;
  bool
      is_written_on_host; /* such blocks have a pool of their own, since they take twice the room */
  GMutex lock;
  void *host, *device; /* the same on the CPU backend; either may be NULL until it is needed */
  bool host_current, device_current;
  SinoEvent *written;
  GArray *readers;
} Block;

typedef struct {
  GstMemory parent;
  Block *block;
} Memory;

G_DECLARE_FINAL_TYPE(SinoAllocator, sino_allocator, SINO, ALLOCATOR, GstAllocator)

struct _SinoAllocator {
  GstAllocator parent;
  SinoJob *job;
  GMutex lock; /* guards the rest */
  GQueue idle;
  SinoQueue *downloads;
};

G_DEFINE_TYPE(SinoAllocator, sino_allocator, GST_TYPE_ALLOCATOR)

static SinoDevice *device_of(const SinoAllocator *self) {
  return sino_job_device(self->job);
}

static void free_block(gpointer data, gpointer allocator) {
  Block *block = data;
  if (block->host != block->device)
    sino_device_free(device_of(allocator), block->host);
  sino_device_free(device_of(allocator), block->device);
  for (guint i = 0; i < block->readers->len; i++)
    sino_event_destroy(g_array_index(block->readers, Reader, i).done);
  sino_event_destroy(block->written);
  g_array_unref(block->readers);
  g_mutex_clear(&block->lock);
  g_free(block);
}

static bool provide(SinoAllocator *self, Block *block, bool on_host, SinoError *error) {
  void **side = on_host ? &block->host : &block->device;
  if (!*side)
    *side = (on_host ? sino_device_alloc_pinned : sino_device_alloc)(device_of(self),
                                                                     block->capacity, error);
  if (sino_device_info(device_of(self))->backend == SINO_BACKEND_CPU)
    block->host = block->device = *side;
  return *side != NULL;
}

static Block *take_block(SinoAllocator *self, size_t capacity, bool on_host, SinoError *error) {
  Block *block = NULL;
  g_mutex_lock(&self->lock);
  for (GList *link = self->idle.head; link; link = link->next) {
    Block *idle = link->data;
    if (idle->capacity == capacity && idle->is_written_on_host == on_host) {
      block = idle;
      g_queue_delete_link(&self->idle, link);
      break;
    }
  }
  g_mutex_unlock(&self->lock);
  if (!block) {
    block = g_new0(Block, 1);
    block->capacity = capacity;
    block->is_written_on_host = on_host;
    block->readers = g_array_new(FALSE, FALSE, sizeof(Reader));
    block->written = sino_event_create(device_of(self), error);
    g_mutex_init(&block->lock);
  }
  block->host_current = block->device_current = false;
  if (block->written && provide(self, block, on_host, error))
    return block;
  free_block(block, self);
  return NULL;
}

GstBuffer *sino_buffer_new(GstAllocator *allocator, size_t bytes, size_t capacity, bool on_host,
                           SinoError *error) {
  Block *block = take_block(SINO_ALLOCATOR(allocator), MAX(bytes, capacity), on_host, error);
  if (!block)
    return NULL;
  Memory *memory = g_new0(Memory, 1);
  gst_memory_init(&memory->parent, 0, allocator, NULL, bytes, 0, 0, bytes);
  memory->block = block;
  GstBuffer *buffer = gst_buffer_new();
  gst_buffer_append_memory(buffer, &memory->parent);
  return buffer;
}

static void free_memory(GstAllocator *allocator, GstMemory *memory) {
  SinoAllocator *self = SINO_ALLOCATOR(allocator);
  g_mutex_lock(&self->lock);
  g_queue_push_tail(&self->idle, ((Memory *)memory)->block);
  g_mutex_unlock(&self->lock);
  g_free(memory);
}

bool sino_memory_is_from(GstMemory *memory, GstAllocator *allocator) {
  return memory->allocator == allocator;
}

static void wait_for_readers(const Block *block, SinoQueue *queue) {
  for (guint i = 0; i < block->readers->len; i++)
    sino_event_wait(g_array_index(block->readers, Reader, i).done, queue);
}

void *sino_memory_acquire(GstMemory *memory, SinoQueue *queue, bool writes, SinoError *error) {
  Block *block = ((Memory *)memory)->block;
  SINO_LOCKED(&block->lock);
  if (!provide(SINO_ALLOCATOR(memory->allocator), block, false, error))
    return NULL;
  bool uploads = !block->device_current && block->host_current && block->host != block->device;
  sino_event_wait(block->written, queue);
  if (writes || uploads)
    wait_for_readers(block, queue);
  if (uploads) {
    sino_queue_upload(queue, block->device, block->host, memory->offset + memory->size);
    sino_event_record(block->written, queue);
  }
  block->device_current = true;
  block->host_current = block->host_current && !writes;
  return (char *)block->device + memory->offset;
}

void sino_memory_release(GstMemory *memory, SinoQueue *queue, bool wrote) {
  Block *block = ((Memory *)memory)->block;
  SINO_LOCKED(&block->lock);
  SinoEvent *event = wrote ? block->written : NULL;
  for (guint i = 0; i < block->readers->len && !event; i++)
    if (g_array_index(block->readers, Reader, i).queue == queue)
      event = g_array_index(block->readers, Reader, i).done;
  if (!event && (event = sino_event_create(sino_queue_device(queue), NULL)))
    g_array_append_vals(block->readers, &(Reader){queue, event}, 1);
  if (event)
    sino_event_record(event, queue);
  else
    sino_queue_finish(queue, NULL); /* with no event to leave, leave nothing to wait for */
}

static bool download(SinoAllocator *self, Block *block, size_t bytes, SinoError *error) {
  sino_job_add(self->job, SINO_COUNTED_DOWNLOADS, 1);
  if (block->host == block->device)
    return true;
  SINO_LOCKED(&self->lock);
  if (!self->downloads)
    self->downloads = sino_queue_create(device_of(self), error);
  return self->downloads &&
         sino_queue_download(self->downloads, block->host, block->device, bytes, error);
}

static gpointer map_memory(GstMemory *memory, gsize size, GstMapFlags flags) {
  (void)size;
  SinoAllocator *self = SINO_ALLOCATOR(memory->allocator);
  Block *block = ((Memory *)memory)->block;
  SINO_LOCKED(&block->lock);
  SinoError error;
  sino_event_wait(block->written, NULL);
  if (!provide(self, block, true, &error) || (block->device_current && !block->host_current &&
                                              !download(self, block, memory->maxsize, &error))) {
    sino_job_fail(self->job, &error);
    return NULL;
  }
  block->host_current = true;
  block->device_current = block->device_current && !(flags & GST_MAP_WRITE);
  return block->host;
}

static void unmap_memory(GstMemory *memory) {
  (void)memory;
}

/* A part of a block is a copy in system memory. A whole block is shared by reference, uncopied. */
static GstMemory *share_memory(GstMemory *memory, gssize offset, gssize size) {
  return gst_memory_copy(memory, offset, size);
}

void sino_allocator_trim(GstAllocator *allocator) {
  SinoAllocator *self = SINO_ALLOCATOR(allocator);
  SINO_LOCKED(&self->lock);
  g_queue_foreach(&self->idle, free_block, self);
  g_queue_clear(&self->idle);
}

static void finalize(GObject *object) {
  SinoAllocator *self = SINO_ALLOCATOR(object);
  sino_allocator_trim(GST_ALLOCATOR(self));
  sino_queue_destroy(self->downloads);
  g_mutex_clear(&self->lock);
  sino_job_unref(self->job);
  G_OBJECT_CLASS(sino_allocator_parent_class)->finalize(object);
}

static void sino_allocator_class_init(SinoAllocatorClass *klass) {
  G_OBJECT_CLASS(klass)->finalize = finalize;
  GST_ALLOCATOR_CLASS(klass)->free = free_memory;
}

static void sino_allocator_init(SinoAllocator *self) {
  GstAllocator *allocator = GST_ALLOCATOR(self);
  allocator->mem_type = MEMORY_TYPE;
  allocator->mem_map = map_memory;
  allocator->mem_unmap = unmap_memory;
  allocator->mem_share = share_memory;
  GST_OBJECT_FLAG_SET(self, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC);
  g_mutex_init(&self->lock);
}

GstAllocator *sino_allocator_new(SinoJob *job) {
  SinoAllocator *self = gst_object_ref_sink(g_object_new(sino_allocator_get_type(), NULL));
  self->job = sino_job_ref(job);
  return GST_ALLOCATOR(self);
}
