/* Tells one input or message from another of its shape, by FNV-1a over a sample of its bytes. It
 * guards against slips, and not against forgery. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define SINO_DIGEST_START UINT64_C(0xcbf29ce484222325)

enum { SINO_DIGEST_TEXT_BYTES = 17 };

/* Of about `samples` bytes from all over a message. */
uint64_t sino_digest_of(GBytes *message, size_t samples);

/* Adds the bytes that lie at `offset` in data of length `whole`. The result is the same however the
 * data are divided, and leaves out all that lies beyond `whole`. */
uint64_t sino_digest_add(uint64_t digest, const void *bytes, size_t count, uint64_t offset,
                         uint64_t whole);

/* Returns `text`. */
const char *sino_digest_text(uint64_t digest, char text[SINO_DIGEST_TEXT_BYTES]);
