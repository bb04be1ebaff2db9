/* --plan: what a job would do, without doing it. */
#pragma once

#include "job/settings.h"

/* Reads the input's headers, and prints the plan of each observation. */
bool sino_print_plans(SinoJobKind kind, const SinoOptions *settings, SinoError *error);
