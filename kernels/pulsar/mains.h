/* Tells which signals could be mains hum. A pulsar may spin at such a frequency too, so they are
 * marked and never dropped. */
#pragma once

#include "pulsar/refine.h"

SINO_BEGIN_DECLS

/* Sets `may_be_hum` in those of a window's signals that could be. */
void sino_mark_hum(SinoPulsar *signals, size_t count, double span_s);

SINO_END_DECLS
