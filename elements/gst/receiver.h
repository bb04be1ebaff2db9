/* What the sources of network streams share: the intake that their options ask for, the operator's
 * orders, and the counts of what is shed or malformed. */
#pragma once

#include "gst/link.h"
#include "job/orders.h"
#include "net/intake.h"

#include <gio/gio.h>

/* All zeros at first. */
typedef struct {
  SinoLink *link;
  GCancellable *cancel;
  SinoIntake *intake;
  SinoOrders orders; /* as they were when the observation began */
  GPtrArray *returned;
  gint64 arrived_us;        /* of the last message that was taken, by the monotonic clock */
  uint64_t shed, malformed; /* that are not yet in the job's counters */
  bool was_held_up;
  unsigned complaints;
  const SinoObservation *complained_in; /* only compared */
  bool hears_when_stopped;              /* its owner obeys a stop itself */
} SinoReceiver;

/* Refuses a --forward that cannot or may not be, and binds nothing. */
bool sino_receiver_check(const SinoOptions *settings, SinoError *error);

/* Opens the input setting, which is SCHEME://HOST:PORT. `weigh` is as in net/intake.h. */
bool sino_receiver_open(SinoReceiver *receiver, SinoLink *link, GCancellable *cancel,
                        uint64_t (*weigh)(const GPtrArray *parts, void *user), void *user,
                        SinoError *error);
void sino_receiver_close(SinoReceiver *receiver);

/* Waits for the message that may begin an observation, through any stop that was ordered. NULL
 * means that the source is cancelled, and all that had come has been taken. The caller releases the
 * parts. */
GPtrArray *sino_receiver_await(SinoReceiver *receiver);

typedef enum { SINO_RECEIVED, SINO_NOT_YET, SINO_IS_OVER } SinoReceipt;

/* Within an observation, waits up to `timeout_ms` for a message. The observation is over when the
 * operator has ended it, or when the source is cancelled and all that had come has been taken. */
SinoReceipt sino_receiver_take(SinoReceiver *receiver, int timeout_ms, GPtrArray **parts);

/* Takes the reference to a message that belongs to the next observation, and gives it again. */
void sino_receiver_return(SinoReceiver *receiver, GPtrArray *parts);

/* Counts a malformed message, and warns of the first few in each observation. */
void sino_receiver_complain(SinoReceiver *receiver, const SinoError *why);
