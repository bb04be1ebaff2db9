/* The monitor's HTTP server, on the loopback interface. It has a thread of its own, which waits for
 * no client. */
#pragma once

#include "monitor/board.h"

typedef struct SinoServer SinoServer;

/* Port 0 takes a free one. `board` must outlive the server. */
SinoServer *sino_server_open(int port, SinoBoard *board, SinoError *error);
void sino_server_close(SinoServer *server);

int sino_server_port(const SinoServer *server);
