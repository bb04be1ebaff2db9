#include "net/socket.h"

#include <errno.h>
#include <gio/gio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
#include <zmq.h>

enum {
  LINGER_MS = 500,
  MAX_REQUEST_BYTES = 64 << 10, /* of a frame that a server takes */
  MAX_FRAME_BYTES = 64 << 20,
};

/* The frames of a request to the authenticator, from ZeroMQ's RFC 27. */
enum { ZAP_VERSION, ZAP_REQUEST_ID, ZAP_KEY = 6, ZAP_FRAMES };

struct SinoSocket {
  void *context, *zmq;
  char endpoint[256];
  GThread *guard; /* which alone uses the next two */
  void *zap;
  GArray *allowed;
};

bool sino_endpoint_is_local(const char *endpoint) {
  if (!g_str_has_prefix(endpoint, "tcp://"))
    return g_str_has_prefix(endpoint, "ipc://");
  const char *start = endpoint + strlen("tcp://"), *port = strrchr(start, ':');
  g_autofree char *host = g_strndup(start, port ? (size_t)(port - start) : 0);
  g_autoptr(GInetAddress) address = g_inet_address_new_from_string(host);
  return address ? g_inet_address_get_is_loopback(address)
                 : g_strv_contains((const char *[]){"localhost", "lo", "[::1]", NULL}, host);
}

bool sino_endpoint_check(const char *endpoint, SinoError *error) {
  const char *port = strrchr(endpoint, ':');
  if (g_str_has_prefix(endpoint, "ipc://") ||
      (g_str_has_prefix(endpoint, "tcp://") &&
       (g_str_equal(port, ":*") || g_ascii_string_to_unsigned(port + 1, 10, 0, 65535, NULL, NULL))))
    return true;
  return SINO_REFUSE(error, "\"%s\" is not an endpoint. Write tcp://127.0.0.1:5556 or ipc://PATH.",
                     endpoint);
}

GPtrArray *sino_frames_new(void) {
  return g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
}

void sino_frames_add_text(GPtrArray *frames, const char *text) {
  g_ptr_array_add(frames, g_bytes_new(text, strlen(text)));
}

static void release_frame(void *data, void *bytes) {
  (void)data;
  g_bytes_unref(bytes);
}

static void send_frames(void *zmq, const GPtrArray *frames) {
  for (guint i = 0; i < frames->len; i++) {
    GBytes *bytes = frames->pdata[i];
    zmq_msg_t frame;
    if (g_bytes_get_size(bytes))
      zmq_msg_init_data(&frame, (void *)g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
                        release_frame, g_bytes_ref(bytes));
    else
      zmq_msg_init(&frame);
    int flags = ZMQ_DONTWAIT | (i + 1 < frames->len ? ZMQ_SNDMORE : 0);
    while (zmq_msg_send(&frame, zmq, flags) < 0 && errno == EINTR)
      ;
    zmq_msg_close(&frame);
  }
}

/* NULL once the context has ended. */
static GPtrArray *receive_frames(void *zmq, guint most_frames) {
  g_autoptr(GPtrArray) frames = sino_frames_new();
  for (bool more = true; more;) {
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    bool ok = zmq_msg_recv(&frame, zmq, 0) >= 0;
    if (!ok && errno != EINTR)
      return NULL;
    if (ok && frames->len < most_frames)
      g_ptr_array_add(frames, g_bytes_new(zmq_msg_data(&frame), zmq_msg_size(&frame)));
    more = !ok || zmq_msg_more(&frame);
    zmq_msg_close(&frame);
  }
  return g_steal_pointer(&frames);
}

static bool is_allowed(const GArray *allowed, GBytes *key) {
  for (guint i = 0; i < allowed->len && g_bytes_get_size(key) == SINO_KEY_BYTES; i++)
    if (!memcmp(&g_array_index(allowed, SinoKey, i), g_bytes_get_data(key, NULL), SINO_KEY_BYTES))
      return true;
  return false;
}

/* Without this, CURVE admits any key. */
static gpointer guard(gpointer data) {
  SinoSocket *socket = data;
  for (GPtrArray *frames = NULL; (frames = receive_frames(socket->zap, ZAP_FRAMES));) {
    bool admits = frames->len == ZAP_FRAMES && is_allowed(socket->allowed, frames->pdata[ZAP_KEY]);
    g_ptr_array_set_size(frames, ZAP_REQUEST_ID + 1);
    const char *verdict[] = {admits ? "200" : "400", "", "", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(verdict); i++)
      sino_frames_add_text(frames, verdict[i]);
    send_frames(socket->zap, frames);
    g_ptr_array_unref(frames);
  }
  zmq_close(socket->zap);
  return NULL;
}

static bool set_int(void *zmq, int option, int value) {
  return zmq_setsockopt(zmq, option, &value, sizeof value) == 0;
}

static bool set_key(SinoSocket *socket, int option, const void *key) {
  return zmq_setsockopt(socket->zmq, option, key, SINO_KEY_BYTES) == 0;
}

static bool secure_server(SinoSocket *socket, const SinoKeys *keys) {
  socket->zap = zmq_socket(socket->context, ZMQ_REP);
  if (!socket->zap)
    return false;
  bool ok =
      set_int(socket->zap, ZMQ_LINGER, 0) && zmq_bind(socket->zap, "inproc://zeromq.zap.01") == 0;
  socket->allowed = g_array_ref(keys->peers);
  socket->guard = g_thread_new("sino-guard", guard, socket);
  return ok && zmq_setsockopt(socket->zmq, ZMQ_ZAP_DOMAIN, "sinoflow", strlen("sinoflow")) == 0 &&
         set_int(socket->zmq, ZMQ_CURVE_SERVER, 1) &&
         set_key(socket, ZMQ_CURVE_SECRETKEY, &keys->secret);
}

static bool secure_client(SinoSocket *socket, const SinoKeys *keys) {
  return set_key(socket, ZMQ_CURVE_SERVERKEY, keys->peers->data) &&
         set_key(socket, ZMQ_CURVE_PUBLICKEY, &keys->public) &&
         set_key(socket, ZMQ_CURVE_SECRETKEY, &keys->secret);
}

static bool open_socket(SinoSocket *socket, int type, const char *endpoint, int linger_ms,
                        int64_t frame_bytes) {
  g_strlcpy(socket->endpoint, endpoint, sizeof socket->endpoint);
  socket->context = zmq_ctx_new();
  socket->zmq = socket->context ? zmq_socket(socket->context, type) : NULL;
  return socket->zmq && set_int(socket->zmq, ZMQ_LINGER, linger_ms) &&
         set_int(socket->zmq, ZMQ_IPV6, g_str_has_prefix(endpoint, "tcp://[")) &&
         zmq_setsockopt(socket->zmq, ZMQ_MAXMSGSIZE, &frame_bytes, sizeof frame_bytes) == 0;
}

void sino_socket_free(SinoSocket *socket) {
  if (socket->zmq)
    zmq_close(socket->zmq);
  while (socket->context && zmq_ctx_term(socket->context) != 0 && errno == EINTR)
    ;
  if (socket->guard) {
    g_thread_join(socket->guard);
    g_array_unref(socket->allowed);
  }
  g_free(socket);
}

static SinoSocket *cannot(const char *purpose, const char *endpoint, int cause, SinoError *error) {
  bool is_system = cause == EADDRINUSE || cause == EACCES || cause == EMFILE;
  sino_error_set(error, is_system ? SINO_ERROR_SYSTEM : SINO_ERROR_INPUT, "cannot %s %s: %s.",
                 purpose, endpoint,
                 cause == ENOTSOCK ? "that is a file, and not a socket" : zmq_strerror(cause));
  return NULL;
}

/* ZeroMQ deletes whatever is at an ipc path: another's socket, or any file. Returns an errno. */
static int ipc_obstacle(const char *path) {
  struct stat status;
  if (stat(path, &status) != 0)
    return 0;
  if (!S_ISSOCK(status.st_mode))
    return ENOTSOCK;
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  g_strlcpy(address.sun_path, path, sizeof address.sun_path);
  int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  bool live = connect(probe, (struct sockaddr *)&address, sizeof address) == 0;
  close(probe);
  return live ? EADDRINUSE : 0;
}

SinoSocket *sino_socket_bind(int type, const char *endpoint, const SinoKeys *keys, int queued,
                             const char *purpose, SinoError *error) {
  const char *local = "tcp://localhost:";
  g_autofree char *address = g_str_has_prefix(endpoint, local) /* a bind resolves no names */
                                 ? g_strconcat("tcp://127.0.0.1:", endpoint + strlen(local), NULL)
                                 : g_strdup(endpoint);
  if (!sino_endpoint_check(address, error))
    return NULL;
  int obstacle = g_str_has_prefix(address, "ipc://") ? ipc_obstacle(address + strlen("ipc://")) : 0;
  if (obstacle)
    return cannot(purpose, endpoint, obstacle, error);
  g_autoptr(SinoSocket) socket = g_new0(SinoSocket, 1);
  if (!open_socket(socket, type, address, LINGER_MS, MAX_REQUEST_BYTES) ||
      !set_int(socket->zmq, ZMQ_SNDHWM, queued) || (keys && !secure_server(socket, keys)) ||
      zmq_bind(socket->zmq, address) != 0)
    return cannot(purpose, endpoint, errno, error);
  zmq_getsockopt(socket->zmq, ZMQ_LAST_ENDPOINT, socket->endpoint,
                 &(size_t){sizeof socket->endpoint});
  return g_steal_pointer(&socket);
}

SinoSocket *sino_socket_connect(int type, const char *endpoint, const SinoKeys *keys,
                                const char *purpose, SinoError *error) {
  if (!sino_endpoint_check(endpoint, error))
    return NULL;
  g_autoptr(SinoSocket) socket = g_new0(SinoSocket, 1);
  /* Keepalives notice a server whose machine lost power, which closes no connection. */
  if (!open_socket(socket, type, endpoint, 0, MAX_FRAME_BYTES) ||
      !set_int(socket->zmq, ZMQ_TCP_KEEPALIVE, 1) ||
      !set_int(socket->zmq, ZMQ_TCP_KEEPALIVE_IDLE, 10) ||
      !set_int(socket->zmq, ZMQ_TCP_KEEPALIVE_INTVL, 5) || (keys && !secure_client(socket, keys)) ||
      zmq_connect(socket->zmq, endpoint) != 0)
    return cannot(purpose, endpoint, errno, error);
  return g_steal_pointer(&socket);
}

const char *sino_socket_endpoint(const SinoSocket *socket) {
  return socket->endpoint;
}

void sino_socket_subscribe(SinoSocket *socket, const char *prefix) {
  zmq_setsockopt(socket->zmq, ZMQ_SUBSCRIBE, prefix, strlen(prefix));
}

void sino_socket_send(SinoSocket *socket, const GPtrArray *frames) {
  /* This takes in new subscriptions and freed room, which a send does only now and then. */
  zmq_getsockopt(socket->zmq, ZMQ_EVENTS, &(int){0}, &(size_t){sizeof(int)});
  send_frames(socket->zmq, frames);
}

GPtrArray *sino_socket_receive(SinoSocket *socket, int timeout_ms, guint most_frames) {
  zmq_pollitem_t item = {.socket = socket->zmq, .events = ZMQ_POLLIN};
  return zmq_poll(&item, 1, timeout_ms) > 0 ? receive_frames(socket->zmq, most_frames) : NULL;
}
