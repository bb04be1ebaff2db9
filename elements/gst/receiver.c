#include "gst/receiver.h"
#include "net/socket.h"

enum { MOMENT_MS = 50, NAMED_COMPLAINTS = 3 };

bool sino_receiver_check(const SinoOptions *settings, SinoError *error) {
  const char *input = settings->at[SINO_SET_INPUT].text,
             *forward = settings->at[SINO_SET_FORWARD].text;
  if (!forward)
    return true;
  if (!sino_input_is_network(settings) || g_str_has_prefix(input, "udp:"))
    return SINO_REFUSE(error, "--forward passes on ZeroMQ messages, and %.200s gives none.", input);
  return sino_endpoint_check(forward, error) &&
         (sino_endpoint_is_local(forward) || settings->at[SINO_SET_INSECURE].value != 0 ||
          SINO_REFUSE(error,
                      "--forward %s is open to other machines, and has no keys. Give --insecure.",
                      forward));
}

bool sino_receiver_open(SinoReceiver *receiver, SinoLink *link, GCancellable *cancel,
                        uint64_t (*weigh)(const GPtrArray *parts, void *user), void *user,
                        SinoError *error) {
  const SinoOptionValue *at = sino_job_settings(link->job)->at;
  const char *input = at[SINO_SET_INPUT].text, *address = strstr(input, "://") + strlen("://");
  bool is_udp = g_str_has_prefix(input, "udp:");
  if (!sino_receiver_check(sino_job_settings(link->job), error))
    return false;
  SinoIntakeSettings settings = {.kind = is_udp                           ? SINO_INTAKE_UDP
                                         : at[SINO_SET_SOCKET].value != 0 ? SINO_INTAKE_SUB
                                                                          : SINO_INTAKE_PULL,
                                 .address = address,
                                 .binds = at[SINO_SET_BIND].value != 0,
                                 .forward = at[SINO_SET_FORWARD].text,
                                 .room_bytes = (size_t)at[SINO_SET_BUFFER].value,
                                 .waits = at[SINO_SET_OVERLOAD].value != 0,
                                 .weigh = weigh,
                                 .user = user};
  *receiver = (SinoReceiver){link, cancel, sino_intake_open(&settings, error)};
  return receiver->intake != NULL;
}

void sino_receiver_close(SinoReceiver *receiver) {
  g_clear_pointer(&receiver->intake, sino_intake_close);
  g_clear_pointer(&receiver->returned, g_ptr_array_unref);
}

static GPtrArray *take(SinoReceiver *receiver, int timeout_ms) {
  if (receiver->returned)
    return g_steal_pointer(&receiver->returned);
  gint64 asked_us = g_get_monotonic_time();
  SinoArrival arrival = sino_intake_take(receiver->intake, timeout_ms);
  receiver->shed += arrival.shed;
  sino_job_set_lag(receiver->link->job,
                   arrival.parts ? 1e-6 * (double)MAX(asked_us - arrival.arrived_us, 0) : 0);
  if (arrival.parts)
    receiver->arrived_us = arrival.arrived_us;
  sino_orders_reach(receiver->link->job, arrival.parts ? arrival.arrived_us : asked_us);
  if (arrival.is_held_up && !receiver->was_held_up)
    sino_link_warnf(receiver->link, "nothing is pulling from --forward, so the stream is held up.");
  receiver->was_held_up = arrival.is_held_up;
  return arrival.parts;
}

/* Once the source is cancelled, only what is in hand is left to take. */
static bool is_ending(SinoReceiver *receiver) {
  bool is_cancelled = g_cancellable_is_cancelled(receiver->cancel);
  if (is_cancelled)
    sino_intake_stop(receiver->intake);
  return is_cancelled;
}

GPtrArray *sino_receiver_await(SinoReceiver *receiver) {
  for (;;) {
    bool is_last_look = is_ending(receiver);
    g_autoptr(GPtrArray) parts = take(receiver, MOMENT_MS);
    receiver->orders = sino_orders_now(receiver->link->job);
    if (parts ? receiver->hears_when_stopped || !receiver->orders.is_stopped : is_last_look)
      return g_steal_pointer(&parts);
  }
}

static void count(SinoReceiver *receiver) {
  SinoJob *job = receiver->link->job;
  if (receiver->complained_in != receiver->link->observation)
    receiver->complaints = 0;
  receiver->complained_in = receiver->link->observation;
  if (receiver->shed && !sino_job_counted(job, SINO_COUNTED_SHED))
    sino_link_warnf(receiver->link,
                    "the stream comes faster than it is processed, so the oldest data "
                    "in --buffer are shed. They count as lost.");
  sino_job_add(job, SINO_COUNTED_SHED, (int64_t)receiver->shed);
  sino_job_add(job, SINO_COUNTED_MALFORMED, (int64_t)receiver->malformed);
  receiver->shed = receiver->malformed = 0;
}

SinoReceipt sino_receiver_take(SinoReceiver *receiver, int timeout_ms, GPtrArray **parts) {
  bool is_last_look = is_ending(receiver);
  *parts = take(receiver, timeout_ms);
  count(receiver);
  if (sino_orders_now(receiver->link->job).turn != receiver->orders.turn) {
    receiver->returned = g_steal_pointer(parts);
    return SINO_IS_OVER;
  }
  return *parts ? SINO_RECEIVED : is_last_look ? SINO_IS_OVER : SINO_NOT_YET;
}

void sino_receiver_return(SinoReceiver *receiver, GPtrArray *parts) {
  receiver->returned = parts;
}

void sino_receiver_complain(SinoReceiver *receiver, const SinoError *why) {
  receiver->malformed++;
  if (receiver->complaints++ < NAMED_COMPLAINTS)
    sino_link_warnf(receiver->link, "%s: a message is left out: %s",
                    sino_job_settings(receiver->link->job)->at[SINO_SET_INPUT].text, why->message);
}
