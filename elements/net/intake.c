#include "job/locked.h"
#include "net/inflow.h"

/* What a message costs beyond its bytes, so that empty ones cannot pile up. */
enum { OVERHEAD_BYTES = 256 };

typedef struct {
  GPtrArray *parts;
  size_t bytes;
  uint64_t weight;
  gint64 arrived_us;
} Message;

struct SinoIntake {
  SinoIntakeSettings settings; /* without its texts */
  SinoInflow *inflow;
  GThread *thread;
  GCancellable *stopping;
  GMutex lock; /* guards the rest */
  GCond changed;
  GQueue messages;
  size_t bytes;
  uint64_t shed;
};

static void free_message(gpointer data) {
  g_ptr_array_unref(((Message *)data)->parts);
  g_free(data);
}

static void shed_oldest(SinoIntake *intake) {
  GList *link = intake->messages.head;
  while (link && !((Message *)link->data)->weight)
    link = link->next;
  link = link ? link : intake->messages.head;
  Message *message = link->data;
  intake->shed += message->weight;
  intake->bytes -= message->bytes;
  g_queue_delete_link(&intake->messages, link);
  free_message(message);
}

static void keep(SinoIntake *intake, GPtrArray *parts) {
  const SinoIntakeSettings *settings = &intake->settings;
  Message *message = g_new(Message, 1);
  *message = (Message){parts, 0, settings->weigh(parts, settings->user), g_get_monotonic_time()};
  for (guint i = 0; i < parts->len; i++)
    message->bytes += OVERHEAD_BYTES + g_bytes_get_size(parts->pdata[i]);
  SINO_LOCKED(&intake->lock);
  while (intake->messages.head && intake->bytes + message->bytes > settings->room_bytes &&
         !g_cancellable_is_cancelled(intake->stopping))
    if (settings->waits)
      g_cond_wait(&intake->changed, &intake->lock);
    else
      shed_oldest(intake);
  intake->bytes += message->bytes;
  g_queue_push_tail(&intake->messages, message);
  g_cond_broadcast(&intake->changed);
}

static gpointer receive(gpointer data) {
  SinoIntake *intake = data;
  while (!g_cancellable_is_cancelled(intake->stopping)) {
    GPtrArray *parts = sino_inflow_receive(intake->inflow, intake->stopping);
    if (parts)
      keep(intake, parts);
  }
  return NULL;
}

SinoIntake *sino_intake_open(const SinoIntakeSettings *settings, SinoError *error) {
  SinoInflow *inflow = sino_inflow_open(settings, error);
  if (!inflow)
    return NULL;
  SinoIntake *intake = g_new(SinoIntake, 1);
  *intake = (SinoIntake){.settings = *settings, .inflow = inflow, .stopping = g_cancellable_new()};
  g_mutex_init(&intake->lock);
  g_cond_init(&intake->changed);
  intake->thread = g_thread_new("sino-intake", receive, intake);
  return intake;
}

void sino_intake_stop(SinoIntake *intake) {
  g_mutex_lock(&intake->lock);
  g_cancellable_cancel(intake->stopping);
  g_cond_broadcast(&intake->changed);
  g_mutex_unlock(&intake->lock);
  if (intake->thread)
    g_thread_join(g_steal_pointer(&intake->thread));
}

void sino_intake_close(SinoIntake *intake) {
  sino_intake_stop(intake);
  sino_inflow_close(intake->inflow);
  g_queue_clear_full(&intake->messages, free_message);
  g_object_unref(intake->stopping);
  g_mutex_clear(&intake->lock);
  g_cond_clear(&intake->changed);
  g_free(intake);
}

SinoArrival sino_intake_take(SinoIntake *intake, int timeout_ms) {
  gint64 end_us = g_get_monotonic_time() + timeout_ms * G_TIME_SPAN_MILLISECOND;
  SINO_LOCKED(&intake->lock);
  while (!intake->messages.length && intake->thread && timeout_ms &&
         g_cond_wait_until(&intake->changed, &intake->lock, end_us))
    ;
  SinoArrival arrival = {.shed = intake->shed,
                         .is_held_up = sino_inflow_is_held_up(intake->inflow)};
  intake->shed = 0;
  g_autofree Message *message = g_queue_pop_head(&intake->messages);
  if (!message)
    return arrival;
  intake->bytes -= message->bytes;
  g_cond_broadcast(&intake->changed);
  arrival.parts = message->parts;
  arrival.arrived_us = message->arrived_us;
  return arrival;
}
