#include "net/detector.h"
#include "support/check.h"

#define SIX "abcdefghijkl" /* pixels of 16 bits */
#define V1_IMAGE "{'htype':'dimage-1.0','series':7,'frame':41,'hash':''}|"
#define V1_CONFIG                                                                                  \
  "{'nimages':90,'ntrigger':2,'x_pixel_size':7.5e-05,'photon_energy':12400.0,"                     \
  "'detector_distance':0,'omega_start':3,'omega_increment':0,'phi_start':10,'phi_increment':-0.5}"
#define V1_ALL "{'htype':'dheader-1.0','series':7,'header_detail':'all'}|" V1_CONFIG "|{}|flat|"
#define ARRAY "{'htype':'array-1.0', 'type':'uint16', 'shape':[2,3], 'frame':5, "

static GPtrArray *parts;
static SinoNews news;

static int forget(void **state) {
  g_clear_pointer(&parts, g_ptr_array_unref);
  sino_news_clear(&news);
  return 0;
}

static void start_message(void) {
  forget(NULL);
  parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
}

/* Bars divide the parts, and ' stands for ". */
static GPtrArray *message(const char *text) {
  start_message();
  g_auto(GStrv) pieces = g_strsplit(text, "|", 0);
  for (char **piece = pieces; *piece; piece++)
    g_ptr_array_add(parts, g_bytes_new(g_strdelimit(*piece, "'", '"'), strlen(*piece)));
  return parts;
}

/* Each word is bytes in hexadecimal, or 'text. */
static GPtrArray *cbor(const char *text) {
  start_message();
  g_autoptr(GByteArray) out = g_byte_array_new();
  g_auto(GStrv) words = g_strsplit(text, " ", 0);
  for (char **word = words; *word; word++)
    if (**word == '\'') {
      guint length = (guint)strlen(*word + 1);
      g_byte_array_append(out, &(guint8){(guint8)(0x60 + length)}, 1);
      g_byte_array_append(out, (guint8 *)*word + 1, length);
    } else {
      for (const char *c = *word; *c; c += 2)
        g_byte_array_append(
            out, &(guint8){(guint8)(16 * g_ascii_xdigit_value(c[0]) + g_ascii_xdigit_value(c[1]))},
            1);
    }
  g_ptr_array_add(parts, g_bytes_new(out->data, out->len));
  return parts;
}

static bool eiger(const GPtrArray *sent) {
  return sino_eiger_read(sent, &news, &error);
}

static bool adzmq(const char *text, const char *angle_attribute) {
  return sino_adzmq_read(message(text), angle_attribute, &news, &error);
}

/* Two rows of three pixels, which are the last bytes of a part and no copy of them. */
static void check_image(SinoImage image, size_t pixel_bytes, SinoPacking packing, guint part) {
  gsize part_bytes = 0, bytes = 0;
  const char *whole = g_bytes_get_data(parts->pdata[part], &part_bytes),
             *pixels = g_bytes_get_data(image.bytes, &bytes);
  assert_true(image.rows == 2 && image.columns == 3);
  assert_int_equal(image.stored.bytes, pixel_bytes);
  assert_int_equal(image.packing, packing);
  assert_ptr_equal(pixels + bytes, whole + part_bytes);
}

static void check_start(const char *series) {
  assert_int_equal(news.kind, SINO_NEWS_START);
  assert_string_equal(news.series, series);
  assert_near(news.frames, 180, 0);
  assert_near(news.pixel_mm, 0.075, 1e-9);
  assert_near(news.energy_kev, 12.4, 1e-9);
  assert_near(news.angle_start_deg, 10, 0);
  assert_near(news.angle_step_deg, -0.5, 0);
}

static void version_1_starts_with_each_detail_and_ends(void **state) {
  assert_ok(eiger(message("{'htype':'dheader-1.0','series':7,'header_detail':'none'}|" V1_CONFIG)));
  assert_true(news.kind == SINO_NEWS_START && isnan(news.frames)); /* that was an appendix */
  assert_ok(eiger(message("{'htype':'dheader-1.0','series':7,'header_detail':'basic'}|" V1_CONFIG
                          "|an appendix")));
  check_start("7");
  assert_true(isnan(news.distance_mm) && !news.mask.bytes);
  assert_ok(eiger(message(V1_ALL "{'htype':'dpixelmask-1.0','shape':[3,2],'type':'uint32'}|" SIX SIX
                                 "|{}|table|an appendix")));
  check_start("7");
  check_image(news.mask, 4, SINO_PACKING_PLAIN, 5);
  assert_ok(eiger(message("{'htype':'dseries_end-1.0','series':7}")));
  assert_int_equal(news.kind, SINO_NEWS_END);
}

static void version_1_gives_the_width_first(void **state) {
  assert_ok(eiger(message(V1_IMAGE "{'shape':[3,2],'type':'uint16','encoding':'<','size':12}|" SIX
                                   "|{}|an appendix")));
  assert_true(news.kind == SINO_NEWS_FRAME && news.number == 41 && news.flags_with_maximum);
  assert_false(news.image.stored.is_swapped);
  check_image(news.image, 2, SINO_PACKING_PLAIN, 2);
  assert_ok(eiger(message(V1_IMAGE "{'shape':[3,2],'type':'uint32','encoding':'lz4>'}|abc|{}")));
  assert_true(news.image.stored.is_swapped);
  check_image(news.image, 4, SINO_PACKING_LZ4, 2);
}

static void version_1_refuses_what_is_wrong(void **state) {
  const char *const cases[][2] = {
      {"", "part 1 is not a JSON"},
      {"{'htype':7}", "htype"},
      {"{'htype':'dheader-1.0','header_detail':'basic'}", "part 2 is not a JSON"},
      {V1_ALL "{'htype':'dpixelmask-1.0'}", "no pixel mask"},
      {V1_ALL "{'htype':'dpixelmask-1.0','shape':[3,2],'type':'uint32'}|" SIX, "12 bytes cannot"},
      {"{'htype':'dimage-1.0','frame':-1}|{}|", "whole number"},
      {V1_IMAGE "{}", "ends before"},
      {V1_IMAGE "{'shape':[3,2],'type':'uint12'}|", "uint12"},
      {V1_IMAGE "{'shape':[3,2,1],'type':'uint16'}|", "shape"},
      {V1_IMAGE "{'shape':[null,[]],'type':'uint16'}|", "shape"},
      {V1_IMAGE "{'shape':[32769,1],'type':'uint16'}|", "shape"},
      {V1_IMAGE "{'shape':[32768,4097],'type':'uint16'}|", "256 MiB"},
      {V1_IMAGE "{'shape':[4096,4096],'type':'uint16','encoding':'lz4<'}|" SIX, "12 bytes cannot"},
      {V1_IMAGE "{'shape':[3,2],'type':'uint16','encoding':'bs32-lz4<'}|", "bs32-lz4<"},
      {V1_IMAGE "{'shape':[3,2],'type':'uint16','encoding':'bs16-lz4<'}|" SIX, "do not claim"},
      {V1_IMAGE "{'shape':[3,2],'type':'uint16','encoding':'<','size':13}|" SIX, "says 13"}};
  for (size_t i = 0; i < SINO_COUNT(cases); i++)
    assert_refused(eiger(message(cases[i][0])), cases[i][1]);
}

#define V2_IMAGE "d9d9f7 a4 'type 'image 'series_id 07 'image_id 1829 'data "
#define V2_PLANE "d828 82 820203 "
#define V2_BYTES V2_PLANE "d840 46 010203040506"
#define V2_PACKED V2_IMAGE "a1 'a " V2_PLANE "d845 d9dcb4 83 "
#define V2_FRAMING "58 18 000000000000000c 00002000 0102030405060708090a0b0c"

static void version_2_starts_and_ends(void **state) {
  assert_ok(eiger(
      cbor("d9d9f7 aa 'type 'start 'user_data bf 'type 9f f6 f5 80 7f 'a ff ff ff "
           "'series_unique_id '01HX 'number_of_images 18b4 'pixel_size_x fb3f13a92a30553261 "
           "'incident_energy fa4641c000 'detector_translation 83 00 00 f9b400 'channels 82 'b 'a "
           "'goniometer a2 'omega a2 'increment 00 'start 03 'rx a2 'increment f9b800 'start 0a "
           "'pixel_mask a2 'a f6 'b " V2_BYTES)));
  check_start("01HX");
  assert_near(news.distance_mm, 250, 0);
  check_image(news.mask, 1, SINO_PACKING_PLAIN, 0);
  assert_ok(eiger(cbor("bf 'type 'end 'series_id 07 ff")));
  assert_int_equal(news.kind, SINO_NEWS_END);
  assert_string_equal(news.series, "7");
  assert_ok(eiger(cbor("a1 'type 'calibration")));
  assert_int_equal(news.kind, SINO_NEWS_NONE);
}

static void version_2_gives_its_first_channel(void **state) {
  assert_ok(eiger(cbor(V2_IMAGE "a2 'b " V2_BYTES " 'a f6")));
  assert_true(news.kind == SINO_NEWS_FRAME && news.number == 41 && news.flags_with_maximum);
  assert_memory_equal(g_bytes_get_data(news.image.bytes, NULL), "\1\2\3\4\5\6", 6);
  assert_ok(eiger(cbor(V2_PACKED "'bslz4 02 " V2_FRAMING)));
  check_image(news.image, 2, SINO_PACKING_BITSHUFFLE, 0);
  assert_ok(eiger(cbor(V2_PACKED "'lz4 00 " V2_FRAMING)));
  check_image(news.image, 2, SINO_PACKING_LZ4_HDF5, 0);
  assert_false(news.image.stored.is_swapped);
  assert_ok(eiger(cbor(V2_IMAGE "a1 'a " V2_PLANE "d849 4c 0102030405060708090a0b0c")));
  assert_true(news.image.stored.is_swapped && news.image.stored.is_signed);
}

static void version_2_refuses_what_is_wrong(void **state) {
  const char *const cases[][2] = {
      {"9a08000000", "whole CBOR"},
      {"bb8000000000000000", "whole CBOR"},
      {"a1 'type 5bffffffffffffffff", "whole CBOR"},
      {"a1 'type ff", "whole CBOR"},
      {"a1 'type 'end 00", "whole CBOR"},
      {"a1 'type 8181818181818181818181818181818181818181818181818181818181818181 00", "32 deep"},
      {"82 'type 'end", "not a CBOR map"},
      {V2_IMAGE "a0", "no channel"},
      {V2_IMAGE "a1 'a d828 82 83020301 d840 46 010203040506", "shape"},
      {V2_IMAGE "a1 'a " V2_PLANE "d854 40", "typed array"},
      {V2_IMAGE "a1 'a " V2_PLANE "d840 5f 46 010203040506 ff", "one string"},
      {V2_IMAGE "a1 'a " V2_PLANE "d845 46 010203040506", "6 bytes cannot"},
      {V2_PACKED "'zstd 00 " V2_FRAMING, "zstd"},
      {V2_PACKED "'bslz4 04 " V2_FRAMING, "units"}};
  for (size_t i = 0; i < SINO_COUNT(cases); i++)
    assert_refused(eiger(cbor(cases[i][0])), cases[i][1]);
  g_autoptr(GBytes) whole = g_bytes_ref(cbor(V2_PACKED "'bslz4 02 " V2_FRAMING)->pdata[0]);
  for (size_t cut = 1; cut < g_bytes_get_size(whole); cut++) {
    start_message();
    g_ptr_array_add(parts, g_bytes_new(g_bytes_get_data(whole, NULL), cut));
    assert_refused(eiger(parts), "whole CBOR");
  }
}

static void adzmq_gives_the_rows_first_and_names_its_codecs(void **state) {
  assert_ok(adzmq(ARRAY "'encoding':'', 'ndattr':{}}|" SIX, NULL));
  assert_true(news.number == 5 && isnan(news.angle_deg) && !news.flags_with_maximum);
  check_image(news.image, 2, SINO_PACKING_PLAIN, 1);
  assert_ok(adzmq(ARRAY "'ndattr':{}, 'encoding':'bslz4'}|" SIX, NULL));
  check_image(news.image, 2, SINO_PACKING_BITSHUFFLE_BARE, 1);
  assert_true(news.image.is_padded);
  assert_refused(adzmq(ARRAY "'encoding':'blosc'}|" SIX, NULL), "blosc");
  assert_refused(adzmq(ARRAY "'encoding':''}|" SIX "m", NULL), "13 bytes cannot");
  assert_refused(adzmq(ARRAY "'encoding':''}", NULL), "and then pixels");
  assert_refused(adzmq("{'htype':['chunk-1.0']}|" SIX, NULL), "array-1.0");
}

static void adzmq_attributes_need_not_be_json(void **state) {
  const char *text = ARRAY "'ndattr':{'Gain':nan,'Byte':\1,'Path':'C:\\x','Note':'Theta',"
                           "'Theta2':7,'Theta':-1.25e1,'Text': '3.5','Off':'Undefined'}}|" SIX;
  assert_ok(adzmq(text, "Theta"));
  assert_near(news.angle_deg, -12.5, 0);
  assert_ok(adzmq(text, "Text"));
  assert_near(news.angle_deg, 3.5, 0);
  for (const char *const *name = (const char *[]){"Gain", "Off", "frame", NULL}; *name; name++)
    assert_refused(adzmq(text, *name), "--angle-attribute");
}

static void adzmq_attributes_tell_flats_and_darks(void **state) {
  const struct {
    const char *attribute;
    SinoFrameKind kind;
  } cases[] = {{"'HDF5FrameLocation':'/exchange/data','Theta':1", SINO_FRAME_VIEW},
               {"'HDF5FrameLocation':'/exchange/data_white'", SINO_FRAME_FLAT},
               {"'SaveDest':'/exchange/data_dark'", SINO_FRAME_DARK},
               {"'FrameType':'FlatField'", SINO_FRAME_FLAT},
               {"'FrameType':'DarkField'", SINO_FRAME_DARK},
               {"'FrameType':'Background'", SINO_FRAME_DARK},
               {"'FrameType':1,'Theta':1", SINO_FRAME_VIEW}};
  for (size_t i = 0; i < SINO_COUNT(cases); i++) {
    g_autofree char *text = g_strconcat(ARRAY "'ndattr':{", cases[i].attribute, "}}|" SIX, NULL);
    assert_ok(adzmq(text, "Theta"));
    assert_int_equal(news.frame_kind, cases[i].kind);
  }
}

CHECK_MAIN(cmocka_unit_test_teardown(version_1_starts_with_each_detail_and_ends, forget),
           cmocka_unit_test_teardown(version_1_gives_the_width_first, forget),
           cmocka_unit_test_teardown(version_1_refuses_what_is_wrong, forget),
           cmocka_unit_test_teardown(version_2_starts_and_ends, forget),
           cmocka_unit_test_teardown(version_2_gives_its_first_channel, forget),
           cmocka_unit_test_teardown(version_2_refuses_what_is_wrong, forget),
           cmocka_unit_test_teardown(adzmq_gives_the_rows_first_and_names_its_codecs, forget),
           cmocka_unit_test_teardown(adzmq_attributes_need_not_be_json, forget),
           cmocka_unit_test_teardown(adzmq_attributes_tell_flats_and_darks, forget))
