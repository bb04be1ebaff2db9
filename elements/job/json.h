/* Building JSON that is always valid, whatever a header held. */
#pragma once

#include <json-glib/json-glib.h>
#include <stdint.h>

/* NaN and infinities become null. */
void sino_json_number(JsonObject *object, const char *name, double value);
void sino_json_count(JsonObject *object, const char *name, uint64_t value);
/* NULL and "" become null. Bad UTF-8 and control characters are replaced. */
void sino_json_text(JsonObject *object, const char *name, const char *text);
/* Sets `name` to the time now, in ISO 8601. */
void sino_json_utc(JsonObject *object, const char *name);

/* NaN unless the member is there, and is a number. */
double sino_json_get_number(JsonObject *object, const char *name);
/* "" unless the member is there, and is a string. */
const char *sino_json_get_text(JsonObject *object, const char *name);

/* NULL unless the member is there, and is of that kind. These four take a NULL `object`. */
JsonObject *sino_json_get_object(JsonObject *object, const char *name);
JsonArray *sino_json_get_array(JsonObject *object, const char *name);

/* Each adds an empty member, which `object` owns. */
JsonObject *sino_json_object(JsonObject *object, const char *name);
JsonArray *sino_json_array(JsonObject *object, const char *name);

void sino_json_copy_members(JsonObject *to, JsonObject *from);

/* The caller frees the result of each. */
char *sino_printable(const char *text);
char *sino_json_print_node(JsonNode *node, gboolean pretty);
char *sino_json_print(JsonObject *object, gboolean pretty);
/* NULL unless `text` is a well-formed object, nested no deeper than SINO_MAX_JSON_DEPTH. */
JsonObject *sino_json_parse(const char *text, size_t length);

/* Orders the records of detections: the most significant first, and suspects last. */
int sino_detection_compare(JsonObject *a, JsonObject *b);
