/* CURVE keys, in ZeroMQ's certificate files. A list of keys is several public files joined. */
#pragma once

#include "device/error.h"

#include <glib.h>

enum { SINO_KEY_BYTES = 32 };

typedef struct {
  guint8 bytes[SINO_KEY_BYTES];
} SinoKey;

/* Writes NAME.secret, which only its owner can read, and NAME.public. It never overwrites. */
bool sino_keys_generate(const char *name, SinoError *error);

/* One end's own secret, and the public keys of the other ends: those that a server admits, or the
 * one server that a client trusts. */
typedef struct {
  SinoKey secret, public;
  GArray *peers; /* of SinoKey; never empty */
} SinoKeys;

void sino_keys_free(SinoKeys *keys);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoKeys, sino_keys_free)

/* For the files of --key and --allow, and of --key and --server-key. With neither, `*keys` is NULL.
 * A secret that others can read is refused. */
bool sino_keys_for_server(const char *secret_path, const char *allow_path, SinoKeys **keys,
                          SinoError *error);
bool sino_keys_for_client(const char *secret_path, const char *server_path, SinoKeys **keys,
                          SinoError *error);
