/* A sink pad for a source, which hands video frames from upstream's thread to the source's own.
 * It holds one at most, and upstream waits: a camera has few buffers, and counts its own losses. */
#pragma once

#include <gio/gio.h>
#include <gst/gst.h>
#include <stdbool.h>

typedef struct SinoInlet SinoInlet;

/* Adds the pad of the element's "sink" template. The element owns the inlet. Cancelling `cancel`
 * ends every wait, and upstream's stream. */
void sino_inlet_add(GstElement *element, GCancellable *cancel);
SinoInlet *sino_inlet_of(GstElement *element);

/* The next buffer with its caps, or NULL. `*has_ended` tells whether none will ever come. */
GstSample *sino_inlet_take(SinoInlet *inlet, int timeout_ms, bool *has_ended);

/* Ends upstream's stream, as no more will be taken. */
void sino_inlet_close(SinoInlet *inlet);
