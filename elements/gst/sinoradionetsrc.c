/* Gives raw spectra from a native or UDP stream, an observation at a time. Lost ones keep their
 * place, and are marked. Counts samples read, lost and shed, and messages that are malformed,
 * duplicated, reordered or late. */
#include "gst/elements.h"
#include "gst/receiver.h"
#include "net/reorder.h"
#include "net/spectra.h"

#include <math.h>

#define UNIX_EPOCH_MJD 40587

enum {
  MOMENT_MS = 20,
  OVERRUN_US = 2000 * MOMENT_MS,
  PAUSE_US = 500000, /* of silence, after which a part-filled block goes on */
};

typedef struct {
  SinoSpectraProtocol protocol;
  SinoReceiver receiver;
  SinoStream stream;
  char *identity; /* of the observation's messages */
  SinoMjd epoch;  /* the time of counter 0, as described */
  SinoReorder *reorder;
  uint64_t origin, position; /* the first spectrum's counter, and how many were given since */
  uint64_t newest;           /* the counter after the last message's spectra */
  size_t short_step; /* from the counter before to the last, if that left them overlapping */
  size_t last_count; /* of spectra in the last message */
  gint64 idle_us;    /* how long the intake was found empty, in all: the clock that gaps wait by */
  bool has_warned;   /* of a wild counter in this observation */
  bool is_unread;    /* if so when the next observation is awaited, this one was refused */
  bool is_tstart_stale; /* the option's, because the counter began again */
} State;

/* Datagrams are known from the options, so their plan can be refused before any come. */
static bool check_plan(SinoLink *link, SinoError *error) {
  State *state = link->state;
  const SinoOptionValue *at = sino_job_settings(link->job)->at;
  if (!at[SINO_SET_WINDOW_S].given)
    return SINO_REFUSE(error, "%s is a live stream. Give --window, such as 10m.",
                       at[SINO_SET_INPUT].text);
  if (!state->protocol.is_udp)
    return true;
  g_autoptr(GPtrArray) repeated = g_ptr_array_new_with_free_func(g_free);
  SinoObservation *trial = sino_spectra_describe(&state->protocol, NULL, &state->stream, error)
                               ? sino_job_plan(link->job, &state->stream, repeated, error)
                               : NULL;
  if (trial)
    sino_observation_unref(trial);
  return trial != NULL;
}

static bool listen_for_spectra(SinoLink *link, GCancellable *cancel, SinoError *error) {
  State *state = link->state;
  return sino_spectra_protocol(sino_job_settings(link->job), &state->protocol, error) &&
         check_plan(link, error) &&
         sino_receiver_open(&state->receiver, link, cancel, sino_spectra_weigh, &state->protocol,
                            error);
}

/* Takes the newest spectrum to have been sampled as it arrived. */
static SinoMjd start_by_clock(const State *state) {
  const SinoRadioStream *radio = &state->stream.radio;
  gint64 unix_us = g_get_real_time() - (g_get_monotonic_time() - state->receiver.arrived_us);
  double before_s = (double)(state->newest - state->origin) * radio->band.tsamp_s;
  return radio->barycentric
             ? (SinoMjd){0, NAN}
             : sino_mjd_plus((SinoMjd){UNIX_EPOCH_MJD}, 1e-6 * (double)unix_us - before_s);
}

static const SinoStream *begin(SinoLink *link, bool went_back, GPtrArray *warnings) {
  State *state = link->state;
  SinoRadioStream *radio = &state->stream.radio;
  if (went_back && !state->is_tstart_stale &&
      sino_job_settings(link->job)->at[SINO_SET_TSTART].given) {
    sino_warn(warnings, "%s: the counter began again, so --tstart no longer holds.",
              state->stream.name);
    state->is_tstart_stale = true;
  }
  radio->start = isnan(state->epoch.fraction) || state->is_tstart_stale
                     ? start_by_clock(state)
                     : sino_mjd_plus(state->epoch, (double)state->origin * radio->band.tsamp_s);
  if (*state->receiver.orders.name)
    g_strlcpy(radio->target, state->receiver.orders.name, sizeof radio->target);
  state->position = 0;
  state->has_warned = false;
  return &state->stream;
}

static void add(State *state, const SinoSpectraMessage *message) {
  sino_reorder_add(state->reorder, message->first, message->spectra, state->idle_us);
  uint64_t step = message->first - (state->newest - state->last_count);
  state->short_step = step < state->last_count ? step : 0;
  state->last_count = message->count;
  state->newest = message->first + message->count;
}

static const SinoStream *begin_with(SinoLink *link, const SinoSpectraMessage *message,
                                    GPtrArray *warnings) {
  State *state = link->state;
  const SinoOptionValue *at = sino_job_settings(link->job)->at;
  const SinoRadioStream *radio = &state->stream.radio;
  SinoReorderLimits limits = {sino_spectrum_bits(&radio->samples) / 8,
                              (size_t)at[SINO_SET_REORDER].value, (size_t)at[SINO_SET_BUFFER].value,
                              (uint64_t)(at[SINO_SET_WINDOW_S].value / radio->band.tsamp_s)};
  bool went_back = state->position && message->first <= state->origin;
  state->epoch = radio->start;
  state->origin = message->first;
  state->reorder = sino_reorder_new(&limits, message->first);
  add(state, message);
  return begin(link, went_back, warnings);
}

/* NULL with no error if this message does not begin an observation. */
static const SinoStream *consider(SinoLink *link, const GPtrArray *parts, GPtrArray *warnings,
                                  SinoError *error) {
  State *state = link->state;
  g_auto(SinoSpectraMessage) message = {0};
  SinoError why;
  if (!sino_spectra_read(&state->protocol, parts, &message, &why)) {
    sino_receiver_complain(&state->receiver, &why);
    return NULL;
  }
  if (!message.count)
    state->is_unread = false;
  if (!message.count || (state->is_unread && g_strcmp0(message.identity, state->identity) == 0))
    return NULL;
  bool is_described = sino_spectra_describe(&state->protocol, &message, &state->stream, error);
  if (is_described && !sino_spectra_check_size(&message, &state->stream, &why)) {
    sino_receiver_complain(&state->receiver, &why);
    return NULL;
  }
  g_free(state->identity);
  state->identity = g_steal_pointer(&message.identity);
  state->is_unread = true;
  return is_described ? begin_with(link, &message, warnings) : NULL;
}

static const SinoStream *await(SinoLink *link, GPtrArray *warnings, SinoError *error) {
  State *state = link->state;
  bool went_back = false;
  if (state->reorder && sino_reorder_restart(state->reorder, &state->origin, &went_back)) {
    sino_warn(warnings,
              "%s: the counter jumped to %" G_GUINT64_FORMAT ", so a new observation begins.",
              state->stream.name, state->origin);
    state->is_unread = true;
    return begin(link, went_back, warnings);
  }
  g_clear_pointer(&state->reorder, sino_reorder_free);
  const SinoStream *stream = NULL;
  while (!stream && error->status == SINO_OK) {
    g_autoptr(GPtrArray) parts = sino_receiver_await(&state->receiver);
    if (!parts)
      break;
    stream = consider(link, parts, warnings, error);
  }
  return stream;
}

static bool take_end(State *state, const SinoSpectraMessage *message, SinoError *why) {
  if (state->protocol.is_udp)
    return sino_reorder_end_at(state->reorder, message->first) ||
           SINO_REFUSE(why,
                       "it has no spectra, and its counter is not where the stream could end.");
  sino_reorder_end(state->reorder);
  return true;
}

/* Only a message that is sound in itself may end the observation. */
static bool take_message(State *state, GPtrArray *parts, SinoError *why) {
  g_auto(SinoSpectraMessage) message = {0};
  if (!sino_spectra_read(&state->protocol, parts, &message, why))
    return false;
  if (!message.count)
    return take_end(state, &message, why);
  if (g_strcmp0(message.identity, state->identity) == 0) {
    bool is_whole = sino_spectra_check_size(&message, &state->stream, why);
    if (is_whole)
      add(state, &message);
    return is_whole;
  }
  SinoStream next;
  if (!sino_spectra_describe(&state->protocol, &message, &next, why) ||
      !sino_spectra_check_size(&message, &next, why))
    return false;
  sino_receiver_return(&state->receiver, g_ptr_array_ref(parts));
  sino_reorder_end(state->reorder);
  return true;
}

/* A wait that overran shows only that this process was not running. */
static void add_idle_time(State *state, gint64 from_us, gint64 until_us) {
  if (until_us > from_us && until_us - from_us <= OVERRUN_US)
    state->idle_us += until_us - from_us;
}

/* Waits a moment for a message, and tells whether the stream has paused. */
static bool receive(SinoLink *link) {
  State *state = link->state;
  g_autoptr(GPtrArray) parts = NULL;
  SinoError why;
  gint64 asked_us = g_get_monotonic_time();
  if (sino_receiver_take(&state->receiver, MOMENT_MS, &parts) == SINO_IS_OVER)
    sino_reorder_end(state->reorder);
  gint64 now_us = parts ? state->receiver.arrived_us : g_get_monotonic_time();
  add_idle_time(state, asked_us, now_us);
  if (parts && !take_message(state, parts, &why))
    sino_receiver_complain(&state->receiver, &why);
  double wait_s = sino_job_settings(link->job)->at[SINO_SET_REORDER_WAIT].value;
  sino_reorder_expire(state->reorder, state->idle_us - (gint64)(1e6 * wait_s));
  return now_us - state->receiver.arrived_us > PAUSE_US;
}

static void warn_of_counter(SinoLink *link) {
  State *state = link->state;
  if (state->short_step)
    sino_link_warnf(
        link,
        "%s: messages of %zu spectra count as malformed, since the counter rises by only %zu. It "
        "probably counts packets. Send the number of each message's first spectrum.",
        state->stream.name, state->last_count, state->short_step);
  else
    sino_link_warnf(link,
                    "%s: a message has a wild counter, and counts as malformed. If many do, check "
                    "that the counter is the number of each message's first spectrum.",
                    state->stream.name);
  state->has_warned = true;
}

static void report_counts(SinoLink *link) {
  State *state = link->state;
  SinoReorderCounts counts = sino_reorder_take_counts(state->reorder);
  if (counts.malformed && !state->has_warned)
    warn_of_counter(link);
  sino_job_add(link->job, SINO_COUNTED_LOST, (int64_t)counts.lost);
  sino_job_add(link->job, SINO_COUNTED_DUPLICATED, (int64_t)counts.duplicated);
  sino_job_add(link->job, SINO_COUNTED_REORDERED, (int64_t)counts.reordered);
  sino_job_add(link->job, SINO_COUNTED_LATE, (int64_t)counts.late);
  sino_job_add(link->job, SINO_COUNTED_MALFORMED, (int64_t)counts.malformed);
}

static bool read_block(SinoLink *link, void *block, size_t *bytes, SinoTag *tag,
                       GPtrArray *warnings, SinoError *error) {
  (void)warnings, (void)error;
  State *state = link->state;
  const SinoRadioStream *radio = &state->stream.radio;
  size_t each = sino_spectrum_bits(&radio->samples) / 8, count = 0,
         wanted = sino_plan_live_block(&link->observation->plan, &radio->band, state->position);
  uint8_t *spectra = block, *lost = spectra + wanted * each;
  state->is_unread = false;
  for (bool has_paused = false;; has_paused = receive(link)) {
    count +=
        sino_reorder_read(state->reorder, spectra + count * each, lost + count, wanted - count);
    report_counts(link);
    if (count == wanted || sino_reorder_has_ended(state->reorder) ||
        (has_paused && count >= SINO_CLEAN_STRETCH))
      break;
  }
  tag->first = state->position;
  tag->count = count;
  tag->marks_losses = memchr(lost, 1, count) != NULL;
  if (tag->marks_losses)
    memmove(spectra + count * each, lost, count);
  state->position += count;
  *bytes = count * (each + tag->marks_losses);
  return true;
}

static void close_input(SinoLink *link) {
  State *state = link->state;
  sino_receiver_close(&state->receiver);
  g_clear_pointer(&state->reorder, sino_reorder_free);
  g_free(state->identity);
}

const SinoSourceType sino_radionetsrc_type = {
    .info = {"sinoradionetsrc", "Live radio source", "Source/Network",
             "Receives spectra as native ZeroMQ messages or as UDP datagrams", NULL,
             SINO_CAPS_SPECTRA, SINO_OF_RADIO_NET, sizeof(State)},
    .listen = listen_for_spectra,
    .await = await,
    .read = read_block,
    .close = close_input};
