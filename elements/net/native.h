/* The native protocol for spectra and projections, which docs/live.md describes. A message is a
 * JSON header and then its samples, and each says all that is needed to read it. */
#pragma once

#include "job/json.h"
#include "job/settings.h"

enum { SINO_NATIVE_VERSION = 1, SINO_MAX_HEADER_BYTES = 65536 };

typedef struct {
  JsonObject *header;
  const char *type, *series; /* in the header. `series` is "" if there is none */
  uint64_t first, count;     /* spectra or frames, from the series' start; 0 for an end */
  GBytes *payload;           /* NULL for an end */
} SinoNativeMessage;

/* Checks what all types share. `message` borrows from `parts`, and must be cleared either way. */
bool sino_native_read(const GPtrArray *parts, SinoNativeMessage *message, SinoError *error);
void sino_native_clear(SinoNativeMessage *message);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SinoNativeMessage, sino_native_clear)

/* For an intake. */
uint64_t sino_native_weigh(const GPtrArray *parts, void *unused);

/* The series and the description as text, which the caller frees. Where it differs from that of the
 * message before, a new observation begins. */
char *sino_native_identity(const SinoNativeMessage *message);

/* Sets the options of `owners` that the description names and `settings` has not been given. An
 * option that names a file is refused, and one that is unknown is skipped. */
bool sino_native_describe(const SinoNativeMessage *message, unsigned owners, SinoOptions *settings,
                          SinoError *error);

typedef struct SinoNativeSender SinoNativeSender;

/* Binds a PUSH socket to sino://HOST:PORT. */
SinoNativeSender *sino_native_sender_new(const char *address, SinoError *error);
/* Waits until all that was sent has left. */
void sino_native_sender_free(SinoNativeSender *sender);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoNativeSender, sino_native_sender_free)

/* Adds `sino` to the header. It waits for a receiver. An end has no payload. */
bool sino_native_send(SinoNativeSender *sender, JsonObject *header, const void *payload,
                      size_t bytes, SinoError *error);
