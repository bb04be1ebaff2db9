/* Bounds the views that windows keep alive, whatever queues and consumers hold on to them. */
#pragma once

#include <gst/gst.h>

typedef struct SinoRation SinoRation;

SinoRation *sino_ration_new(size_t most);
/* Blocks may outlive this. */
void sino_ration_unref(SinoRation *ration);

/* Waits until there is room for a block of `count`, and counts it until it is freed. */
void sino_ration_take(SinoRation *ration, GstBuffer *block, size_t count);
