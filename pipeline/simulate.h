/* What the two halves of `sinoflow simulate` share. */
#pragma once

#include "formats/simulated.h"
#include "job/json.h"
#include "job/options.h"

/* The file to write: `operand`, which may be NULL, or the out option. NULL if it is not to be had.
 */
const char *sino_simulate_path(const char *operand, const SinoOptionValue *out, bool overwrite,
                               SinoError *error);

/* Writes PATH.truth.json, or for "-" to standard error. */
bool sino_simulate_write_truth(const char *path, JsonObject *truth, SinoError *error);

/* Prints the truth and the options that a receiver needs, and then sends the recording. */
bool sino_feed_pulsar(const char *address, const SinoRecording *recording, SinoError *error);

/* Takes "ct" as argv[0]. */
bool sino_simulate_ct(char **argv, SinoError *error);
