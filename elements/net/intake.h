/* Receives a live stream in a thread of its own, so that the sender never waits for the pipeline.
 *
 * This is the one place where load is shed: when the messages in hand outgrow their room, the
 * oldest that carry data are dropped, and counted. */
#pragma once

#include "device/error.h"

#include <gio/gio.h>
#include <stdint.h>

enum { SINO_MAX_PART_BYTES = 256 << 20, SINO_MAX_PARTS = 32 };

typedef enum { SINO_INTAKE_PULL, SINO_INTAKE_SUB, SINO_INTAKE_UDP } SinoIntakeKind;

typedef struct {
  SinoIntakeKind kind;
  const char *address; /* HOST:PORT */
  bool binds;          /* a ZeroMQ socket; else it connects. UDP always binds */
  const char *forward; /* an endpoint to bind, from which each message is pushed on; or NULL */
  size_t room_bytes;
  bool waits; /* for room, and holds up the sender, in place of shedding */
  /* How many spectra or frames a message carries. One with none is shed only when nothing else is
   * left. It runs in the receiving thread. */
  uint64_t (*weigh)(const GPtrArray *parts, void *user);
  void *user;
} SinoIntakeSettings;

/* From HOST:PORT. The caller owns the result. */
GInetSocketAddress *sino_resolve(const char *address, SinoError *error);

typedef struct SinoIntake SinoIntake;

SinoIntake *sino_intake_open(const SinoIntakeSettings *settings, SinoError *error);
void sino_intake_close(SinoIntake *intake);

typedef struct {
  GPtrArray *parts;  /* of GBytes, for the caller to release; NULL if none came in time */
  uint64_t shed;     /* the weight that was dropped since the last call */
  gint64 arrived_us; /* by the monotonic clock */
  bool is_held_up;   /* for some seconds now, by whoever should take what is forwarded */
} SinoArrival;

/* A datagram is a message of one part. Parts beyond SINO_MAX_PARTS are left out. */
SinoArrival sino_intake_take(SinoIntake *intake, int timeout_ms);

/* Takes in nothing more. What is in hand can still be taken. */
void sino_intake_stop(SinoIntake *intake);
