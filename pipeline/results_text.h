/* What a job says on standard output once it has ended. */
#pragma once

#include "job/settings.h"

void sino_print_results(SinoJobKind kind, const SinoOptions *settings);
