#include "baselines/voting.h"
#include "reference/reference.h"
#include "support/check.h"

static SinoBitmap draw_image(int xs, int ys, double share) {
  bool *bright = host_array((size_t)xs * (size_t)ys, sizeof *bright);
  for (int i = 0; i < xs * ys; i++)
    bright[i] = draw_uniform(0, 1) < share;
  return (SinoBitmap){bright, xs, ys};
}

static size_t voxels_of(const SinoTile *tile) {
  return (size_t)pow(tile->side, 4);
}

/* As [c][q][p][a], after a second run, which must not add to the first. */
static uint32_t *vote(SinoVotingMethod method, const SinoTile *tile, const SinoBitmap *image) {
  uint32_t *votes = host_array(voxels_of(tile), sizeof *votes);
  SinoVoting *voting = sino_voting_create(queue, method, tile, image, &error);
  assert_ok(voting && sino_voting_run(voting, &error) && sino_voting_run(voting, &error));
  for (int c = 0; c < tile->side; c++)
    assert_ok(sino_voting_read(voting, c, votes + (size_t)c * voxels_of(tile) / (size_t)tile->side,
                               &error));
  sino_voting_destroy(voting);
  return votes;
}

static double radians(const SinoTile *tile, int index) {
  return (tile->c + (double)index * tile->c_step) * 2 * SINO_PI * 0x1p-32;
}

static void check_tile(SinoTile tile, SinoBitmap image) {
  const uint32_t *serial = vote(SINO_VOTING_SERIAL, &tile, &image);
  int side = tile.side, compared = 0;
  for (int i = 0; i < 500; i++) {
    int voxel = (int)draw_count(0, voxels_of(&tile) - 1), c = voxel / (side * side * side);
    int exact = sino_reference_votes(
        image.bright, image.xs, image.ys, tile.a + voxel % side, tile.p + voxel / side % side,
        tile.q + voxel / (side * side) % side, radians(&tile, c), radians(&tile, c - 1));
    if (exact >= 0)
      assert_int_equal(serial[voxel], exact);
    compared += exact >= 0;
  }
  assert_true(compared > 300);
  for (SinoVotingMethod method = SINO_VOTING_OPENMP; method < SINO_VOTING_METHODS; method++)
    if (on_gpu() || !sino_voting_needs_cuda(method))
      assert_memory_equal(vote(method, &tile, &image), serial, voxels_of(&tile) * sizeof *serial);
}

static void every_method_gives_the_reference_votes(void **state) {
  for (int i = 0; i < 6; i++) {
    int xs = (int)draw_count(1, 70), reach = 10 << i;
    /* Tracks leave the image at both ends, and at the larger reaches they fill several pixels. */
    SinoTile tile = {(int)draw_count(1, 18),
                     reach / 2,
                     (int)draw_uniform(-reach, reach),
                     (int)draw_uniform(-reach, reach),
                     (uint32_t)draw_uniform(0x1p25, 0x1p28),
                     (uint32_t)draw_uniform(0x1p16, 0x1p20)};
    check_tile(tile, draw_image(xs, reach + 20, draw_uniform(0.05, 0.5)));
  }
}

static void a_dark_image_and_a_bright_one_are_no_special_case(void **state) {
  SinoTile tile = {9, 30, -4, 11, 50000017, 1000003};
  check_tile(tile, draw_image(33, 70, 0));
  check_tile(tile, draw_image(33, 70, 1));
}

static void a_sinusoid_gets_a_vote_from_every_x(void **state) {
  enum { XS = 40, YS = 90, SIDE = 12, A = 3, P = 10, Q = 5, C = 7 };
  SinoTile tile = {SIDE, 40, 5, -25, 80000021, 2000003};
  bool *bright = host_array((size_t)XS * YS, sizeof *bright);
  for (int x = 0; x < XS; x++)
    bright[(long)x * YS + lround(tile.a + A + (tile.p + P) * cos(radians(&tile, C) * x) -
                                 (tile.q + Q) * sin(radians(&tile, C) * x))] = true;
  const uint32_t *votes =
      vote(on_gpu() ? SINO_VOTING_GPU4 : SINO_VOTING_SERIAL, &tile, &(SinoBitmap){bright, XS, YS});
  assert_int_equal(votes[((C * SIDE + Q) * SIDE + P) * SIDE + A], XS);
}

static void what_cannot_be_done_is_refused(void **state) {
  SinoBitmap image = draw_image(4, 4, 0.5);
  assert_refused(
      sino_voting_create(queue, SINO_VOTING_SERIAL, &(SinoTile){8, 0, 995}, &image, &error),
      "within 1000");
  if (!on_gpu())
    assert_refused(sino_voting_create(queue, SINO_VOTING_GPU1, &(SinoTile){8}, &image, &error),
                   "CUDA");
}

CHECK_MAIN(cmocka_unit_test(every_method_gives_the_reference_votes),
           cmocka_unit_test(a_dark_image_and_a_bright_one_are_no_special_case),
           cmocka_unit_test(a_sinusoid_gets_a_vote_from_every_x),
           cmocka_unit_test(what_cannot_be_done_is_refused))
