/* JSON objects as the rows of an RFC 4180 table. Text is always quoted and numbers never are, and
 * no text starts as a spreadsheet's formula does. */
#pragma once

#include "job/json.h"

typedef struct SinoCsv SinoCsv;

SinoCsv *sino_csv_new(void);
void sino_csv_free(SinoCsv *csv);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoCsv, sino_csv_free)

/* Gives a column to each of the record's members that has none yet. */
void sino_csv_widen(SinoCsv *csv, JsonObject *record);

/* Each appends a line. A table with no columns has no header. */
void sino_csv_header(const SinoCsv *csv, GString *out);
void sino_csv_row(const SinoCsv *csv, JsonObject *record, GString *out);
