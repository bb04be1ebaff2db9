#include "net/reorder.h"
#include "support/check.h"

enum { DEPTH = 8, EACH = 4, LONGEST_GAP = 1000 };

/* A spectrum is its own counter, so that any that is out of place shows. */
typedef struct {
  SinoReorder *reorder;
  uint64_t next, salt, lost;
} Stream;

static Stream open_stream(uint64_t origin) {
  SinoReorderLimits limits = {sizeof(uint64_t), DEPTH, SIZE_MAX, LONGEST_GAP};
  return (Stream){sino_reorder_new(&limits, origin), origin, 1};
}

static void read_all(Stream *stream) {
  uint64_t spectra[7];
  uint8_t lost[SINO_COUNT(spectra)];
  size_t count = 0;
  while ((count = sino_reorder_read(stream->reorder, (uint8_t *)spectra, lost,
                                    draw_count(1, SINO_COUNT(spectra)))))
    for (size_t i = 0; i < count; i++, stream->next++) {
      assert_int_equal(spectra[i], lost[i] ? 0 : stream->next + stream->salt);
      stream->lost += lost[i];
    }
}

static void offer(Stream *stream, uint64_t first, size_t count, uint64_t salt) {
  uint64_t *spectra = g_new(uint64_t, count);
  for (size_t i = 0; i < count; i++)
    spectra[i] = first + i + salt;
  g_autoptr(GBytes) bytes = g_bytes_new_take(spectra, count * sizeof *spectra);
  sino_reorder_add(stream->reorder, first, bytes, 0);
  read_all(stream);
}

static void offer_run(Stream *stream, uint64_t first, size_t messages, uint64_t salt) {
  for (size_t i = 0; i < messages; i++)
    offer(stream, first + i * EACH, EACH, salt);
}

static void close_stream(Stream *stream, uint64_t end, SinoReorderCounts wanted) {
  sino_reorder_end(stream->reorder);
  read_all(stream);
  SinoReorderCounts counts = sino_reorder_take_counts(stream->reorder);
  assert_int_equal(stream->next, end);
  assert_int_equal(stream->lost, wanted.lost);
  assert_memory_equal(&counts, &wanted, sizeof counts);
  sino_reorder_free(stream->reorder);
}

/* Sends a run of messages with one mishap, and notes what that should count as. */
static uint64_t offer_mishap(Stream *stream, uint64_t at, SinoReorderCounts *wanted) {
  size_t few = draw_count(1, DEPTH - 1), many = draw_count(DEPTH + 1, 100);
  switch (draw_count(0, 5)) {
  case 0:
    wanted->lost += (few % 2 ? few : many) * EACH;
    return at + (few % 2 ? few : many) * EACH;
  case 1:
    offer_run(stream, at + EACH, few, 1);
    offer(stream, at, EACH, 1);
    wanted->reordered++;
    return at + (few + 1) * EACH;
  case 2:
    offer_run(stream, at + EACH, many, 1);
    offer(stream, at, EACH, 1);
    wanted->late++, wanted->lost += EACH;
    return at + (many + 1) * EACH;
  case 3:
    offer_run(stream, at, many, 1);
    offer(stream, at + draw_count(0, many - 1) * EACH, EACH, 1);
    wanted->duplicated++;
    return at + many * EACH;
  case 4:
    offer(stream, at + (uint64_t)(DEPTH + 1) * EACH + ((uint64_t)1 << draw_count(0, 61)), EACH, 2);
    wanted->malformed++;
    return at;
  default:
    offer(stream, at, many, 1);
    return at + many;
  }
}

static void every_spectrum_keeps_its_place_and_every_mishap_is_counted(void **state) {
  for (int trial = 0; trial < 20; trial++) {
    uint64_t at = draw_count(0, 1) << 60;
    Stream stream = open_stream(at);
    SinoReorderCounts wanted = {0};
    for (int run = 0; run < 300; run++) {
      at = run ? offer_mishap(&stream, at, &wanted) : at;
      offer_run(&stream, at, DEPTH + 1, 1);
      at += (uint64_t)(DEPTH + 1) * EACH;
      assert_int_equal(stream.next, at);
      assert_false(sino_reorder_has_ended(stream.reorder));
    }
    close_stream(&stream, at, wanted);
  }
}

static void a_counter_that_begins_again_or_leaps_ends_the_observation(void **state) {
  const struct {
    uint64_t origin, salt;
  } cases[] = {{400, 2}, {400, 1}, {0, 1}, {500, 2}, {600 + LONGEST_GAP + 1, 1}};
  for (size_t i = 0; i < SINO_COUNT(cases); i++) {
    Stream stream = open_stream(400);
    uint64_t origin = 0;
    bool went_back = false;
    offer_run(&stream, 400, 50, 1);
    offer_run(&stream, cases[i].origin, 2, cases[i].salt);
    assert_false(sino_reorder_has_ended(stream.reorder));
    offer(&stream, cases[i].origin + (uint64_t)2 * EACH, EACH, cases[i].salt);
    assert_true(sino_reorder_has_ended(stream.reorder));
    assert_int_equal(stream.next, 600);
    assert_true(sino_reorder_restart(stream.reorder, &origin, &went_back));
    assert_int_equal(origin, cases[i].origin);
    assert_int_equal(went_back, origin < 600);
    stream.next = origin, stream.salt = cases[i].salt;
    close_stream(&stream, origin + (uint64_t)3 * EACH, (SinoReorderCounts){0});
  }
}

static void time_gives_up_a_gap_but_not_for_one_message_far_ahead(void **state) {
  Stream stream = open_stream(0);
  offer(&stream, 0, EACH, 1);
  offer(&stream, 8, EACH, 1);
  offer(&stream, 40, EACH, 1);
  sino_reorder_expire(stream.reorder, -1);
  read_all(&stream);
  assert_int_equal(stream.next, 4);
  sino_reorder_expire(stream.reorder, 0);
  read_all(&stream);
  assert_int_equal(stream.next, 12);
  assert_false(sino_reorder_end_at(stream.reorder, 12));
  assert_false(sino_reorder_end_at(stream.reorder, 500));
  assert_true(sino_reorder_end_at(stream.reorder, 50));
  close_stream(&stream, 50, (SinoReorderCounts){.lost = 38});
}

static void little_is_held_however_the_counter_skips(void **state) {
  enum { STEP = 100, MESSAGES = 300 };
  Stream stream = open_stream(0);
  for (uint64_t i = 0; i <= MESSAGES; i++) {
    offer(&stream, i * STEP, EACH, 1);
    assert_true(stream.next + (uint64_t)(DEPTH + 3) * STEP > i * STEP);
  }
  close_stream(&stream, MESSAGES * STEP + EACH,
               (SinoReorderCounts){(uint64_t)MESSAGES * (STEP - EACH)});
}

CHECK_MAIN(cmocka_unit_test(every_spectrum_keeps_its_place_and_every_mishap_is_counted),
           cmocka_unit_test(a_counter_that_begins_again_or_leaps_ends_the_observation),
           cmocka_unit_test(time_gives_up_a_gap_but_not_for_one_message_far_ahead),
           cmocka_unit_test(little_is_held_however_the_counter_skips))
