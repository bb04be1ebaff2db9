/* CFITSIO is given a sound table, so that what is tried is the use of its keys and values. The
 * input is the table's keys, one to a line, and then its rows. */
#include "fuzz.h"
#include "readers.h"

enum { CARD_BYTES = 80, RECORD_BYTES = 2880, ROW_BYTES = 120 };

static const char PRIMARY[] = "SIMPLE=T\nBITPIX=8\nNAXIS=0\nEXTEND=T\nSTT_IMJD=59000\n";
static const char TABLE[] =
    "XTENSION='BINTABLE'\nBITPIX=8\nNAXIS=2\nNAXIS1=120\nNAXIS2=%zu\nPCOUNT=0\nGCOUNT=1\n"
    "TFIELDS=5\nEXTNAME='SUBINT'\nTTYPE1='OFFS_SUB'\nTFORM1='1D'\nTTYPE2='DAT_FREQ'\nTFORM2='4E'\n"
    "TTYPE3='DAT_WTS'\nTFORM3='8E'\nTTYPE4='DAT_SCL'\nTFORM4='8E'\nTTYPE5='DATA'\nTFORM5='%s'\n";

static void pad(GString *file, char filler) {
  while (file->len % RECORD_BYTES)
    g_string_append_c(file, filler);
}

static void put_header(GString *file, const char *layout, const char *more) {
  g_autofree char *text = g_strconcat(layout, more, NULL);
  g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
  for (GStrv line = lines; *line; line++) {
    const char *equals = strchr(*line, '=');
    if (equals)
      g_string_append_printf(file, "%-8.*s= %-70.70s", (int)MIN(equals - *line, 8), *line,
                             equals + 1);
  }
  g_string_append_printf(file, "%-*s", CARD_BYTES, "END");
  pad(file, ' ');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const char *const forms[] = {"32B", "256X", "16I", "8E"};
  g_autoptr(GPtrArray) parts = fuzz_parts(data, size);
  gsize row_bytes = 0;
  const char *rows = g_bytes_get_data(parts->pdata[parts->len - 1], &row_bytes);
  g_autofree char *keys = fuzz_text(data, g_bytes_get_size(parts->pdata[0]));
  if (g_regex_match_simple("^(T(?!BIN)|END|Z(?!ERO_OFF))", keys,
                           G_REGEX_MULTILINE | G_REGEX_CASELESS | G_REGEX_RAW, 0))
    return 0; /* such keys change the table */
  g_autofree char *table =
      g_strdup_printf(TABLE, row_bytes / ROW_BYTES, forms[row_bytes % G_N_ELEMENTS(forms)]);
  g_autoptr(GString) file = g_string_new(NULL);
  put_header(file, PRIMARY, keys);
  put_header(file, table, keys);
  g_string_append_len(file, rows, (gssize)row_bytes);
  pad(file, 0);
  fuzz_read_radio(fuzz_file("in.sf", file->str, file->len));
  return 0;
}
