#include "supervisor.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static struct sockaddr_un address = {AF_UNIX};
static socklen_t address_bytes; /* 0 if there is no one to tell */
static guint64 watchdog_us;

static guint64 number_in(const char *variable) {
  return g_getenv(variable) ? g_ascii_strtoull(g_getenv(variable), NULL, 10) : 0;
}

void sino_supervisor_init(void) {
  const char *path = g_getenv("NOTIFY_SOCKET");
  if (path && (*path == '/' || *path == '@') && strlen(path) < sizeof address.sun_path) {
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    if (*path == '@') /* an abstract name */
      address.sun_path[0] = 0;
    address_bytes = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path));
  }
  if (!g_getenv("WATCHDOG_PID") || number_in("WATCHDOG_PID") == (guint64)getpid())
    watchdog_us = number_in("WATCHDOG_USEC");
  g_unsetenv("NOTIFY_SOCKET");
  g_unsetenv("WATCHDOG_USEC");
  g_unsetenv("WATCHDOG_PID");
}

static void tell(const char *message) {
  int fd = address_bytes ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
  if (fd < 0)
    return;
  sendto(fd, message, strlen(message), MSG_DONTWAIT | MSG_NOSIGNAL, (struct sockaddr *)&address,
         address_bytes);
  close(fd);
}

static gboolean feed(gpointer unused) {
  (void)unused;
  tell("WATCHDOG=1");
  return G_SOURCE_CONTINUE;
}

void sino_supervisor_ready(void) {
  static bool is_ready;
  if (is_ready || !address_bytes)
    return;
  is_ready = true;
  tell("READY=1");
  if (watchdog_us) /* three times within its limit */
    g_timeout_add((guint)CLAMP(watchdog_us / 3000, 1, 60000), feed, NULL);
}

void sino_supervisor_stopping(void) {
  tell("STOPPING=1");
}
