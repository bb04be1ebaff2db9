/* Messages over ZeroMQ: a topic frame, a JSON frame, and any binary frames. */
#pragma once

#include "device/error.h"
#include "job/json.h"

enum { SINO_WIRE_SCHEMA = 1 };

/* A PUB socket. It never waits for a subscriber: one that falls far behind loses messages, and sees
 * a gap in `seq`. Use it from one thread at a time. */
typedef struct SinoPublisher SinoPublisher;

SinoPublisher *sino_publisher_new(const char *endpoint, SinoError *error);
/* Gives queued messages up to a second to leave. */
void sino_publisher_free(SinoPublisher *publisher);

/* The address that was bound, with its port filled in if that was a wildcard. */
const char *sino_publisher_endpoint(const SinoPublisher *publisher);

/* Adds `schema`, `source` and `seq` to the members of `body`. `attachments` may be NULL, and else
 * ends at a NULL. */
bool sino_publisher_send(SinoPublisher *publisher, const char *topic, JsonObject *body,
                         GBytes *const *attachments, SinoError *error);

typedef struct SinoSubscriber SinoSubscriber;

/* Takes the topics that start with `topic`. The publisher need not be there yet. */
SinoSubscriber *sino_subscriber_new(const char *endpoint, const char *topic, SinoError *error);
void sino_subscriber_free(SinoSubscriber *subscriber);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoSubscriber, sino_subscriber_free)

/* Waits up to `timeout_ms` for a message, and skips any that is not of this format. Returns its
 * JSON with `topic` and `attachment_bytes` added, for the caller to release, or NULL. */
JsonObject *sino_subscriber_receive(SinoSubscriber *subscriber, int timeout_ms);
