/* The journal is the truth, and is pulled one request at a time. Whatever is heard on PUB is stored
 * too, since its journal may never answer. */
#include "net/archive_follower.h"
#include "net/archive_feed.h"
#include "net/replay.h"

enum {
  POLL_MS = 20,
  IDLE_POLL_MS = 100,
  STATUS_WAIT_US = 2500000, /* before the replay address is guessed */
  /* A request is lost if its publisher dies, but a thin link is only slow. */
  LEAST_PATIENCE_US = 2000000,
  MOST_PATIENCE_US = 120000000,
};

enum { TOPIC_FRAME, JSON_FRAME, PICTURE_FRAME, PAR_FRAME, FRAMES };

struct SinoFollower {
  SinoFollowing how;
  SinoFeed feed;

  /* The rest is for a publisher. */
  SinoSocket *subscriber;
  GArray *heard[SINO_JOURNALLED_TOPICS]; /* and not yet stored */
  gint64 started_us, heard_us, answered_us;
  bool has_status, is_silent, is_unanswered;
  char *replay_address;
  SinoReplayClient *replay;
  SinoError replay_failure; /* the last */
  SinoCursor request;
  gint64 asked_us, patience_us; /* the first is 0 unless a request is out */
};

bool sino_origin_is_address(const char *origin) {
  return strstr(origin, "://") != NULL;
}

static void adopt(SinoFollower *follower, const char *source) {
  follower->asked_us = 0;
  sino_feed_adopt(&follower->feed, source);
}

static void pull_from(SinoFollower *follower, const char *address) {
  if (follower->replay && g_str_equal(address, follower->replay_address))
    return;
  g_clear_pointer(&follower->replay, sino_replay_client_free);
  g_free(follower->replay_address);
  follower->replay_address = g_strdup(address);
  follower->replay =
      sino_replay_client_new(address, follower->how.keys, sino_archive_name(follower->feed.archive),
                             &follower->replay_failure);
  follower->asked_us = 0;
}

/* Only a port is taken from a message, or a path if the publisher was itself given by one. */
static char *replay_named(const char *origin, const char *named) {
  bool is_ipc = g_str_has_prefix(origin, "ipc://");
  guint64 port = 0;
  if (is_ipc && g_str_has_prefix(named, "ipc://"))
    return g_strdup(named);
  if (!g_str_has_prefix(named, "tcp://") ||
      !g_ascii_string_to_unsigned(strrchr(named, ':') + 1, 10, 1, 65535, &port, NULL))
    return sino_replay_beside(origin);
  const char *host = is_ipc ? "tcp://127.0.0.1:" : origin;
  return g_strdup_printf("%.*s:%d", (int)(strrchr(host, ':') - host), host, (int)port);
}

static void store_heard(SinoFollower *follower, SinoTopic topic, uint64_t through) {
  GArray *records = follower->heard[topic];
  through = MAX(through, follower->feed.topics[topic].position);
  for (guint i = 0; i < records->len; i++)
    through += g_array_index(records, SinoRecord, i).seq == through + 1;
  sino_feed_store(&follower->feed, topic, records, through);
  g_array_set_size(records, 0);
  follower->feed.topics[topic].due_us = 0;
}

static void store_all_heard(SinoFollower *follower) {
  for (SinoTopic topic = 0; topic < SINO_JOURNALLED_TOPICS; topic++)
    if (follower->heard[topic]->len)
      store_heard(follower, topic, 0);
}

static uint64_t last_seq_in(JsonObject *status, SinoTopic topic) {
  JsonNode *node = json_object_get_member(status, "last_seq");
  double seq = node && JSON_NODE_HOLDS_OBJECT(node)
                   ? sino_json_get_number(json_node_get_object(node), sino_topic_name(topic))
                   : 0;
  return seq >= 1 && seq <= 0x1p53 ? (uint64_t)seq : 0;
}

/* With no journal to ask, what was sent before this status and not heard is lost. */
static void hear_status(SinoFollower *follower, JsonObject *status) {
  JsonNode *named = json_object_get_member(status, "replay");
  bool has_journal = follower->how.replay || !named || !JSON_NODE_HOLDS_NULL(named);
  for (SinoTopic topic = 0; topic < SINO_JOURNALLED_TOPICS; topic++) {
    SinoFeedTopic *state = &follower->feed.topics[topic];
    uint64_t last = last_seq_in(status, topic);
    state->newest = MAX(state->newest, last);
    if (last > state->position)
      store_heard(follower, topic, has_journal ? 0 : last);
    if (!has_journal)
      state->has_goal = state->is_confirmed = true;
  }
  follower->has_status = true;
  if (!has_journal) {
    g_clear_pointer(&follower->replay, sino_replay_client_free);
    follower->answered_us = follower->heard_us;
  } else if (!follower->how.replay) {
    g_autofree char *address =
        replay_named(follower->feed.origin, sino_json_get_text(status, "replay"));
    pull_from(follower, address);
  }
}

static GBytes *frame_at(const GPtrArray *frames, guint index) {
  return index < frames->len && g_bytes_get_size(frames->pdata[index]) ? frames->pdata[index]
                                                                       : NULL;
}

static void hear(SinoFollower *follower, const GPtrArray *frames) {
  g_autofree char *name = sino_frame_text(frames->pdata[TOPIC_FRAME]);
  SinoTopic topic = 0;
  while (topic < SINO_TOPIC_COUNT && !g_str_equal(name, sino_topic_name(topic)))
    topic++;
  if (topic == SINO_TOPIC_COUNT) /* it only starts like one of ours */
    return;
  GBytes *json = frame_at(frames, JSON_FRAME);
  g_autoptr(JsonObject) message = json ? sino_frame_parse(json) : NULL;
  uint64_t seq = 0;
  const char *source = sino_message_source(message, &seq);
  if (!source) {
    sino_feed_count_malformed(&follower->feed, 1);
    return;
  }
  if (!g_str_equal(source, follower->feed.source)) {
    store_all_heard(follower);
    adopt(follower, source);
  }
  follower->heard_us = g_get_monotonic_time();
  if (topic == SINO_TOPIC_STATUS) {
    hear_status(follower, message);
  } else if (topic < SINO_JOURNALLED_TOPICS) {
    g_autofree char *text = sino_frame_text(json);
    GArray *records = follower->heard[topic];
    sino_records_add(records, text, frame_at(frames, PICTURE_FRAME), frame_at(frames, PAR_FRAME));
    g_array_index(records, SinoRecord, records->len - 1).seq = seq;
    follower->feed.topics[topic].newest = MAX(follower->feed.topics[topic].newest, seq);
  }
}

static void listen_for(SinoFollower *follower, int timeout_ms) {
  for (size_t count = 0, bytes = 0; count < SINO_BATCH_RECORDS && bytes < SINO_BATCH_BYTES;
       count++) {
    g_autoptr(GPtrArray) frames =
        sino_socket_receive(follower->subscriber, count ? 0 : timeout_ms, FRAMES);
    if (!frames)
      break;
    for (guint i = 0; i < frames->len; i++)
      bytes += g_bytes_get_size(frames->pdata[i]);
    hear(follower, frames);
  }
  store_all_heard(follower);
}

/* The topics take turns. */
static void ask(SinoFollower *follower, gint64 now_us) {
  for (guint turn = 1; turn <= SINO_JOURNALLED_TOPICS && !follower->asked_us; turn++) {
    SinoTopic topic = (follower->request.topic + turn) % SINO_JOURNALLED_TOPICS;
    if (now_us < follower->feed.topics[topic].due_us)
      continue;
    follower->request = sino_feed_cursor(&follower->feed, topic);
    if (sino_replay_ask(follower->replay, &follower->request, &follower->replay_failure))
      follower->asked_us = now_us;
  }
}

static bool has_lasted(const SinoFollower *follower, gint64 since_us) {
  return 1e-6 * (double)(g_get_monotonic_time() - since_us) > follower->how.silence_s;
}

/* While PUB is heard it alone says which source is there, since its messages are in order. */
static bool take_answer(SinoFollower *follower, const SinoBatch *batch) {
  if (g_str_equal(batch->source, follower->feed.source))
    sino_feed_take(&follower->feed, &follower->request, batch);
  else if (!*follower->feed.source || has_lasted(follower, follower->heard_us))
    adopt(follower, batch->source);
  else
    return SINO_FAIL(&follower->replay_failure, "%s serves another journal.",
                     follower->replay_address);
  follower->answered_us = g_get_monotonic_time();
  return true;
}

static void await_answer(SinoFollower *follower) {
  g_autoptr(SinoBatch) batch =
      sino_replay_answer(follower->replay, &follower->request, POLL_MS, &follower->replay_failure);
  bool has_come = !sino_replay_is_waiting(follower->replay);
  gint64 now_us = g_get_monotonic_time(), waited_us = now_us - follower->asked_us;
  if (!has_come && waited_us < follower->patience_us)
    return;
  follower->patience_us =
      CLAMP(has_come ? MAX(4 * waited_us, follower->patience_us / 2) : 2 * waited_us,
            LEAST_PATIENCE_US, MOST_PATIENCE_US);
  follower->asked_us = 0;
  if (has_come && !(batch && take_answer(follower, batch)))
    follower->feed.topics[follower->request.topic].due_us = now_us + SINO_FEED_ROUND_US;
}

static void watch(SinoFollower *follower) {
  const SinoFollowing *how = &follower->how;
  bool is_silent = has_lasted(follower, MAX(follower->heard_us, follower->answered_us));
  if (is_silent && !follower->is_silent)
    how->note("warning: %s has been silent for %g s.%s", follower->feed.origin, how->silence_s,
              *follower->feed.source ? "" : " Check that it is running, and any keys.");
  if (!is_silent && follower->is_silent) {
    how->note("%s is back.", follower->feed.origin);
    follower->answered_us = g_get_monotonic_time();
    follower->patience_us = LEAST_PATIENCE_US;
  }
  follower->is_silent = is_silent;

  /* It is timed by what is heard, so that a publisher which dies is only called silent. */
  bool is_unanswered = 1e-6 * (double)(follower->heard_us - follower->answered_us) >
                       how->silence_s + 1e-6 * STATUS_WAIT_US;
  if (is_unanswered && !follower->is_unanswered)
    how->note("warning: %s is heard, but its journal cannot be pulled: %s Check --replay.",
              follower->feed.origin, follower->replay_failure.message);
  if (!is_unanswered && follower->is_unanswered && !is_silent)
    how->note("%s: its journal can be pulled again.", follower->feed.origin);
  follower->is_unanswered = is_unanswered;
}

/* A publisher that lingers may leave as soon as it has been told, and before it answers. */
static bool is_finished(SinoFollower *follower) {
  bool is_confirmed = true, is_held = true;
  for (const SinoFeedTopic *state = follower->feed.topics;
       state < follower->feed.topics + SINO_JOURNALLED_TOPICS; state++) {
    is_confirmed &= state->is_confirmed;
    is_held &= state->has_goal && state->position >= state->goal;
  }
  bool is_stuck = follower->is_silent || follower->is_unanswered;
  if (is_stuck && !is_held)
    sino_error_set(&follower->feed.failure, SINO_ERROR_SYSTEM,
                   "%s did not answer, so the archive has not caught up with it.",
                   follower->feed.origin);
  return is_confirmed || is_stuck;
}

static void follow_publisher(SinoFollower *follower) {
  follower->started_us = follower->heard_us = follower->answered_us = g_get_monotonic_time();
  if (follower->how.replay)
    pull_from(follower, follower->how.replay);
  while (sino_feed_is_running(&follower->feed) && !(follower->how.once && is_finished(follower))) {
    gint64 now_us = g_get_monotonic_time();
    if (!follower->replay && !follower->has_status &&
        now_us - follower->started_us > STATUS_WAIT_US) {
      g_autofree char *address = sino_replay_beside(follower->feed.origin);
      pull_from(follower, address);
    }
    if (follower->replay)
      ask(follower, now_us);
    bool is_waiting = follower->replay && follower->asked_us;
    if (is_waiting)
      await_answer(follower);
    listen_for(follower, is_waiting ? 0 : IDLE_POLL_MS);
    watch(follower);
  }
}

bool sino_follower_run(SinoFollower *follower, SinoArchive *archive, SinoError *error) {
  follower->feed.archive = archive;
  if (follower->feed.is_live)
    follow_publisher(follower);
  else
    sino_feed_read_file(&follower->feed);
  if (follower->feed.failure.status != SINO_OK) {
    *error = follower->feed.failure;
    return false;
  }
  for (SinoTopic topic = 0; topic < SINO_JOURNALLED_TOPICS; topic++) {
    const SinoFeedTopic *state = &follower->feed.topics[topic];
    if (state->position < state->newest)
      follower->how.note("%s: %ss after %" G_GUINT64_FORMAT " are still to be pulled.",
                         follower->feed.origin, sino_topic_name(topic), state->position);
  }
  return true;
}

static bool subscribe(SinoFollower *follower, const char *origin, SinoError *error) {
  follower->patience_us = LEAST_PATIENCE_US;
  follower->subscriber =
      sino_subscriber_new(origin, sino_topic_name(SINO_TOPIC_STATUS), follower->how.keys, error);
  for (SinoTopic topic = 0; follower->subscriber && topic < SINO_JOURNALLED_TOPICS; topic++) {
    sino_socket_subscribe(follower->subscriber, sino_topic_name(topic));
    follower->heard[topic] = sino_records_new();
  }
  return follower->subscriber != NULL;
}

SinoFollower *sino_follower_new(const char *origin, const SinoFollowing *how, SinoError *error) {
  g_autoptr(SinoFollower) follower = g_new0(SinoFollower, 1);
  bool is_live = sino_origin_is_address(origin);
  follower->how = *how;
  follower->feed =
      (SinoFeed){.origin = is_live ? g_strdup(origin) : sino_feed_find_journal(origin, error),
                 .is_live = is_live,
                 .cancel = how->cancel,
                 .note = how->note};
  return follower->feed.origin && (!is_live || subscribe(follower, origin, error))
             ? g_steal_pointer(&follower)
             : NULL;
}

void sino_follower_free(SinoFollower *follower) {
  g_clear_pointer(&follower->subscriber, sino_socket_free);
  g_clear_pointer(&follower->replay, sino_replay_client_free);
  for (SinoTopic topic = 0; topic < SINO_JOURNALLED_TOPICS; topic++)
    g_clear_pointer(&follower->heard[topic], g_array_unref);
  g_free(follower->replay_address);
  g_free(follower->feed.origin);
  g_free(follower);
}

uint64_t sino_follower_malformed(const SinoFollower *follower) {
  return follower->feed.malformed;
}
