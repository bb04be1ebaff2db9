/* Flags a signal that many beams see at once. Private to archive.c. */
#pragma once

#include "net/database.h"

/* Compares the detection that was just inserted with those of other beams. Returns how many
 * detections it newly flagged, and then how many `beams` saw them. */
int sino_archive_compare_beams(SinoDb *db, int least_beams, int *beams);
