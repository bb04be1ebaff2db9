/* Each opens an input as the program does, and aborts if what it is told breaks a stated limit. */
#pragma once

#include "job/stream.h"

/* Reads the first spectra too. */
void fuzz_read_radio(const char *path);

/* `option` is set to `value` first. */
void fuzz_open_scan(const char *path, SinoSetting option, const char *value);
