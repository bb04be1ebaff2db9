#include "net/archive_feed.h"

bool sino_feed_is_running(const SinoFeed *feed) {
  return feed->failure.status == SINO_OK && !g_cancellable_is_cancelled(feed->cancel);
}

/* A wait for the archive that was cancelled is no failure. */
static void stop_all(SinoFeed *feed, const SinoError *why) {
  if (sino_feed_is_running(feed))
    feed->failure = *why;
  g_cancellable_cancel(feed->cancel);
}

void sino_feed_count_malformed(SinoFeed *feed, uint64_t count) {
  if (count && !feed->malformed)
    feed->note("warning: %s: skipped a malformed message. More will only be counted.",
               feed->origin);
  feed->malformed += count;
}

void sino_feed_store(SinoFeed *feed, SinoTopic topic, const GArray *records, uint64_t through) {
  SinoFeedTopic *state = &feed->topics[topic];
  SinoProgress progress = {feed->origin, feed->source, topic, through, state->newest};
  uint64_t malformed = 0;
  SinoError why;
  if (sino_archive_add(feed->archive, &progress, records, &malformed, &why))
    state->position = MAX(state->position, through);
  else
    stop_all(feed, &why);
  sino_feed_count_malformed(feed, malformed);
}

void sino_feed_adopt(SinoFeed *feed, const char *source) {
  if (feed->is_live)
    feed->note("%s: following %ssource %s", feed->origin, *feed->source ? "a new " : "", source);
  g_strlcpy(feed->source, source, sizeof feed->source);
  feed->is_rewound = false;
  SinoError why;
  if (!sino_archive_replace(feed->archive, feed->origin, source, &why))
    stop_all(feed, &why);
  for (SinoTopic topic = 0; topic < SINO_JOURNALLED_TOPICS; topic++)
    feed->topics[topic] =
        (SinoFeedTopic){.position = sino_archive_resume(feed->archive, source, topic, INT64_MAX)};
}

SinoCursor sino_feed_cursor(const SinoFeed *feed, SinoTopic topic) {
  return *feed->source ? (SinoCursor){topic, feed->source, feed->topics[topic].position, 0}
                       : (SinoCursor){topic, NULL, 0, 1};
}

static void check_rewound(SinoFeed *feed, const SinoCursor *asked, const SinoBatch *batch) {
  if (asked->after <= batch->newest || feed->is_rewound || !feed->is_live)
    return;
  feed->is_rewound = true;
  feed->note("warning: %s: its journal ends at %s %" G_GUINT64_FORMAT
             ", but the archive has come to %" G_GUINT64_FORMAT
             ". Records that use a seq again are not kept. If it is an old copy, restart "
             "that run with another --out.",
             feed->origin, sino_topic_name(asked->topic), batch->newest, asked->after);
}

void sino_feed_take(SinoFeed *feed, const SinoCursor *asked, const SinoBatch *batch) {
  SinoFeedTopic *state = &feed->topics[asked->topic];
  check_rewound(feed, asked, batch);
  state->newest = MAX(state->newest, batch->newest);
  if (!state->has_goal) {
    state->has_goal = true;
    state->goal = batch->newest;
    state->position = sino_archive_resume(feed->archive, feed->source, asked->topic, batch->oldest);
    if (state->position < asked->after)
      return;
  }
  state->is_confirmed = asked->after >= state->goal;
  uint64_t through = MAX(asked->after, batch->oldest - 1) + batch->records->len;
  if (through > asked->after)
    sino_feed_store(feed, asked->topic, batch->records, through);
  else if (state->position == asked->after)
    state->due_us = g_get_monotonic_time() + SINO_FEED_ROUND_US;
}

void sino_feed_read_file(SinoFeed *feed) {
  for (SinoTopic topic = 0; topic < SINO_JOURNALLED_TOPICS && sino_feed_is_running(feed);) {
    SinoCursor cursor = sino_feed_cursor(feed, topic);
    g_autoptr(SinoBatch) batch = sino_journal_read(feed->origin, &cursor, &feed->failure);
    if (batch && !g_str_equal(batch->source, feed->source)) {
      sino_feed_adopt(feed, batch->source);
      topic = 0;
    } else if (batch) {
      sino_feed_take(feed, &cursor, batch);
      topic += feed->topics[topic].is_confirmed || feed->topics[topic].due_us;
    }
  }
}

char *sino_feed_find_journal(const char *path, SinoError *error) {
  g_autofree char *file = g_build_filename(
      path, g_file_test(path, G_FILE_TEST_IS_DIR) ? SINO_JOURNAL_NAME : NULL, NULL);
  if (!g_file_test(file, G_FILE_TEST_IS_REGULAR)) {
    sino_error_set(error, SINO_ERROR_INPUT,
                   "%s: no such journal. Give a journal, a results folder, or an address such "
                   "as tcp://127.0.0.1:5556.",
                   file);
    return NULL;
  }
  g_autoptr(SinoBatch) batch = sino_journal_read(file, &(SinoCursor){.limit = 1}, error);
  return batch ? g_canonicalize_filename(file, NULL) : NULL;
}
