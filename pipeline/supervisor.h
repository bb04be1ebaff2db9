/* Tells systemd how a service is doing, by the protocol of sd_notify(3). Without NOTIFY_SOCKET, all
 * of these do nothing. Only the main thread may call them. */
#pragma once

/* Takes systemd's variables out of the environment, so that no child speaks for the service. It
 * must come before any thread is made. */
void sino_supervisor_init(void);

/* Says that the service is ready. From then on, the default main context feeds the watchdog. */
void sino_supervisor_ready(void);

void sino_supervisor_stopping(void);
