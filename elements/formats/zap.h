/* Lists of frequencies to ignore. The extension tells the format:
 *
 *     .birds    frequency width [harmonics [grow [bary]]]    PRESTO
 *     .zaplist  [B]frequency width                           PRESTO
 *     .zap      low high                                     Einstein@Home
 */
#pragma once

#include "device/error.h"

#include <glib.h>

/* Returns an array of SinoZap. A line in the other time frame from the data's is widened by the
 * most that Earth's motion can shift it. */
GArray *sino_zap_read(const char *path, bool data_barycentric, SinoError *error);
