/* Reads tables of pulsars: psrcat's, a spreadsheet's, or bare rows of NAME F0_HZ [DM]. */
#pragma once

#include "formats/catalogue_entries.h"

/* Whether `line` has titles for a name and a spin. */
bool sino_is_catalogue_heading(const char *line);

/* Gives `entries` one for each row. It may change `lines`. */
bool sino_catalogue_read_table(SinoEntries *entries, GStrv lines);
