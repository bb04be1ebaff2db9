/* HDF5 writes a sound file, so that what is tried is the use of its names, shapes and values.
 * A line is PATH TYPE SHAPE UNITS VALUE..., or PATH > TARGET for a link within the file. */
#include "fuzz.h"
#include "readers.h"

#include "formats/h5.h"

enum { MOST_LINES = 24, MOST_RANK = 4, SMALL_SIDE = 40, MOST_VALUES = 4096 };
enum { PATH, TYPE, SHAPE, UNITS, VALUES };

static hid_t type_of(char letter) {
  const hid_t types[] = {H5T_STD_U16LE, H5T_IEEE_F64BE, H5T_IEEE_F32LE,
                         H5T_STD_I64LE, H5T_STD_U8LE,   H5T_C_S1};
  static const char letters[] = "udflbs";
  const char *at = strchr(letters, letter);
  return types[at && letter ? at - letters : 0];
}

/* A side is small, or past every limit: the sizes between only cost time. */
static int read_shape(const char *text, hsize_t *sides) {
  int rank = 0;
  for (char *end = NULL; rank < MOST_RANK && g_ascii_isdigit(*text); text = end + (*end != 0)) {
    uint64_t side = g_ascii_strtoull(text, &end, 10);
    sides[rank++] = side <= SMALL_SIDE ? side : side | (uint64_t)2 * SINO_MAX_FRAMES;
  }
  return rank;
}

static void put_units(hid_t dataset, const char *units, bool is_variable) {
  hid_t type = H5Tcopy(H5T_C_S1), space = H5Screate(H5S_SCALAR);
  H5Tset_size(type, is_variable ? H5T_VARIABLE : strlen(units));
  hid_t attribute = H5Acreate2(dataset, "units", type, space, H5P_DEFAULT, H5P_DEFAULT);
  H5Awrite(attribute, type, is_variable ? (const void *)&units : units);
  H5Aclose(attribute);
  H5Sclose(space);
  H5Tclose(type);
}

static void put_dataset(hid_t file, hid_t linking, GStrv words, guint count) {
  hsize_t sides[MOST_RANK], chunk[MOST_RANK];
  int rank = read_shape(words[SHAPE], sides);
  double size = 1;
  for (int i = 0; i < rank; i++)
    size *= (double)sides[i], chunk[i] = MIN(sides[i], 3);
  hid_t space = H5Screate_simple(rank, sides, NULL), creation = H5Pcreate(H5P_DATASET_CREATE);
  if (size > MOST_VALUES)
    H5Pset_chunk(creation, rank, chunk);
  hid_t dataset =
      H5Dcreate2(file, words[PATH], type_of(*words[TYPE]), space, linking, creation, H5P_DEFAULT);
  if (count > UNITS && *words[UNITS])
    put_units(dataset, words[UNITS], count % 2);
  if (count > VALUES && size <= MOST_VALUES) {
    double values[MOST_VALUES];
    for (size_t i = 0; i < (size_t)size; i++)
      values[i] = g_ascii_strtod(words[VALUES + i % (count - VALUES)], NULL);
    H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
  }
  H5Dclose(dataset);
  H5Pclose(creation);
  H5Sclose(space);
}

static void write_file(const char *path, GStrv lines) {
  g_autoptr(SinoHdf5Lock) G_GNUC_UNUSED lock = sino_hdf5_lock();
  hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT),
        linking = H5Pcreate(H5P_LINK_CREATE);
  g_assert_true(file >= 0); /* it fails if the reader has left the last one open */
  H5Pset_create_intermediate_group(linking, 1);
  for (int i = 0; i < MOST_LINES && lines[i]; i++) {
    g_auto(GStrv) words = g_strsplit(lines[i], " ", 0);
    guint count = g_strv_length(words);
    if (count > SHAPE && *words[TYPE] == '>')
      H5Lcreate_soft(words[SHAPE], file, words[PATH], linking, H5P_DEFAULT);
    else if (count > SHAPE)
      put_dataset(file, linking, words, count);
  }
  H5Pclose(linking);
  H5Fclose(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autofree char *text = fuzz_text(data, size);
  g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
  const char *path = fuzz_disk_file("scan.h5");
  write_file(path, lines);
  fuzz_open_scan(path, SINO_SET_DATA_PATH, NULL);
  return 0;
}
