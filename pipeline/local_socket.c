/* An address holds only 107 bytes of path, so each goes through a descriptor in /proc. */
#include "local_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static struct sockaddr_un address_of(int fd, const char *name) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d%s", fd, name);
  return address;
}

static void close_keeping_errno(int fd) {
  int cause = errno;
  if (fd >= 0)
    close(fd);
  errno = cause;
}

int sino_local_connect(const char *path, int timeout_s) {
  int file = open(path, O_PATH | O_CLOEXEC);
  int fd = file < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  struct sockaddr_un address = address_of(file, "");
  struct timeval timeout = {.tv_sec = timeout_s};
  bool ok = fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0 &&
            setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0 &&
            connect(fd, (struct sockaddr *)&address, sizeof address) == 0;
  close_keeping_errno(file);
  if (!ok)
    close_keeping_errno(fd);
  return ok ? fd : -1;
}

static bool check_is_free(const char *path, SinoError *error) {
  GStatBuf status;
  if (g_lstat(path, &status) != 0)
    return true;
  if (!S_ISSOCK(status.st_mode))
    return SINO_REFUSE(error, "%s is there, and is not a socket. Choose another --control.", path);
  int fd = sino_local_connect(path, 1);
  close_keeping_errno(fd);
  return (fd < 0 && (errno == ECONNREFUSED || errno == ENOENT)) ||
         SINO_REFUSE(error,
                     "%s: another sinoflow is listening there. Choose another --out or --control.",
                     path);
}

/* No one can connect before listen(), and by then the mode is set. The socket then takes its name,
 * so whoever sees it there can use it. */
static bool listen_in(SinoListener *listener, int folder, const char *path) {
  g_autofree char *name = g_strdup_printf("/.sinoflow-socket-%08x", g_random_int());
  struct sockaddr_un address = address_of(folder, name);
  GStatBuf status = {0};
  if (bind(listener->fd, (struct sockaddr *)&address, sizeof address) != 0)
    return false;
  bool ok = g_chmod(address.sun_path, 0600) == 0 && listen(listener->fd, SOMAXCONN) == 0 &&
            g_lstat(address.sun_path, &status) == 0 && g_rename(address.sun_path, path) == 0;
  listener->inode = status.st_ino;
  int cause = errno;
  if (!ok)
    g_unlink(address.sun_path);
  errno = cause;
  return ok;
}

bool sino_listener_open(SinoListener *listener, const char *path, SinoError *error) {
  *listener = (SinoListener){.fd = -1};
  if (!check_is_free(path, error))
    return false;
  g_autofree char *parent = g_path_get_dirname(path);
  int folder = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (folder >= 0)
    listener->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (listener->fd >= 0 && listen_in(listener, folder, path))
    listener->path = g_strdup(path);
  close_keeping_errno(folder);
  return listener->path ||
         SINO_FAIL(error, "%s: cannot make this socket: %s.", path, g_strerror(errno));
}

void sino_listener_close(SinoListener *listener) {
  GStatBuf status;
  if (listener->path && g_lstat(listener->path, &status) == 0 && status.st_ino == listener->inode)
    g_unlink(listener->path);
  if (listener->fd >= 0)
    close(listener->fd);
  g_free(listener->path);
}

bool sino_peer_is_owner(int fd) {
  struct ucred peer;
  socklen_t size = sizeof peer;
  return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         (peer.uid == geteuid() || peer.uid == 0);
}
