/* Checks JSON before json-glib sees it. That descends the stack without limit, aborts on half a
 * surrogate pair, and leaks on some of what it takes beyond the standard. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { SINO_MAX_JSON_DEPTH = 64 };

/* Whether `text` is one value by RFC 8259, nested no deeper than SINO_MAX_JSON_DEPTH. Its strings
 * may hold any bytes. */
bool sino_json_is_well_formed(const char *text, size_t length);
