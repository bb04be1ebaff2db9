/* The journal is the truth, and is pulled one request at a time. Whatever is heard on PUB is stored
 * too, since its journal may never answer. */
#include "net/archive_follower.h"
#include "net/replay.h"

enum {
  POLL_MS = 20,
  IDLE_POLL_MS = 100,
  ROUND_US = 1000000,       /* between pulls, when nothing is heard */
  STATUS_WAIT_US = 2500000, /* before the replay address is guessed */
  /* A request is lost if its publisher dies, but a thin link is only slow. */
  LEAST_PATIENCE_US = 2000000,
  MOST_PATIENCE_US = 120000000,
};

enum { TOPIC_FRAME, JSON_FRAME, PICTURE_FRAME, PAR_FRAME, FRAMES };

typedef struct {
  uint64_t position, newest;
  uint64_t goal; /* the journal's newest, when it first answered */
  bool has_goal;
  bool is_confirmed; /* the journal has been told that the goal is held */
  gint64 due_us;
} Track;

struct SinoFollower {
  const SinoFollowing *how;
  SinoArchive *archive;
  char *origin;
  char source[SINO_SOURCE_CHARS + 1]; /* empty until it is known */
  Track tracks[SINO_JOURNALLED_TOPICS];
  uint64_t malformed;
  bool is_rewound;
  SinoError failure;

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

static bool is_running(const SinoFollower *follower) {
  return follower->failure.status == SINO_OK && !g_cancellable_is_cancelled(follower->how->cancel);
}

/* A wait for the archive that was cancelled is no failure. */
static void stop_all(SinoFollower *follower, const SinoError *why) {
  if (is_running(follower))
    follower->failure = *why;
  g_cancellable_cancel(follower->how->cancel);
}

static void count_malformed(SinoFollower *follower, uint64_t count) {
  if (count && !follower->malformed)
    follower->how->note("warning: %s: skipped a malformed message. More will only be counted.",
                        follower->origin);
  follower->malformed += count;
}

static void store(SinoFollower *follower, SinoTopic topic, const GArray *records,
                  uint64_t through) {
  Track *track = &follower->tracks[topic];
  SinoProgress progress = {follower->origin, follower->source, topic, through, track->newest};
  uint64_t malformed = 0;
  SinoError why;
  if (sino_archive_add(follower->archive, &progress, records, &malformed, &why))
    track->position = MAX(track->position, through);
  else
    stop_all(follower, &why);
  count_malformed(follower, malformed);
}

static void adopt(SinoFollower *follower, const char *source) {
  if (follower->subscriber)
    follower->how->note("%s: following %ssource %s", follower->origin,
                        *follower->source ? "a new " : "", source);
  g_strlcpy(follower->source, source, sizeof follower->source);
  follower->is_rewound = false;
  follower->asked_us = 0;
  SinoError why;
  if (!sino_archive_replace(follower->archive, follower->origin, source, &why))
    stop_all(follower, &why);
  for (SinoTopic topic = 0; topic < SINO_JOURNALLED_TOPICS; topic++)
    follower->tracks[topic] =
        (Track){.position = sino_archive_resume(follower->archive, source, topic, INT64_MAX)};
}

static SinoCursor cursor_in(const SinoFollower *follower, SinoTopic topic) {
  return *follower->source
             ? (SinoCursor){topic, follower->source, follower->tracks[topic].position, 0}
             : (SinoCursor){topic, NULL, 0, 1};
}

static void check_rewound(SinoFollower *follower, const SinoCursor *asked, const SinoBatch *batch) {
  if (asked->after <= batch->newest || follower->is_rewound || !follower->subscriber)
    return;
  follower->is_rewound = true;
  follower->how->note("warning: %s: its journal ends at %s %" G_GUINT64_FORMAT
                      ", but the archive has come to %" G_GUINT64_FORMAT
                      ". Records that use a seq again are not kept. If it is an old copy, restart "
                      "that run with another --out.",
                      follower->origin, sino_topic_name(asked->topic), batch->newest, asked->after);
}

static void take_batch(SinoFollower *follower, const SinoCursor *asked, const SinoBatch *batch) {
  Track *track = &follower->tracks[asked->topic];
  check_rewound(follower, asked, batch);
  track->newest = MAX(track->newest, batch->newest);
  if (!track->has_goal) {
    track->has_goal = true;
    track->goal = batch->newest;
    track->position =
        sino_archive_resume(follower->archive, follower->source, asked->topic, batch->oldest);
    if (track->position < asked->after)
      return;
  }
  track->is_confirmed = asked->after >= track->goal;
  uint64_t through = MAX(asked->after, batch->oldest - 1) + batch->records->len;
  if (through > asked->after)
    store(follower, asked->topic, batch->records, through);
  else if (track->position == asked->after)
    track->due_us = g_get_monotonic_time() + ROUND_US;
}

static void read_file(SinoFollower *follower) {
  for (SinoTopic topic = 0; topic < SINO_JOURNALLED_TOPICS && is_running(follower);) {
    SinoCursor cursor = cursor_in(follower, topic);
    g_autoptr(SinoBatch) batch = sino_journal_read(follower->origin, &cursor, &follower->failure);
    if (batch && !g_str_equal(batch->source, follower->source)) {
      adopt(follower, batch->source);
      topic = 0;
    } else if (batch) {
      take_batch(follower, &cursor, batch);
      topic += follower->tracks[topic].is_confirmed || follower->tracks[topic].due_us;
    }
  }
}

static void pull_from(SinoFollower *follower, const char *address) {
  if (follower->replay && g_str_equal(address, follower->replay_address))
    return;
  g_clear_pointer(&follower->replay, sino_replay_client_free);
  g_free(follower->replay_address);
  follower->replay_address = g_strdup(address);
  follower->replay =
      sino_replay_client_new(address, follower->how->keys, sino_archive_name(follower->archive),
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
  through = MAX(through, follower->tracks[topic].position);
  for (guint i = 0; i < records->len; i++)
    through += g_array_index(records, SinoRecord, i).seq == through + 1;
  store(follower, topic, records, through);
  g_array_set_size(records, 0);
  follower->tracks[topic].due_us = 0;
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
  bool has_journal = follower->how->replay || !named || !JSON_NODE_HOLDS_NULL(named);
  for (SinoTopic topic = 0; topic < SINO_JOURNALLED_TOPICS; topic++) {
    Track *track = &follower->tracks[topic];
    uint64_t last = last_seq_in(status, topic);
    track->newest = MAX(track->newest, last);
    if (last > track->position)
      store_heard(follower, topic, has_journal ? 0 : last);
    if (!has_journal)
      track->has_goal = track->is_confirmed = true;
  }
  follower->has_status = true;
  if (!has_journal) {
    g_clear_pointer(&follower->replay, sino_replay_client_free);
    follower->answered_us = follower->heard_us;
  } else if (!follower->how->replay) {
    bool is_text = named && json_node_get_value_type(named) == G_TYPE_STRING;
    g_autofree char *address =
        replay_named(follower->origin, is_text ? json_node_get_string(named) : "");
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
    count_malformed(follower, 1);
    return;
  }
  if (!g_str_equal(source, follower->source)) {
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
    follower->tracks[topic].newest = MAX(follower->tracks[topic].newest, seq);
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
    if (now_us < follower->tracks[topic].due_us)
      continue;
    follower->request = cursor_in(follower, topic);
    if (sino_replay_ask(follower->replay, &follower->request, &follower->replay_failure))
      follower->asked_us = now_us;
  }
}

static bool has_lasted(const SinoFollower *follower, gint64 since_us) {
  return 1e-6 * (double)(g_get_monotonic_time() - since_us) > follower->how->silence_s;
}

/* While PUB is heard it alone says which source is there, since its messages are in order. */
static bool take_answer(SinoFollower *follower, const SinoBatch *batch) {
  if (g_str_equal(batch->source, follower->source))
    take_batch(follower, &follower->request, batch);
  else if (!*follower->source || has_lasted(follower, follower->heard_us))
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
    follower->tracks[follower->request.topic].due_us = now_us + ROUND_US;
}

static void watch(SinoFollower *follower) {
  const SinoFollowing *how = follower->how;
  bool is_silent = has_lasted(follower, MAX(follower->heard_us, follower->answered_us));
  if (is_silent && !follower->is_silent)
    how->note("warning: %s has been silent for %g s.%s", follower->origin, how->silence_s,
              *follower->source ? "" : " Check that it is running, and any keys.");
  if (!is_silent && follower->is_silent) {
    how->note("%s is back.", follower->origin);
    follower->answered_us = g_get_monotonic_time();
    follower->patience_us = LEAST_PATIENCE_US;
  }
  follower->is_silent = is_silent;

  /* It is timed by what is heard, so that a publisher which dies is only called silent. */
  bool is_unanswered = 1e-6 * (double)(follower->heard_us - follower->answered_us) >
                       how->silence_s + 1e-6 * STATUS_WAIT_US;
  if (is_unanswered && !follower->is_unanswered)
    how->note("warning: %s is heard, but its journal cannot be pulled: %s Check --replay.",
              follower->origin, follower->replay_failure.message);
  if (!is_unanswered && follower->is_unanswered && !is_silent)
    how->note("%s: its journal can be pulled again.", follower->origin);
  follower->is_unanswered = is_unanswered;
}

/* A publisher that lingers may leave as soon as it has been told, and before it answers. */
static bool is_finished(SinoFollower *follower) {
  bool is_confirmed = true, is_held = true;
  for (const Track *track = follower->tracks; track < follower->tracks + SINO_JOURNALLED_TOPICS;
       track++) {
    is_confirmed &= track->is_confirmed;
    is_held &= track->has_goal && track->position >= track->goal;
  }
  bool is_stuck = follower->is_silent || follower->is_unanswered;
  if (is_stuck && !is_held)
    sino_error_set(&follower->failure, SINO_ERROR_SYSTEM,
                   "%s did not answer, so the archive has not caught up with it.",
                   follower->origin);
  return is_confirmed || is_stuck;
}

static void follow_publisher(SinoFollower *follower) {
  follower->started_us = follower->heard_us = follower->answered_us = g_get_monotonic_time();
  if (follower->how->replay)
    pull_from(follower, follower->how->replay);
  while (is_running(follower) && !(follower->how->once && is_finished(follower))) {
    gint64 now_us = g_get_monotonic_time();
    if (!follower->replay && !follower->has_status &&
        now_us - follower->started_us > STATUS_WAIT_US) {
      g_autofree char *address = sino_replay_beside(follower->origin);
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
  follower->archive = archive;
  (follower->subscriber ? follow_publisher : read_file)(follower);
  if (follower->failure.status != SINO_OK) {
    *error = follower->failure;
    return false;
  }
  for (SinoTopic topic = 0; topic < SINO_JOURNALLED_TOPICS; topic++) {
    const Track *track = &follower->tracks[topic];
    if (track->position < track->newest)
      follower->how->note("%s: %ss after %" G_GUINT64_FORMAT " are still to be pulled.",
                          follower->origin, sino_topic_name(topic), track->position);
  }
  return true;
}

static bool subscribe(SinoFollower *follower, const char *origin, SinoError *error) {
  follower->origin = g_strdup(origin);
  follower->patience_us = LEAST_PATIENCE_US;
  follower->subscriber =
      sino_subscriber_new(origin, sino_topic_name(SINO_TOPIC_STATUS), follower->how->keys, error);
  for (SinoTopic topic = 0; follower->subscriber && topic < SINO_JOURNALLED_TOPICS; topic++) {
    sino_socket_subscribe(follower->subscriber, sino_topic_name(topic));
    follower->heard[topic] = sino_records_new();
  }
  return follower->subscriber != NULL;
}

static bool find_journal(SinoFollower *follower, const char *origin, SinoError *error) {
  g_autofree char *path = g_build_filename(
      origin, g_file_test(origin, G_FILE_TEST_IS_DIR) ? SINO_JOURNAL_NAME : NULL, NULL);
  if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
    return SINO_REFUSE(error,
                       "%s: no such journal. Give a journal, a results folder, or an address such "
                       "as tcp://127.0.0.1:5556.",
                       path);
  follower->origin = g_canonicalize_filename(path, NULL);
  g_autoptr(SinoBatch) batch = sino_journal_read(path, &(SinoCursor){.limit = 1}, error);
  return batch != NULL;
}

SinoFollower *sino_follower_new(const char *origin, const SinoFollowing *how, SinoError *error) {
  g_autoptr(SinoFollower) follower = g_new0(SinoFollower, 1);
  follower->how = how;
  return (sino_origin_is_address(origin) ? subscribe : find_journal)(follower, origin, error)
             ? g_steal_pointer(&follower)
             : NULL;
}

void sino_follower_free(SinoFollower *follower) {
  g_clear_pointer(&follower->subscriber, sino_socket_free);
  g_clear_pointer(&follower->replay, sino_replay_client_free);
  for (SinoTopic topic = 0; topic < SINO_JOURNALLED_TOPICS; topic++)
    g_clear_pointer(&follower->heard[topic], g_array_unref);
  g_free(follower->replay_address);
  g_free(follower->origin);
  g_free(follower);
}

uint64_t sino_follower_malformed(const SinoFollower *follower) {
  return follower->malformed;
}
