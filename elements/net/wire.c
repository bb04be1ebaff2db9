#include "net/wire.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
#include <zmq.h>

enum {
  LINGER_MS = 1000,
  QUEUED_MESSAGES = 256,
  /* A waiting subscriber retries every 100 to 200 ms, and gets nothing that is sent before. */
  SETTLE_US = 300000,
  MAX_FRAME_BYTES = 64 << 20,
};

typedef struct {
  void *context, *socket;
} Socket;

struct SinoPublisher {
  Socket zmq;
  char endpoint[256];
  char *source;
  GHashTable *last_seq; /* by topic */
  gint64 settled_us;
};

struct SinoSubscriber {
  Socket zmq;
};

static Socket open_socket(int type, int linger_ms) {
  Socket zmq = {.context = zmq_ctx_new()};
  zmq.socket = zmq_socket(zmq.context, type);
  zmq_setsockopt(zmq.socket, ZMQ_LINGER, &linger_ms, sizeof linger_ms);
  zmq_setsockopt(zmq.socket, ZMQ_MAXMSGSIZE, &(int64_t){MAX_FRAME_BYTES}, sizeof(int64_t));
  return zmq;
}

static void close_socket(Socket zmq) {
  zmq_close(zmq.socket);
  while (zmq_ctx_term(zmq.context) != 0 && errno == EINTR)
    ;
}

static bool check_endpoint(const char *endpoint, SinoError *error) {
  const char *port = strrchr(endpoint, ':');
  if (g_str_has_prefix(endpoint, "ipc://") ||
      (g_str_has_prefix(endpoint, "tcp://") &&
       (g_str_equal(port, ":*") || g_ascii_string_to_unsigned(port + 1, 10, 0, 65535, NULL, NULL))))
    return true;
  return SINO_REFUSE(error, "\"%s\" is not an endpoint. Write tcp://127.0.0.1:5556 or ipc://PATH.",
                     endpoint);
}

/* ZeroMQ deletes whatever is at an ipc path: another publisher's socket, or any file. */
static bool check_ipc_path(const char *path, SinoError *error) {
  struct stat status;
  if (stat(path, &status) != 0)
    return true;
  if (!S_ISSOCK(status.st_mode))
    return SINO_REFUSE(error, "cannot publish on ipc://%s: that is a file, and not a socket.",
                       path);
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  g_strlcpy(address.sun_path, path, sizeof address.sun_path);
  int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  bool live = connect(probe, (struct sockaddr *)&address, sizeof address) == 0;
  close(probe);
  return !live || SINO_FAIL(error, "cannot publish on ipc://%s: %s.", path, g_strerror(EADDRINUSE));
}

static bool bind_to(SinoPublisher *publisher, const char *endpoint, SinoError *error) {
  const char *local = "tcp://localhost:";
  g_autofree char *address = g_str_has_prefix(endpoint, local) /* a bind resolves no names */
                                 ? g_strconcat("tcp://127.0.0.1:", endpoint + strlen(local), NULL)
                                 : g_strdup(endpoint);
  if (!check_endpoint(address, error) ||
      (g_str_has_prefix(address, "ipc://") && !check_ipc_path(address + strlen("ipc://"), error)))
    return false;
  void *socket = publisher->zmq.socket;
  zmq_setsockopt(socket, ZMQ_SNDHWM, &(int){QUEUED_MESSAGES}, sizeof(int));
  if (zmq_bind(socket, address) != 0) {
    sino_error_set(error,
                   errno == EADDRINUSE || errno == EACCES ? SINO_ERROR_SYSTEM : SINO_ERROR_INPUT,
                   "cannot publish on %s: %s.", endpoint, zmq_strerror(errno));
    return false;
  }
  zmq_getsockopt(socket, ZMQ_LAST_ENDPOINT, publisher->endpoint,
                 &(size_t){sizeof publisher->endpoint});
  publisher->settled_us = g_get_monotonic_time() + SETTLE_US;
  return true;
}

SinoPublisher *sino_publisher_new(const char *endpoint, SinoError *error) {
  SinoPublisher *publisher = g_new0(SinoPublisher, 1);
  publisher->zmq = open_socket(ZMQ_PUB, LINGER_MS);
  publisher->source = g_uuid_string_random();
  publisher->last_seq = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  if (!bind_to(publisher, endpoint, error))
    g_clear_pointer(&publisher, sino_publisher_free);
  return publisher;
}

void sino_publisher_free(SinoPublisher *publisher) {
  close_socket(publisher->zmq);
  g_hash_table_unref(publisher->last_seq);
  g_free(publisher->source);
  g_free(publisher);
}

const char *sino_publisher_endpoint(const SinoPublisher *publisher) {
  return publisher->endpoint;
}

static bool send_frame(void *socket, const void *bytes, size_t length, bool more) {
  int result = 0;
  do
    result = zmq_send(socket, bytes, length, more ? ZMQ_SNDMORE : 0);
  while (result < 0 && errno == EINTR);
  return result >= 0;
}

bool sino_publisher_send(SinoPublisher *publisher, const char *topic, JsonObject *body,
                         GBytes *const *attachments, SinoError *error) {
  uint64_t *seq = g_hash_table_lookup(publisher->last_seq, topic);
  if (!seq) {
    seq = g_new0(uint64_t, 1);
    g_hash_table_insert(publisher->last_seq, g_strdup(topic), seq);
  }
  g_autoptr(JsonObject) message = json_object_new();
  sino_json_count(message, "schema", SINO_WIRE_SCHEMA);
  sino_json_text(message, "source", publisher->source);
  sino_json_count(message, "seq", ++*seq);
  sino_json_copy_members(message, body);
  g_autofree char *json = sino_json_print(message, FALSE);

  gint64 early_us = publisher->settled_us - g_get_monotonic_time();
  if (early_us > 0)
    g_usleep((gulong)early_us);
  void *socket = publisher->zmq.socket;
  /* This takes in subscriptions that have just arrived, which a send does only now and then. */
  zmq_getsockopt(socket, ZMQ_EVENTS, &(int){0}, &(size_t){sizeof(int)});
  bool ok = send_frame(socket, topic, strlen(topic), true) &&
            send_frame(socket, json, strlen(json), attachments && *attachments);
  for (; ok && attachments && *attachments; attachments++)
    ok = send_frame(socket, g_bytes_get_data(*attachments, NULL), g_bytes_get_size(*attachments),
                    attachments[1] != NULL);
  return ok ||
         SINO_FAIL(error, "cannot publish on %s: %s.", publisher->endpoint, zmq_strerror(errno));
}

SinoSubscriber *sino_subscriber_new(const char *endpoint, const char *topic, SinoError *error) {
  if (!check_endpoint(endpoint, error))
    return NULL;
  SinoSubscriber *subscriber = g_new(SinoSubscriber, 1);
  subscriber->zmq = open_socket(ZMQ_SUB, 0);
  zmq_setsockopt(subscriber->zmq.socket, ZMQ_SUBSCRIBE, topic, strlen(topic));
  if (zmq_connect(subscriber->zmq.socket, endpoint) != 0) {
    sino_error_set(error, SINO_ERROR_INPUT, "cannot subscribe to %s: %s.", endpoint,
                   zmq_strerror(errno));
    g_clear_pointer(&subscriber, sino_subscriber_free);
  }
  return subscriber;
}

void sino_subscriber_free(SinoSubscriber *subscriber) {
  close_socket(subscriber->zmq);
  g_free(subscriber);
}

JsonObject *sino_subscriber_receive(SinoSubscriber *subscriber, int timeout_ms) {
  void *socket = subscriber->zmq.socket;
  if (zmq_poll(&(zmq_pollitem_t){.socket = socket, .events = ZMQ_POLLIN}, 1, timeout_ms) <= 0)
    return NULL;
  g_autofree char *topic = NULL;
  g_autoptr(JsonObject) body = NULL;
  g_autoptr(JsonObject) message = json_object_new();
  g_autoptr(JsonArray) sizes = json_array_new();
  for (int index = 0, more = 1; more; index++) {
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    more = zmq_msg_recv(&frame, socket, 0) >= 0 && zmq_msg_more(&frame);
    if (index == 0)
      topic = g_strndup(zmq_msg_data(&frame), zmq_msg_size(&frame));
    else if (index == 1)
      body = sino_json_parse(zmq_msg_data(&frame), zmq_msg_size(&frame));
    else
      json_array_add_int_element(sizes, (gint64)zmq_msg_size(&frame));
    zmq_msg_close(&frame);
  }
  if (!body)
    return NULL;
  sino_json_text(message, "topic", topic);
  sino_json_copy_members(message, body);
  json_object_set_array_member(message, "attachment_bytes", g_steal_pointer(&sizes));
  return g_steal_pointer(&message);
}
