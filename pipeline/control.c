#include "control.h"
#include "formats/results.h"
#include "job/obey.h"
#include "local_socket.h"

#include <errno.h>
#include <glib-unix.h>
#include <glib/gstdio.h>
#include <sys/socket.h>

enum { PROTOCOL_VERSION = 1, MOST_CLIENTS = 16 };

struct SinoControl {
  SinoSubject subject;
  SinoListener listener;
  guint watch;
  GQueue clients;  /* the one that has been silent longest is first */
  GPtrArray *made; /* folders, the innermost first */
};

typedef struct {
  SinoControl *control;
  int fd;
  guint watch;
  size_t length;
  char bytes[SINO_MAX_ORDER_BYTES];
} Client;

char *sino_control_path(const char *given, const char *out) {
  return given ? g_strdup(given) : g_build_filename(out, "control.sock", NULL);
}

static void drop(Client *client) {
  g_queue_remove(&client->control->clients, client);
  g_source_remove(client->watch);
  close(client->fd);
  g_free(client);
}

/* Fails if the client has left too many replies unread. */
static bool reply(int fd, JsonObject *status, const char *refusal) {
  g_autoptr(JsonObject) object = json_object_new();
  sino_json_count(object, "version", PROTOCOL_VERSION);
  json_object_set_boolean_member(object, "ok", !refusal);
  if (refusal)
    sino_json_text(object, "error", refusal);
  if (status)
    json_object_set_object_member(object, "status", json_object_ref(status));
  g_autofree char *json = sino_json_print(object, FALSE), *line = g_strconcat(json, "\n", NULL);
  return send(fd, line, strlen(line), MSG_NOSIGNAL) == (ssize_t)strlen(line);
}

static bool answer_lines(Client *client) {
  for (char *end = NULL; (end = memchr(client->bytes, '\n', client->length));) {
    *end++ = 0;
    g_autoptr(JsonObject) status = NULL;
    SinoError error = {0};
    bool ok = sino_obey(&client->control->subject, client->bytes, &status, &error);
    if (!reply(client->fd, status, ok ? NULL : error.message))
      return false;
    client->length -= (size_t)(end - client->bytes);
    memmove(client->bytes, end, client->length);
  }
  if (client->length == sizeof client->bytes)
    reply(client->fd, NULL, "the order is too long.");
  return client->length < sizeof client->bytes;
}

static gboolean on_bytes(int fd, GIOCondition condition, gpointer data) {
  (void)condition;
  Client *client = data;
  ssize_t count =
      recv(fd, client->bytes + client->length, sizeof client->bytes - client->length, 0);
  if (count < 0 && (errno == EAGAIN || errno == EINTR))
    return G_SOURCE_CONTINUE;
  client->length += (size_t)MAX(count, 0);
  g_queue_remove(&client->control->clients, client);
  g_queue_push_tail(&client->control->clients, client);
  if (count <= 0 || !answer_lines(client))
    drop(client);
  return G_SOURCE_CONTINUE;
}

static gboolean on_connection(int listener, GIOCondition condition, gpointer data) {
  (void)condition;
  SinoControl *control = data;
  int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (fd < 0)
    return G_SOURCE_CONTINUE;
  if (!sino_peer_is_owner(fd)) {
    reply(fd, NULL, "only the user who runs this job may control it.");
    close(fd);
    return G_SOURCE_CONTINUE;
  }
  if (control->clients.length == MOST_CLIENTS)
    drop(g_queue_peek_head(&control->clients));
  Client *client = g_new(Client, 1);
  *client = (Client){control, fd, g_unix_fd_add(fd, G_IO_IN, on_bytes, client)};
  g_queue_push_tail(&control->clients, client);
  return G_SOURCE_CONTINUE;
}

static bool make_folder(SinoControl *control, const char *out, SinoError *error) {
  if (!sino_results_check(out, error))
    return false;
  char *folder = g_canonicalize_filename(out, NULL);
  for (; !g_file_test(folder, G_FILE_TEST_EXISTS) && folder[1]; folder = g_path_get_dirname(folder))
    g_ptr_array_add(control->made, folder);
  g_free(folder);
  return g_mkdir_with_parents(out, 0777) == 0 ||
         SINO_FAIL(error, "%s: cannot make this folder: %s.", out, g_strerror(errno));
}

static bool is_in(const char *path, const char *folder) {
  g_autofree char *file = g_canonicalize_filename(path, NULL), *parent = g_path_get_dirname(file),
                  *wanted = g_canonicalize_filename(folder, NULL);
  return g_str_equal(parent, wanted);
}

SinoControl *sino_control_open(SinoJobKind kind, const SinoOptions *settings, SinoError *error) {
  SinoControl *control = g_new(SinoControl, 1);
  *control = (SinoControl){
      .subject.kind = kind, .listener.fd = -1, .made = g_ptr_array_new_with_free_func(g_free)};
  const char *out = settings->at[SINO_SET_OUT].text;
  g_autofree char *path = sino_control_path(settings->at[SINO_SET_CONTROL].text, out);
  if ((is_in(path, out) && !make_folder(control, out, error)) ||
      !sino_listener_open(&control->listener, path, error))
    g_clear_pointer(&control, sino_control_close);
  return control;
}

void sino_control_serve(SinoControl *control, SinoJob *job) {
  control->subject.job = job;
  control->watch = g_unix_fd_add(control->listener.fd, G_IO_IN, on_connection, control);
}

void sino_control_close(SinoControl *control) {
  while (control->clients.length)
    drop(g_queue_peek_head(&control->clients));
  g_clear_handle_id(&control->watch, g_source_remove);
  sino_listener_close(&control->listener);
  for (guint i = 0; i < control->made->len; i++)
    g_rmdir(control->made->pdata[i]);
  g_ptr_array_unref(control->made);
  g_free(control);
}
