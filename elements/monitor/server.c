#include "monitor/server.h"
#include "monitor/routes.h"

#include <arpa/inet.h>
#include <errno.h>
#include <microhttpd.h>
#include <unistd.h>

enum { MOST_CLIENTS = 128, IDLE_S = 15, MOST_BODY_BYTES = 256 };

struct SinoServer {
  struct MHD_Daemon *daemon;
  SinoRoutes routes;
  int port;
};

typedef struct {
  size_t length; /* of all that came */
  char text[MOST_BODY_BYTES + 1];
} Body;

/* The page loads nothing from elsewhere, and no other page may frame it or take its pictures. */
static const char *const HEADERS[][2] = {
    {"Content-Security-Policy", "default-src 'self'; base-uri 'none'; frame-ancestors 'none'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cache-Control", "no-store"}};

static enum MHD_Result reply(struct MHD_Connection *connection, SinoAnswer answer) {
  g_autoptr(GBytes) body = answer.body;
  struct MHD_Response *response = MHD_create_response_from_buffer(
      g_bytes_get_size(body), (void *)g_bytes_get_data(body, NULL), MHD_RESPMEM_MUST_COPY);
  if (!response)
    return MHD_NO;
  MHD_add_response_header(response, "Content-Type", answer.type);
  for (size_t i = 0; i < G_N_ELEMENTS(HEADERS); i++)
    MHD_add_response_header(response, HEADERS[i][0], HEADERS[i][1]);
  enum MHD_Result result = MHD_queue_response(connection, answer.code, response);
  MHD_destroy_response(response);
  return result;
}

static const char *header(struct MHD_Connection *connection, const char *name) {
  return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* It is called for the headers, for each part of the body, and once more to answer. */
static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *part,
                                  size_t *part_bytes, void **kept) {
  (void)version;
  Body *body = *kept;
  if (!body) {
    *kept = g_new0(Body, 1);
    return MHD_YES;
  }
  if (*part_bytes) {
    if (body->length + *part_bytes <= MOST_BODY_BYTES)
      memcpy(body->text + body->length, part, *part_bytes);
    body->length += *part_bytes;
    *part_bytes = 0;
    return MHD_YES;
  }
  if (body->length > MOST_BODY_BYTES) {
    static const char words[] = "That is too long.\n";
    return reply(connection, (SinoAnswer){413, "text/plain", g_bytes_new(words, strlen(words))});
  }
  SinoRequest request = {method,
                         path,
                         body->text,
                         header(connection, "Host"),
                         header(connection, "Origin"),
                         header(connection, "Sec-Fetch-Site")};
  return reply(connection, sino_routes_answer(&((SinoServer *)data)->routes, &request));
}

static void on_end(void *data, struct MHD_Connection *connection, void **kept,
                   enum MHD_RequestTerminationCode why) {
  (void)data, (void)connection, (void)why;
  g_clear_pointer(kept, g_free);
}

/* The library would not say why it could not. */
static int listen_on(int *port, SinoError *error) {
  struct sockaddr_in address = {AF_INET, htons((uint16_t)*port), {htonl(INADDR_LOOPBACK)}};
  socklen_t length = sizeof address;
  int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
      bind(fd, (struct sockaddr *)&address, length) == 0 && listen(fd, MOST_CLIENTS) == 0 &&
      getsockname(fd, (struct sockaddr *)&address, &length) == 0) {
    *port = ntohs(address.sin_port);
    return fd;
  }
  sino_error_set(error, SINO_ERROR_SYSTEM,
                 "--monitor %d: cannot listen there: %s. Choose another port.", *port,
                 g_strerror(errno));
  if (fd >= 0)
    close(fd);
  return -1;
}

SinoServer *sino_server_open(int port, SinoBoard *board, SinoError *error) {
  int fd = listen_on(&port, error);
  if (fd < 0)
    return NULL;
  SinoServer *server = g_new(SinoServer, 1);
  *server = (SinoServer){.routes.board = board, .port = port};
  server->daemon =
      MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request,
                       server, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
                       (unsigned)MOST_CLIENTS, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_S,
                       MHD_OPTION_NOTIFY_COMPLETED, on_end, NULL, MHD_OPTION_END);
  if (server->daemon)
    return server;
  sino_error_set(error, SINO_ERROR_SYSTEM, "--monitor %d: the server would not start.", port);
  g_free(server);
  return NULL;
}

void sino_server_close(SinoServer *server) {
  MHD_stop_daemon(server->daemon);
  sino_routes_clear(&server->routes);
  g_free(server);
}

int sino_server_port(const SinoServer *server) {
  return server->port;
}
