/* Messages over ZeroMQ: a topic frame, a JSON frame, and any binary frames. */
#pragma once

#include "job/json.h"
#include "net/socket.h"

enum { SINO_WIRE_SCHEMA = 1 };

/* The first two are journalled. */
typedef enum {
  SINO_TOPIC_DETECTION,
  SINO_TOPIC_OBSERVATION,
  SINO_TOPIC_PREVIEW,
  SINO_TOPIC_STATUS,
  SINO_TOPIC_COUNT,
  SINO_JOURNALLED_TOPICS = SINO_TOPIC_PREVIEW
} SinoTopic;

const char *sino_topic_name(SinoTopic topic);

typedef struct {
  uint64_t seq; /* 0 where it has none */
  char *json;
  GBytes *picture, *par; /* each may be NULL */
} SinoRecord;

/* An empty array of SinoRecord, which owns their members. */
GArray *sino_records_new(void);
/* Adds copies. `json` is the text of an object. */
void sino_records_add(GArray *records, const char *json, GBytes *picture, GBytes *par);

/* `json` with `schema`, `source` and `seq` put first, for the caller to free. */
char *sino_wire_stamp(const char *json, const char *source, uint64_t seq);
/* Does that to each record, with seqs from `first_seq`, or with none if that is 0. */
void sino_records_stamp(GArray *records, const char *source, uint64_t first_seq);

/* A PUB socket never waits for a subscriber: one that falls far behind loses messages, and sees a
 * gap in `seq`. */
SinoSocket *sino_publisher_new(const char *endpoint, const SinoKeys *keys, SinoError *error);
void sino_publisher_send(SinoSocket *publisher, SinoTopic topic, const SinoRecord *stamped);

/* Takes the topics that start with `topic`. The publisher need not be there yet. */
SinoSocket *sino_subscriber_new(const char *endpoint, const char *topic, const SinoKeys *keys,
                                SinoError *error);

/* Waits up to `timeout_ms` for a message, and skips any that is not of this format. Returns its
 * JSON with `topic` and `attachment_bytes` added, for the caller to release, or NULL. */
JsonObject *sino_subscriber_receive(SinoSocket *subscriber, int timeout_ms);

/* NULL unless the frame is an object. */
JsonObject *sino_frame_parse(GBytes *frame);
/* The caller frees the text. */
char *sino_frame_text(GBytes *frame);
