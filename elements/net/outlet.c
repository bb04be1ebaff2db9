#include "net/outlet.h"
#include "job/locked.h"

enum {
  /* A waiting subscriber retries every 100 to 200 ms, and gets nothing that is sent before. */
  SETTLE_US = 300000,
  /* A disk that is nearly full fails and recovers with each record. */
  QUIET_US = 60000000,
};

struct SinoOutlet {
  SinoReplayServer *replay;
  gint64 settled_us;
  GMutex journal_lock; /* is taken first, and held until the send, so that seqs leave in order */
  SinoJournal *journal;
  GMutex lock; /* guards the rest, and is never held while the disk works */
  SinoSocket *publisher;
  SinoJournalState state;
  uint64_t counted_seq[SINO_TOPIC_COUNT]; /* for what has no journal */
  SinoError failure;                      /* of the last append */
  uint64_t unjournalled;
  double sync_s;
  gint64 quiet_until_us;
};

static bool check_options(const SinoOptionValue *at, bool has_journal, SinoError *error) {
  if (!has_journal && !at[SINO_SET_PUBLISH].given)
    return SINO_REFUSE(error, "sinozmqsink needs an address, such as publish=tcp://127.0.0.1:5556, "
                              "or a folder for its journal, such as out=results.");
  if (!has_journal && (at[SINO_SET_REPLAY].given || at[SINO_SET_LINGER].value > 0))
    return SINO_REFUSE(error, "replay and linger need a journal. Give sinozmqsink its out.");
  if (at[SINO_SET_LINGER].value > 0 && !at[SINO_SET_PUBLISH].given && !at[SINO_SET_REPLAY].given)
    return SINO_REFUSE(error, "--linger waits for archivers, which need --publish.");
  for (SinoSetting setting = SINO_SET_PUBLISH; setting <= SINO_SET_REPLAY; setting++) {
    const char *endpoint = at[setting].text;
    if (endpoint && !sino_endpoint_check(endpoint, error))
      return false;
    if (endpoint && !sino_endpoint_is_local(endpoint) && !at[SINO_SET_KEY].given &&
        at[SINO_SET_INSECURE].value == 0)
      return SINO_REFUSE(error,
                         "%s is open to other machines. Give --key and --allow (see `sinoflow "
                         "keygen --help`), or --insecure.",
                         endpoint);
  }
  return true;
}

static bool prepare(const SinoOptionValue *at, bool has_journal, SinoKeys **keys,
                    SinoError *error) {
  return check_options(at, has_journal, error) &&
         sino_keys_for_server(at[SINO_SET_KEY].text, at[SINO_SET_ALLOW].text, keys, error);
}

bool sino_outlet_check(const SinoOptions *options, SinoError *error) {
  g_autoptr(SinoKeys) keys = NULL;
  return prepare(options->at, true, &keys, error);
}

static bool open_replay(SinoOutlet *outlet, const SinoOptionValue *at, const SinoKeys *keys,
                        const char *path, SinoError *error) {
  const char *given = at[SINO_SET_REPLAY].text, *publish = at[SINO_SET_PUBLISH].text;
  if (!given && !publish)
    return true;
  g_autofree char *endpoint = given ? g_strdup(given) : sino_replay_beside(publish);
  outlet->replay = sino_replay_server_new(endpoint, keys, path, outlet->state.source, error);
  if (!outlet->replay && !given)
    sino_error_set(error, error->status, "%s Choose another with --replay.", error->message);
  return outlet->replay != NULL;
}

static bool open_parts(SinoOutlet *outlet, const SinoOptionValue *at, SinoError *error) {
  g_autoptr(SinoKeys) keys = NULL;
  if (!prepare(at, at[SINO_SET_OUT].given, &keys, error))
    return false;
  if (at[SINO_SET_PUBLISH].given) {
    outlet->publisher = sino_publisher_new(at[SINO_SET_PUBLISH].text, keys, error);
    outlet->settled_us = g_get_monotonic_time() + SETTLE_US;
    if (!outlet->publisher)
      return false;
  }
  if (!at[SINO_SET_OUT].given)
    return true;
  g_autofree char *path = g_build_filename(at[SINO_SET_OUT].text, SINO_JOURNAL_NAME, NULL);
  SinoRetention retention = {at[SINO_SET_RETAIN].value, at[SINO_SET_JOURNAL_SIZE].value};
  outlet->journal = sino_journal_new(path, retention, error);
  if (!outlet->journal)
    return false;
  outlet->state = *sino_journal_state(outlet->journal);
  return open_replay(outlet, at, keys, path, error);
}

SinoOutlet *sino_outlet_open(const SinoOptions *options, SinoError *error) {
  g_autoptr(SinoOutlet) outlet = g_new0(SinoOutlet, 1);
  outlet->state = sino_journal_state_new();
  g_mutex_init(&outlet->journal_lock);
  g_mutex_init(&outlet->lock);
  return open_parts(outlet, options->at, error) ? g_steal_pointer(&outlet) : NULL;
}

void sino_outlet_close(SinoOutlet *outlet) {
  g_clear_pointer(&outlet->publisher, sino_socket_free);
  g_clear_pointer(&outlet->replay, sino_replay_server_free);
  g_clear_pointer(&outlet->journal, sino_journal_free);
  g_mutex_clear(&outlet->journal_lock);
  g_mutex_clear(&outlet->lock);
  g_free(outlet);
}

const char *sino_outlet_endpoint(const SinoOutlet *outlet) {
  return outlet->publisher ? sino_socket_endpoint(outlet->publisher) : NULL;
}

static void publish(SinoOutlet *outlet, SinoTopic topic, const GArray *records) {
  for (guint i = 0; i < records->len && outlet->publisher; i++)
    sino_publisher_send(outlet->publisher, topic, &g_array_index(records, SinoRecord, i));
}

static void send_counted(SinoOutlet *outlet, SinoTopic topic, GArray *records) {
  SINO_LOCKED(&outlet->lock);
  sino_records_stamp(records, outlet->state.source, outlet->counted_seq[topic] + 1);
  outlet->counted_seq[topic] += records->len;
  publish(outlet, topic, records);
}

static bool send_journalled(SinoOutlet *outlet, SinoTopic topic, GArray *records,
                            SinoError *warning) {
  SinoError failure = {0};
  gint64 started_us = g_get_monotonic_time();
  bool ok = sino_journal_append(outlet->journal, topic, records, &failure);
  gint64 now_us = g_get_monotonic_time();
  SINO_LOCKED(&outlet->lock);
  publish(outlet, topic, records);
  bool is_news = !ok && outlet->failure.status == SINO_OK && now_us >= outlet->quiet_until_us;
  outlet->state = *sino_journal_state(outlet->journal);
  outlet->sync_s = 1e-6 * (double)(now_us - started_us);
  outlet->failure = failure;
  outlet->unjournalled += ok ? 0 : records->len;
  if (is_news)
    outlet->quiet_until_us = now_us + QUIET_US;
  return !is_news ||
         SINO_FAIL(warning, "%s Until the journal can be written, archivers miss what is found%s.",
                   failure.message, outlet->publisher ? ", and it is published with no seq" : "");
}

bool sino_outlet_send(SinoOutlet *outlet, SinoTopic topic, GArray *records, SinoError *warning) {
  if (!records->len)
    return true;
  gint64 early_us = outlet->settled_us - g_get_monotonic_time();
  if (early_us > 0)
    g_usleep((gulong)early_us);
  if (!outlet->journal || topic >= SINO_JOURNALLED_TOPICS) {
    send_counted(outlet, topic, records);
    return true;
  }
  SINO_LOCKED(&outlet->journal_lock);
  return send_journalled(outlet, topic, records, warning);
}

bool sino_outlet_send_one(SinoOutlet *outlet, SinoTopic topic, JsonObject *body, GBytes *picture,
                          SinoError *warning) {
  g_autoptr(GArray) records = sino_records_new();
  g_autofree char *json = sino_json_print(body, FALSE);
  sino_records_add(records, json, picture, NULL);
  return sino_outlet_send(outlet, topic, records, warning);
}

void sino_outlet_expire(SinoOutlet *outlet) {
  if (!outlet->journal || !g_mutex_trylock(&outlet->journal_lock))
    return;
  sino_journal_expire(outlet->journal);
  g_mutex_unlock(&outlet->journal_lock);
}

SinoArchivers sino_outlet_archivers(SinoOutlet *outlet) {
  SINO_LOCKED(&outlet->lock);
  return outlet->replay ? sino_replay_server_archivers(outlet->replay, &outlet->state)
                        : (SinoArchivers){0};
}

/* A relative path would mean nothing to a client in another folder. */
static char *replay_address(const SinoOutlet *outlet) {
  const char *bound = outlet->replay ? sino_replay_server_endpoint(outlet->replay) : "";
  if (!g_str_has_prefix(bound, "ipc://") || g_str_has_prefix(bound, "ipc://@"))
    return g_strdup(bound);
  g_autofree char *path = g_canonicalize_filename(bound + strlen("ipc://"), NULL);
  return g_strconcat("ipc://", path, NULL);
}

void sino_outlet_describe(SinoOutlet *outlet, JsonObject *status) {
  g_autofree char *replay = replay_address(outlet);
  SinoArchivers archivers = sino_outlet_archivers(outlet);
  SINO_LOCKED(&outlet->lock);
  JsonObject *last = sino_json_object(status, "last_seq");
  for (SinoTopic topic = 0; topic < SINO_TOPIC_STATUS; topic++)
    sino_json_count(last, sino_topic_name(topic),
                    outlet->journal && topic < SINO_JOURNALLED_TOPICS
                        ? outlet->state.last_seq[topic]
                        : outlet->counted_seq[topic]);
  sino_json_text(status, "replay", replay);
  sino_json_count(status, "archivers", archivers.known);
  sino_json_count(status, "archivers_behind", archivers.behind);
  if (!outlet->journal) {
    json_object_set_null_member(status, "journal");
    return;
  }
  JsonObject *journal = sino_json_object(status, "journal");
  sino_json_text(journal, "error", outlet->failure.message);
  sino_json_count(journal, "unjournalled", outlet->unjournalled);
  sino_json_number(journal, "sync_s", outlet->sync_s);
}
