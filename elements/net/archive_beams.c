#include "net/archive_beams.h"

/* Records of the same time and frequency as the new one. Frequencies are as the telescope saw them,
 * and agree to two bins of the shorter window, or to what interference wanders by. A stream with no
 * date counts from MJD 0, and says nothing of what was simultaneous. */
#define ALIKE                                                                                      \
  "SELECT other.* FROM sightings AS new, sightings AS other WHERE new.arrival = ?1"                \
  " AND new.start_mjd > 10000 AND other.end_mjd > new.start_mjd AND other.start_mjd < new.end_mjd" \
  " AND abs(other.hz - new.hz) < 2e-4 * new.hz"                                                    \
  " + 2 / (86400 * min(new.end_mjd - new.start_mjd, other.end_mjd - other.start_mjd))"

static const char SIGHT[] =
    "INSERT INTO sightings SELECT arrival, id, json_array(json_extract(json, '$.beam'), target,"
    " json_extract(json, '$.ra_deg'), json_extract(json, '$.dec_deg')), "
    "coalesce(json_extract(json, '$.topo_f0_hz'), f0_hz),"
    " json_extract(json, '$.window_start_mjd'), json_extract(json, '$.window_end_mjd') FROM "
    "detections"
    " WHERE arrival = ?1 AND type = 'pulsar' AND state != 'retracted' AND known IS NULL";

static SinoStatement *about(SinoDb *db, const char *query, int64_t arrival) {
  SinoStatement *statement = sino_db_prepare(db, query, NULL);
  sqlite3_bind_int64(statement, 1, arrival);
  return statement;
}

int sino_archive_compare_beams(SinoDb *db, int least_beams, int *beams) {
  int64_t arrival = sqlite3_last_insert_rowid(db->sql);
  g_autoptr(SinoStatement) sighting = about(db, SIGHT, arrival);
  sino_db_step(db, sighting);
  if (!sqlite3_changes(db->sql))
    return 0;
  g_autoptr(SinoStatement) count = about(
      db,
      "SELECT count(DISTINCT beam), count(DISTINCT id) FILTER (WHERE id NOT IN (SELECT id FROM"
      " interference)) FROM (" ALIKE ")",
      arrival);
  *beams = sino_db_step(db, count) ? sqlite3_column_int(count, 0) : 0;
  if (*beams < least_beams)
    return 0;
  int fresh = sqlite3_column_int(count, 1);
  g_autoptr(SinoStatement) flag =
      about(db,
            "INSERT INTO interference SELECT DISTINCT id, ?2 FROM (" ALIKE ") WHERE id IS NOT NULL"
            " ON CONFLICT DO UPDATE SET beams = max(beams, ?2)",
            arrival);
  sqlite3_bind_int(flag, 2, *beams);
  sino_db_step(db, flag);
  return fresh;
}
