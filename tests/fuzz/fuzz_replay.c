/* The first part is read as a request, and all the parts as a reply. Whatever is accepted must read
 * the same once it is written again. */
#include "fuzz.h"
#include "net/replay_messages.h"

static void try_request(GBytes *frame) {
  g_auto(SinoReplayRequest) request = {0}, again = {0};
  if (sino_replay_read_request(frame, &request))
    return;
  const SinoCursor *cursor = &request.cursor;
  g_assert_true((int)cursor->topic < SINO_JOURNALLED_TOPICS && cursor->limit <= SINO_BATCH_RECORDS);
  g_autoptr(GPtrArray) frames = sino_frames_new();
  sino_replay_add_request(frames, &(SinoCursor){cursor->topic, "any", cursor->after}, NULL);
  g_assert_null(sino_replay_read_request(frames->pdata[0], &again));
  g_assert_true(again.cursor.topic == cursor->topic && again.cursor.after == cursor->after);
}

static void try_reply(const GPtrArray *parts) {
  const SinoCursor cursor = {SINO_TOPIC_DETECTION, NULL, 2};
  SinoError error = {0};
  g_autoptr(SinoBatch) batch = sino_replay_read_reply(parts, &cursor, "it", &error);
  g_assert_true(batch || error.status != SINO_OK);
  if (!batch)
    return;
  g_autoptr(GPtrArray) frames = sino_frames_new();
  sino_replay_add_reply(frames, &cursor, batch);
  g_autoptr(SinoBatch) again = sino_replay_read_reply(frames, &cursor, "it", &error);
  g_assert_true(again && again->oldest == batch->oldest && again->newest == batch->newest &&
                again->records->len == batch->records->len &&
                g_str_equal(again->source, batch->source));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autoptr(GPtrArray) parts = fuzz_parts(data, size);
  try_request(parts->pdata[0]);
  try_reply(parts);
  return 0;
}
