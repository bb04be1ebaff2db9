/* Gives the darks, flats and views of a network stream, an observation at a time. Counts views
 * read, lost and shed, and messages that are malformed, repeated or out of order. */
#include "gst/elements.h"
#include "gst/live_scan.h"
#include "gst/receiver.h"
#include "net/native_frames.h"

enum { MOMENT_MS = 50 };

typedef enum { NATIVE, EIGER, ADZMQ, PROTOCOLS } Protocol;

static const char *const SCHEMES[] = {[NATIVE] = "sino", [EIGER] = "eiger", [ADZMQ] = "adzmq"};

typedef struct {
  SinoLiveScan live;
  SinoReceiver receiver;
  Protocol protocol;
  const char *angle_attribute;
  GPtrArray *parts; /* of the last news */
} State;

static bool read_news(const State *state, const GPtrArray *parts, bool needs_angle, SinoNews *news,
                      SinoError *error) {
  if (state->protocol == ADZMQ)
    return sino_adzmq_read(parts, needs_angle ? state->angle_attribute : NULL, news, error);
  return (state->protocol == EIGER ? sino_eiger_read : sino_native_read_frame)(parts, news, error);
}

/* Darks and flats are few, and every later view needs them. */
static uint64_t weigh(const GPtrArray *parts, void *state) {
  g_auto(SinoNews) news = sino_news_none();
  return read_news(state, parts, true, &news, &(SinoError){0}) && news.kind == SINO_NEWS_FRAME &&
         news.frame_kind == SINO_FRAME_VIEW;
}

static void complain(SinoLink *link, const SinoError *why) {
  sino_receiver_complain(&((State *)link->state)->receiver, why);
}

static SinoFeedResult hear(SinoLink *link, bool is_between, bool wait, SinoNews *news) {
  State *state = link->state;
  SinoError why;
  for (;; sino_news_clear(news)) {
    g_clear_pointer(&state->parts, g_ptr_array_unref);
    if (is_between)
      state->parts = sino_receiver_await(&state->receiver);
    else if (sino_receiver_take(&state->receiver, wait ? MOMENT_MS : 0, &state->parts) ==
             SINO_NOT_YET)
      return SINO_FEED_NOT_YET;
    if (!state->parts)
      return SINO_FEED_END;
    if (read_news(state, state->parts, sino_orders_peek_mark(link->job) == SINO_FRAME_VIEW, news,
                  &why))
      return SINO_FEED_FRAME;
    complain(link, &why);
  }
}

static bool describe(SinoLink *link, SinoOptions *settings, SinoError *error) {
  g_auto(SinoNativeMessage) message = {0};
  return sino_native_read(((State *)link->state)->parts, &message, error) &&
         sino_native_describe(&message, SINO_OF_CT_NET, settings, error);
}

static bool start_listening(SinoLink *link, GCancellable *cancel, SinoError *error) {
  State *state = link->state;
  const SinoOptionValue *at = sino_job_settings(link->job)->at;
  const char *input = at[SINO_SET_INPUT].text;
  g_autofree char *scheme =
      sino_input_is_network(sino_job_settings(link->job)) ? g_uri_parse_scheme(input) : NULL;
  while (state->protocol < PROTOCOLS && g_strcmp0(scheme, SCHEMES[state->protocol]) != 0)
    state->protocol++;
  if (state->protocol == PROTOCOLS)
    return SINO_REFUSE(error,
                       "%.200s: a CT stream is sino://, eiger:// or adzmq://, and then HOST:PORT.",
                       input ? input : "no input");
  state->angle_attribute = at[SINO_SET_ANGLE_ATTRIBUTE].text;
  if (state->angle_attribute && state->protocol != ADZMQ)
    return SINO_REFUSE(error, "--angle-attribute is for adzmq:// streams.");
  bool is_native = state->protocol == NATIVE;
  SinoDetectorType type = {input,
                           SCHEMES[state->protocol],
                           state->protocol != ADZMQ,
                           is_native,
                           hear,
                           is_native ? describe : NULL,
                           complain,
                           state->protocol == EIGER};
  bool ok = sino_live_scan_listen(link, type, error) &&
            sino_receiver_open(&state->receiver, link, cancel, weigh, state, error);
  state->receiver.hears_when_stopped = true;
  return ok;
}

static void close_input(SinoLink *link) {
  State *state = link->state;
  sino_receiver_close(&state->receiver);
  g_clear_pointer(&state->parts, g_ptr_array_unref);
  sino_live_scan_close(link);
}

const SinoSourceType sino_ctnetsrc_type = {
    .info = {"sinoctnetsrc", "CT network source", "Source/Network",
             "Receives scans by the native protocol, from an Eiger, or from areaDetector", NULL,
             SINO_CAPS_FRAMES, SINO_OF_CT_NET, sizeof(State)},
    .counts_itself = true,
    .listen = start_listening,
    .await = sino_live_scan_await,
    .read = sino_scan_source_read,
    .close = close_input};
