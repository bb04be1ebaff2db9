/* Small text files, as people really save them. */
#pragma once

#include "device/error.h"

#include <glib.h>

/* Returns the file's lines in UTF-8, without their ends, for the caller to free. It takes UTF-8 and
 * UTF-16 with or without a byte-order mark, Windows-1252, and any kind of line end. No-break spaces
 * and typographic minus signs become plain ones. */
GStrv sino_text_lines(const char *path, SinoError *error);

/* Cuts a comment and surrounding spaces from `line`, in place. A comment starts with # or ; at the
 * line's start, or with # after a space, unless it is in a quoted value after an =. */
char *sino_text_content(char *line);

/* Reads records of `width` numbers, one to a line, into an array of doubles. Single numbers may
 * also share lines. Spaces, commas or semicolons divide them. Headings may come first, a first or
 * last column that counts the lines is left out, and a comma that can only be a decimal one is
 * taken so.
 */
GArray *sino_text_table(const char *path, size_t width, SinoError *error);
