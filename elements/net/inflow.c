#include "net/inflow.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <zmq.h>

enum {
  MOMENT_MS = 50,
  QUEUED_MESSAGES = 16, /* in ZeroMQ, beyond the intake's own room */
  DATAGRAM_BYTES = 65536,
  KERNEL_BYTES = 64 << 20,
  FORWARD_LINGER_MS = 1000,
  PATIENCE_MS = 2000,
};

struct SinoInflow {
  GSocket *udp;
  char datagram[DATAGRAM_BYTES];
  void *context, *socket, *monitor, *forward;
  char *endpoint;
  bool is_cut_off;
  atomic_uint moments_held_up;
};

static void set_int(void *socket, int option, int value) {
  zmq_setsockopt(socket, option, &value, sizeof value);
}

/* A socket that binds takes no host's name, so names are resolved here. */
GInetSocketAddress *sino_resolve(const char *address, SinoError *error) {
  g_autoptr(GError) why = NULL;
  g_autoptr(GSocketConnectable) parsed = g_network_address_parse(address, 0, &why);
  if (!parsed || !g_network_address_get_port(G_NETWORK_ADDRESS(parsed))) {
    sino_error_set(error, SINO_ERROR_INPUT, "\"%.200s\" is not HOST:PORT, such as 127.0.0.1:9999.",
                   address);
    return NULL;
  }
  const char *host = g_network_address_get_hostname(G_NETWORK_ADDRESS(parsed));
  guint16 port = g_network_address_get_port(G_NETWORK_ADDRESS(parsed));
  if (!*host || g_str_equal(host, "localhost") || g_str_equal(host, "*"))
    return G_INET_SOCKET_ADDRESS(
        g_inet_socket_address_new_from_string(*host == '*' ? "0.0.0.0" : "127.0.0.1", port));
  g_autoptr(GSocketAddressEnumerator) each = g_socket_connectable_enumerate(parsed);
  GSocketAddress *first = g_socket_address_enumerator_next(each, NULL, &why);
  if (!first)
    sino_error_set(error, SINO_ERROR_INPUT, "%.200s: %s.", address,
                   why ? why->message : "no such host");
  return G_INET_SOCKET_ADDRESS(first);
}

static bool open_udp(SinoInflow *inflow, GInetSocketAddress *place, const char *address,
                     SinoError *error) {
  g_autoptr(GError) why = NULL;
  GInetAddress *host = g_inet_socket_address_get_address(place);
  bool is_group = g_inet_address_get_is_multicast(host);
  inflow->udp = g_socket_new(g_inet_address_get_family(host), G_SOCKET_TYPE_DATAGRAM,
                             G_SOCKET_PROTOCOL_UDP, &why);
  if (!inflow->udp || !g_socket_bind(inflow->udp, G_SOCKET_ADDRESS(place), is_group, &why) ||
      (is_group && !g_socket_join_multicast_group(inflow->udp, host, FALSE, NULL, &why)))
    return SINO_FAIL(error, "cannot receive on udp://%s: %s.", address, why->message);
  if (!g_socket_set_option(inflow->udp, SOL_SOCKET, SO_RCVBUFFORCE, KERNEL_BYTES, NULL))
    g_socket_set_option(inflow->udp, SOL_SOCKET, SO_RCVBUF, KERNEL_BYTES, NULL);
  g_socket_set_blocking(inflow->udp, FALSE);
  return true;
}

static bool open_zmq(SinoInflow *inflow, GInetSocketAddress *place,
                     const SinoIntakeSettings *settings, SinoError *error) {
  g_autofree char *numeric = g_socket_connectable_to_string(G_SOCKET_CONNECTABLE(place));
  inflow->endpoint = g_strconcat("tcp://", numeric, NULL);
  inflow->context = zmq_ctx_new();
  inflow->socket =
      zmq_socket(inflow->context, settings->kind == SINO_INTAKE_SUB ? ZMQ_SUB : ZMQ_PULL);
  set_int(inflow->socket, ZMQ_LINGER, 0);
  set_int(inflow->socket, ZMQ_RCVHWM, QUEUED_MESSAGES);
  set_int(inflow->socket, ZMQ_IPV6, *numeric == '[');
  /* These find a sender that lost its power, and so never closed the connection. */
  set_int(inflow->socket, ZMQ_TCP_KEEPALIVE, 1);
  set_int(inflow->socket, ZMQ_TCP_KEEPALIVE_IDLE, 10);
  set_int(inflow->socket, ZMQ_TCP_KEEPALIVE_INTVL, 2);
  zmq_setsockopt(inflow->socket, ZMQ_MAXMSGSIZE, &(int64_t){SINO_MAX_PART_BYTES}, sizeof(int64_t));
  if (settings->kind == SINO_INTAKE_SUB)
    zmq_setsockopt(inflow->socket, ZMQ_SUBSCRIBE, "", 0);
  if (!settings->binds) {
    zmq_socket_monitor(inflow->socket, "inproc://events",
                       ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CONNECT_RETRIED);
    inflow->monitor = zmq_socket(inflow->context, ZMQ_PAIR);
    zmq_connect(inflow->monitor, "inproc://events");
  }
  if ((settings->binds ? zmq_bind : zmq_connect)(inflow->socket, inflow->endpoint) != 0)
    return SINO_FAIL(error, "cannot receive on %s: %s.", inflow->endpoint, zmq_strerror(errno));
  if (!settings->forward)
    return true;
  inflow->forward = zmq_socket(inflow->context, ZMQ_PUSH);
  set_int(inflow->forward, ZMQ_LINGER, FORWARD_LINGER_MS);
  set_int(inflow->forward, ZMQ_SNDHWM, QUEUED_MESSAGES);
  set_int(inflow->forward, ZMQ_SNDTIMEO, MOMENT_MS);
  return zmq_bind(inflow->forward, settings->forward) == 0 ||
         SINO_FAIL(error, "cannot forward on %s: %s.", settings->forward, zmq_strerror(errno));
}

SinoInflow *sino_inflow_open(const SinoIntakeSettings *settings, SinoError *error) {
  g_autoptr(GInetSocketAddress) place = sino_resolve(settings->address, error);
  SinoInflow *inflow = place ? g_new0(SinoInflow, 1) : NULL;
  if (inflow &&
      !(settings->kind == SINO_INTAKE_UDP ? open_udp(inflow, place, settings->address, error)
                                          : open_zmq(inflow, place, settings, error)))
    g_clear_pointer(&inflow, sino_inflow_close);
  return inflow;
}

void sino_inflow_close(SinoInflow *inflow) {
  g_clear_object(&inflow->udp);
  if (inflow->monitor)
    zmq_socket_monitor(inflow->socket, NULL, 0);
  void *sockets[] = {inflow->socket, inflow->monitor, inflow->forward};
  for (size_t i = 0; i < G_N_ELEMENTS(sockets); i++)
    if (sockets[i])
      zmq_close(sockets[i]);
  while (inflow->context && zmq_ctx_term(inflow->context) != 0 && errno == EINTR)
    ;
  g_free(inflow->endpoint);
  g_free(inflow);
}

static GPtrArray *new_parts(void) {
  return g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
}

static GPtrArray *receive_datagram(SinoInflow *inflow) {
  gssize bytes = g_socket_receive(inflow->udp, inflow->datagram, DATAGRAM_BYTES, NULL, NULL);
  if (bytes < 0) {
    g_socket_condition_timed_wait(inflow->udp, G_IO_IN, MOMENT_MS * G_TIME_SPAN_MILLISECOND, NULL,
                                  NULL);
    return NULL;
  }
  GPtrArray *parts = new_parts();
  g_ptr_array_add(parts, g_bytes_new(inflow->datagram, (gsize)bytes));
  return parts;
}

/* ZeroMQ does not call again on a sender that it has cut off for a message that was too large. */
static void stay_connected(SinoInflow *inflow) {
  uint16_t event[3];
  bool was_cut_off = inflow->is_cut_off;
  while (zmq_recv(inflow->monitor, event, sizeof event, ZMQ_DONTWAIT) >= 0) {
    inflow->is_cut_off = event[0] == ZMQ_EVENT_DISCONNECTED;
    was_cut_off = false;
    zmq_recv(inflow->monitor, NULL, 0, 0);
  }
  if (!was_cut_off)
    return;
  zmq_disconnect(inflow->socket, inflow->endpoint);
  zmq_connect(inflow->socket, inflow->endpoint);
  inflow->is_cut_off = false;
}

static void free_part(gpointer part) {
  zmq_msg_close(part);
  g_free(part);
}

/* Whoever pulls from there saves the frames, so this waits for them. */
static void forward(SinoInflow *inflow, zmq_msg_t *part, GCancellable *cancel) {
  zmq_msg_t copy;
  zmq_msg_init(&copy);
  zmq_msg_copy(&copy, part);
  while (zmq_msg_send(&copy, inflow->forward, zmq_msg_more(part) ? ZMQ_SNDMORE : 0) < 0 &&
         !g_cancellable_is_cancelled(cancel))
    inflow->moments_held_up++;
  inflow->moments_held_up = 0;
  zmq_msg_close(&copy);
}

bool sino_inflow_is_held_up(SinoInflow *inflow) {
  return inflow->moments_held_up > PATIENCE_MS / MOMENT_MS;
}

GPtrArray *sino_inflow_receive(SinoInflow *inflow, GCancellable *cancel) {
  if (inflow->udp)
    return receive_datagram(inflow);
  if (zmq_poll(&(zmq_pollitem_t){.socket = inflow->socket, .events = ZMQ_POLLIN}, 1, MOMENT_MS) <=
      0) {
    if (inflow->monitor)
      stay_connected(inflow);
    return NULL;
  }
  GPtrArray *parts = new_parts();
  for (bool more = true; more;) {
    zmq_msg_t *part = g_new(zmq_msg_t, 1);
    zmq_msg_init(part);
    more = zmq_msg_recv(part, inflow->socket, 0) >= 0 && zmq_msg_more(part);
    if (inflow->forward)
      forward(inflow, part, cancel);
    if (parts->len < SINO_MAX_PARTS)
      g_ptr_array_add(parts, g_bytes_new_with_free_func(zmq_msg_data(part), zmq_msg_size(part),
                                                        free_part, part));
    else
      free_part(part);
  }
  return parts;
}
