/* Unix stream sockets that only their owner can reach, at paths of any length. */
#pragma once

#include "device/error.h"

#include <sys/types.h>

typedef struct {
  int fd; /* it never blocks */
  char *path;
  ino_t inode;
} SinoListener;

/* Replaces a socket that no one listens on, and refuses anything else that is at `path`. */
bool sino_listener_open(SinoListener *listener, const char *path, SinoError *error);
/* Removes the socket, unless another has taken its place. */
void sino_listener_close(SinoListener *listener);

/* Whether a connection is from this user, or from root. */
bool sino_peer_is_owner(int fd);

/* Returns -1 and sets errno if it fails. Connecting, sending and receiving each give up with EAGAIN
 * after `timeout_s`. */
int sino_local_connect(const char *path, int timeout_s);
