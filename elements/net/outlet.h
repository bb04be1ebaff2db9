/* All that a run gives out: the journal, the PUB socket and the replay socket, each if its option
 * is given. Any thread may call. */
#pragma once

#include "job/settings.h"
#include "net/replay.h"

typedef struct SinoOutlet SinoOutlet;

/* Refuses the addresses and keys that an outlet with a journal would. It binds nothing. */
bool sino_outlet_check(const SinoOptions *options, SinoError *error);

/* Binds the sockets, and changes nothing in `out`. */
SinoOutlet *sino_outlet_open(const SinoOptions *options, SinoError *error);
void sino_outlet_close(SinoOutlet *outlet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoOutlet, sino_outlet_close)

/* The PUB socket's address, or NULL. */
const char *sino_outlet_endpoint(const SinoOutlet *outlet);

/* Stamps the records, syncs them to the journal if their topic is journalled, and then sends them,
 * whatever became of that. False if the user should now be told that the journal has failed. */
bool sino_outlet_send(SinoOutlet *outlet, SinoTopic topic, GArray *records, SinoError *warning);
/* The same for one message. `picture` may be NULL. */
bool sino_outlet_send_one(SinoOutlet *outlet, SinoTopic topic, JsonObject *body, GBytes *picture,
                          SinoError *warning);

/* Applies the retention to a journal that is idle. */
void sino_outlet_expire(SinoOutlet *outlet);

/* Adds `last_seq`, `replay`, `archivers` and `journal`, as `status` has them. */
void sino_outlet_describe(SinoOutlet *outlet, JsonObject *status);
SinoArchivers sino_outlet_archivers(SinoOutlet *outlet);
