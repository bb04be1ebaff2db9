/* The module, and what its sensors say, from sysfs. SINOFLOW_SYSFS names another root than /sys. */
#pragma once

#include "job/json.h"

/* Adds `module`, which may be null, and `temperatures_c`, `clocks_mhz` and `power_w`, which have a
 * member for each sensor that answers. It may take some milliseconds. */
void sino_platform_describe(JsonObject *object);
