/* Cuts the lines of a text table into cells. The caller frees what is returned. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Cuts at spaces and tabs. */
GStrv sino_words(const char *line);

/* The first of ; , | and tab that `line` has outside quotes, or else a space. */
char sino_separator_of(const char *line);

/* Cuts at `separator` outside quotes, and stops at a # there. Cells lose their quotes and outer
 * spaces, and empty ones keep their places. A space stands for any run of spaces and tabs outside
 * brackets, and then a unit in brackets stays with the word before it. */
GStrv sino_cells(const char *line, char separator);

/* For a table that spaces align: returns the word of `line` below each cell of `heading`, or "".
 * `untitled` gets the other words. Returns NULL if two words share a title, or two titles a word.
 */
GStrv sino_cells_below(const char *heading, const char *line, GStrv *untitled);
