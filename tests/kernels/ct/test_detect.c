#include "ct/detect.h"
#include "reference/volumes.h"
#include "sat/sat3.h"
#include "support/check.h"

enum { SIZE = 91, SLICES = 53, SLAB = 7, AREA = SIZE * SIZE };

typedef double Shape(double z, int row, int column);

static void sums_match_the_reference_in_a_table_that_wraps(void **state) {
  const int extent[3] = {9, 37, 70};
  size_t bytes = sino_sat3_bytes(extent[0], extent[1], extent[2]);
  SinoSat3 sat = {extent[0], extent[1], extent[2], 0x1p-18f, host_array(bytes, 1)};
  int count = extent[0] * extent[1] * extent[2];
  float *volume = host_array((size_t)count, sizeof(float));
  for (int i = 0; i < count; i++) {
    volume[i] = i % 53 == 3 ? NAN : 2 + 3 * draw_gaussian();
    *sino_sat3_voxel(&sat, i / extent[2] / extent[1], i / extent[2] % extent[1], i % extent[2]) =
        sino_float_bits(volume[i]);
  }
  sat.entries = to_device(sat.entries, bytes, 1);
  sino_sat3_build(queue, &sat);
  sat.entries = to_host(sat.entries, bytes, 1);
  for (int i = 0; i < 500; i++) {
    SinoBox3 box;
    for (int axis = 0; axis < 3; axis++) {
      box.low[axis] = (int)draw_count(0, (size_t)extent[axis] + 4) - 4;
      box.high[axis] = box.low[axis] + (int)draw_count(0, 12);
    }
    assert_near(sino_sat3_sum(&sat, box), sino_reference_box_sum(volume, extent, box.low, box.high),
                1e-3);
  }
}

/* A rod along the axis, with whatever `shape` adds to it. */
static SinoFindings inspect(SinoDetect *detect, Shape *shape, int first_z, uint64_t first_view) {
  float *volume = host_array((size_t)SLICES * AREA, sizeof(float));
  for (int i = 0; i < SLICES * AREA; i++) {
    int slice = i / AREA, row = i / SIZE % SIZE, column = i % SIZE;
    bool is_rod = hypot(row - 45, column - 45) < 42;
    volume[i] =
        (is_rod ? 1 + (float)shape(slice + first_z, row, column) : 0) + draw_gaussian() / 20;
  }
  const float *slabs = to_device(volume, (size_t)SLICES * AREA, sizeof(float));
  sino_detect_begin(detect, &(SinoGrid){SIZE, SLICES, 0.5, 0.5 * first_z}, 22.5,
                    (SinoViewSpan){first_view, 100});
  for (int first = 0; first < SLICES; first += SLAB)
    sino_detect_add(detect, slabs + (size_t)first * AREA, first, SINO_MIN(SLAB, SLICES - first));
  SinoFindings findings;
  assert_ok(sino_detect_find(detect, &findings, &error));
  return findings;
}

static double one_void(double z, int row, int column) {
  return hypot(z - 30, hypot(row - 31, column - 56)) < 5.5 ? -1 : 0;
}

static double void_and_grain(double z, int row, int column) {
  return one_void(z, row, column) + (hypot(z - 36, hypot(row - 60, column - 35)) < 5.5);
}

static void check_defect(const SinoDefect *defect, SinoDefectKind kind, const double voxel[3]) {
  assert_int_equal(defect->kind, kind);
  assert_true(defect->is_significant);
  for (int axis = 0; axis < 3; axis++)
    assert_near(defect->voxel[axis], voxel[axis], 0.7);
  assert_near(defect->diameter_voxels, 11, 1.2);
  assert_near(fabs(defect->difference), 1, 0.15);
  assert_near(defect->material, 1, 0.05);
}

static void any_bin_finds_the_same_void_within_its_bytes(void **state) {
  for (int bin = 1; bin <= 3; bin++) {
    SinoDetectShape shape = {SIZE, SLICES, bin, 1 << SINO_DEFECT_VOID};
    size_t before = sino_device_usage(sino_queue_device(queue)).held_bytes;
    SinoDetect *detect = sino_detect_create(queue, &shape, &error);
    assert_ok(detect);
    assert_true(sino_device_usage(sino_queue_device(queue)).held_bytes - before <=
                sino_detect_bytes(&shape));
    SinoFindings findings = inspect(detect, void_and_grain, 0, 0);
    assert_int_equal(findings.count, 1);
    check_defect(findings.defects, SINO_DEFECT_VOID, (double[]){30, 31, 56});
    SinoDefectCuts *cuts = host_array(1, sizeof *cuts);
    assert_ok(sino_detect_cut(detect, findings.defects, cuts, &error));
    for (int axis = 0; axis < 3; axis++)
      assert_near(cuts->values[axis][cuts->side * cuts->side / 2], 0, 0.2);
    sino_detect_destroy(detect);
  }
}

static void a_helix_is_compared_where_it_overlaps(void **state) {
  SinoDetect *detect = sino_detect_create(
      queue, &(SinoDetectShape){SIZE, SLICES, 2, 1 << SINO_DEFECT_CHANGE}, &error);
  assert_ok(detect);
  assert_int_equal(inspect(detect, one_void, 0, 0).count, 0);
  assert_int_equal(inspect(detect, void_and_grain, 3, 50).earlier.count, 0);
  SinoFindings findings = inspect(detect, one_void, -7, 100);
  assert_int_equal(findings.earlier.count, 100);
  assert_int_equal(findings.count, 0);
  findings = inspect(detect, void_and_grain, 13, 150);
  assert_int_equal(findings.count, 1);
  check_defect(findings.defects, SINO_DEFECT_CHANGE, (double[]){36 - 13, 60, 35});
  assert_int_equal(inspect(detect, one_void, 200, 900).earlier.count, 0);
  sino_detect_destroy(detect);
}

/* 7 by 7 by 6 of them, and a slanted bore that is open at both ends. */
static double pores(double z, int row, int column) {
  if (hypot(row - 79, column - 32 - z / 2) < 2.5)
    return -1;
  bool is_porous = z > 2 && z < 51 && row > 16 && row < 73 && column > 16 && column < 73;
  return is_porous &&
                 hypot(fmod(z - 3, 8) - 4, hypot((row - 17) % 8 - 4, (column - 17) % 8 - 4)) < 2
             ? -1
             : 0;
}

static void every_pore_of_a_porous_part_is_one_void(void **state) {
  SinoDetect *detect = sino_detect_create(queue, &(SinoDetectShape){SIZE, SLICES, 1, 3}, &error);
  assert_ok(detect);
  SinoFindings findings = inspect(detect, pores, 0, 0);
  size_t voids = 0, others = 0;
  for (size_t i = 0; i < findings.count; i++)
    *(findings.defects[i].kind == SINO_DEFECT_VOID ? &voids : &others) +=
        findings.defects[i].is_significant;
  sino_detect_destroy(detect);
  assert_int_equal(voids, 7 * 7 * 6);
  assert_int_equal(others, 0);
}

CHECK_MAIN(cmocka_unit_test(sums_match_the_reference_in_a_table_that_wraps),
           cmocka_unit_test(any_bin_finds_the_same_void_within_its_bytes),
           cmocka_unit_test(a_helix_is_compared_where_it_overlaps),
           cmocka_unit_test(every_pore_of_a_porous_part_is_one_void))
