#include "gst/station.h"
#include "gst/elements.h"
#include "job/locked.h"
#include "job/platform.h"
#include "job/status.h"

typedef enum { IDLE, BEGUN, FINISHED } Phase;

typedef struct {
  const void *pipeline;
  SinoOutlet *outlet;
  GThread *ticker;
  GMutex turn; /* orders announcements, which wait for the disk */
  GSList *seats;
  bool has_begun;
} Station;

struct SinoSeat {
  Station *station;
  SinoLink *link;
  SinoJob *job;
  Phase phase; /* in its job's observation */
  bool has_ended;
  SinoStatusMark mark;
};

/* The lock guards the stations and their seats. */
static GMutex lock;
static GCond emptied;
static GSList *stations;

/* How many sinks of this one's station and job are in `phase`. */
static int count_in(const SinoSeat *seat, Phase phase) {
  int count = 0;
  for (const GSList *item = seat->station->seats; item; item = item->next) {
    const SinoSeat *other = item->data;
    count += other->job == seat->job && other->phase == phase;
  }
  return count;
}

static bool speaks_for_job(const SinoSeat *seat) {
  const GSList *item = seat->station->seats;
  while (((const SinoSeat *)item->data)->job != seat->job)
    item = item->next;
  return item->data == seat;
}

static gpointer status_of(SinoSeat *seat) {
  SinoJobState state = count_in(seat, BEGUN) ? SINO_STATE_OBSERVING
                       : seat->has_ended     ? SINO_STATE_FINISHED
                                             : SINO_STATE_WAITING;
  return sino_status_new(seat->job, state, &seat->mark);
}

/* Waits until `due_us`, and gives each job's status. NULL once the station is empty. */
static GPtrArray *await_statuses(Station *station, gint64 due_us) {
  SINO_LOCKED(&lock);
  while (station->seats && g_cond_wait_until(&emptied, &lock, due_us))
    ;
  if (!station->seats)
    return NULL;
  GPtrArray *statuses = g_ptr_array_new_with_free_func((GDestroyNotify)json_object_unref);
  for (const GSList *item = station->seats; item; item = item->next)
    if (speaks_for_job(item->data))
      g_ptr_array_add(statuses, status_of(item->data));
  return statuses;
}

static gpointer tick(gpointer data) {
  Station *station = data;
  gint64 due_us = g_get_monotonic_time() + G_TIME_SPAN_SECOND / 2;
  for (GPtrArray *statuses = NULL; (statuses = await_statuses(station, due_us));) {
    for (guint i = 0; i < statuses->len; i++) {
      if (sino_outlet_endpoint(station->outlet))
        sino_platform_describe(sino_json_object(statuses->pdata[i], "platform"));
      sino_outlet_describe(station->outlet, statuses->pdata[i]);
      sino_outlet_send_one(station->outlet, SINO_TOPIC_STATUS, statuses->pdata[i], NULL, NULL);
    }
    g_ptr_array_unref(statuses);
    sino_outlet_expire(station->outlet);
    due_us = MAX(due_us + G_TIME_SPAN_SECOND, g_get_monotonic_time() + G_TIME_SPAN_SECOND / 2);
  }
  return NULL;
}

static const SinoOptions *options_of(const Station *station) {
  return ((const SinoSeat *)station->seats->data)->link->options;
}

static bool both_name(const SinoOptions *a, const SinoOptions *b, SinoSetting setting) {
  return a->at[setting].given && b->at[setting].given &&
         g_str_equal(a->at[setting].text, b->at[setting].text);
}

static Station *find_station(const SinoLink *link) {
  for (GSList *item = stations; item; item = item->next) {
    Station *station = item->data;
    if (station->pipeline == sino_link_pipeline(link) &&
        (both_name(options_of(station), link->options, SINO_SET_PUBLISH) ||
         both_name(options_of(station), link->options, SINO_SET_OUT)))
      return station;
  }
  return NULL;
}

static bool check_agreement(const SinoOptions *a, const SinoOptions *b, SinoError *error) {
  for (size_t i = 0; i < a->count; i++)
    if (a->at[i].given != b->at[i].given || g_strcmp0(a->at[i].text, b->at[i].text) != 0)
      return SINO_REFUSE(error,
                         "two sinozmqsink elements share an address or a journal, but differ in "
                         "%s. Give both the same.",
                         a->specs[i].name);
  return true;
}

static Station *open_station(const SinoLink *link, SinoError *error) {
  SinoOutlet *outlet = sino_outlet_open(link->options, error);
  if (!outlet)
    return NULL;
  Station *station = g_new(Station, 1);
  *station = (Station){.pipeline = sino_link_pipeline(link), .outlet = outlet};
  g_mutex_init(&station->turn);
  station->ticker = g_thread_new("sino-status", tick, station);
  stations = g_slist_prepend(stations, station);
  return station;
}

static SinoSeat *take_seat(SinoLink *link, bool *is_first, SinoError *error) {
  SINO_LOCKED(&lock);
  Station *station = find_station(link);
  *is_first = !station;
  if (station && !check_agreement(options_of(station), link->options, error))
    return NULL;
  station = station ? station : open_station(link, error);
  if (!station)
    return NULL;
  SinoSeat *seat = g_new(SinoSeat, 1);
  *seat = (SinoSeat){.station = station, .link = link};
  station->seats = g_slist_append(station->seats, seat);
  return seat;
}

SinoSeat *sino_station_join(SinoLink *link, SinoError *error) {
  bool is_first = false;
  SinoSeat *seat = take_seat(link, &is_first, error);
  const char *endpoint = seat && is_first ? sino_outlet_endpoint(seat->station->outlet) : NULL;
  if (endpoint)
    sino_link_post(link, SINO_MESSAGE_PUBLISHING, "endpoint", endpoint);
  return seat;
}

SinoOutlet *sino_station_outlet(const SinoSeat *seat) {
  return seat->station->outlet;
}

void sino_station_set_job(SinoSeat *seat) {
  SINO_LOCKED(&lock);
  seat->job = sino_job_ref(seat->link->job);
}

static void announce(const SinoSeat *seat, const char *event) {
  g_autoptr(JsonObject) summary = sino_job_summary(seat->job);
  SinoError warning;
  sino_json_text(summary, "event", event);
  if (!sino_outlet_send_one(seat->station->outlet, SINO_TOPIC_OBSERVATION, summary, NULL, &warning))
    sino_link_warnf(seat->link, "%s", warning.message);
}

static bool is_first_to_begin(SinoSeat *seat) {
  SINO_LOCKED(&lock);
  bool is_first = !count_in(seat, BEGUN) && !count_in(seat, FINISHED);
  seat->phase = BEGUN;
  seat->station->has_begun = true;
  return is_first;
}

void sino_station_begin(SinoSeat *seat) {
  SINO_LOCKED(&seat->station->turn);
  if (is_first_to_begin(seat))
    announce(seat, "start");
}

/* A sink that leaves does not wait for one that never began. */
static bool is_last_to_finish(SinoSeat *seat, bool is_leaving) {
  SINO_LOCKED(&lock);
  if (!is_leaving)
    seat->phase = FINISHED;
  if (seat->phase != FINISHED || count_in(seat, BEGUN) || (!is_leaving && count_in(seat, IDLE)))
    return false;
  for (const GSList *item = seat->station->seats; item; item = item->next) {
    SinoSeat *other = item->data;
    if (other->job == seat->job)
      other->phase = IDLE;
  }
  return true;
}

static void finish(SinoSeat *seat, bool is_leaving) {
  SINO_LOCKED(&seat->station->turn);
  if (is_last_to_finish(seat, is_leaving))
    announce(seat, "end");
}

void sino_station_finish(SinoSeat *seat) {
  finish(seat, false);
}

bool sino_station_end(SinoSeat *seat) {
  SINO_LOCKED(&lock);
  seat->has_ended = true;
  for (const GSList *item = seat->station->seats; item; item = item->next)
    if (!((const SinoSeat *)item->data)->has_ended)
      return false;
  return seat->station->has_begun;
}

static bool is_last_to_leave(SinoSeat *seat) {
  SINO_LOCKED(&lock);
  Station *station = seat->station;
  station->seats = g_slist_remove(station->seats, seat);
  if (!station->seats)
    stations = g_slist_remove(stations, station);
  g_cond_broadcast(&emptied);
  return !station->seats;
}

void sino_station_leave(SinoSeat *seat) {
  Station *station = seat->station;
  finish(seat, true);
  if (is_last_to_leave(seat)) {
    g_thread_join(station->ticker);
    sino_outlet_close(station->outlet);
    g_mutex_clear(&station->turn);
    g_free(station);
  }
  g_clear_pointer(&seat->job, sino_job_unref);
  g_free(seat);
}
