#pragma once

#include <glib.h>

/* Holds a GMutex until the scope ends. */
#define SINO_LOCKED(mutex) g_autoptr(GMutexLocker) G_GNUC_UNUSED locker = g_mutex_locker_new(mutex)
