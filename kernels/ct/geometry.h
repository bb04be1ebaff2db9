/* Where the source, the detector and the voxels are. Runs on the host.
 *
 * The axis is z. In a slice, x grows with the column and y falls with the row; z grows with the
 * slice and with the detector's row. At angle θ the detector's rows run along (cos θ, sin θ), and a
 * cone's source is at source_axis (sin θ, -cos θ). Lengths are in mm, or in pixels where no size is
 * known. Pixels count from 0 at the first one's centre. */
#pragma once

#include "device/half.h"

SINO_BEGIN_DECLS

typedef struct {
  double x, y, z;
} SinoVector;

/* a + scale b */
static inline SinoVector sino_along(SinoVector a, double scale, SinoVector b) {
  return (SinoVector){a.x + scale * b.x, a.y + scale * b.y, a.z + scale * b.z};
}

static inline SinoVector sino_scaled(double scale, SinoVector a) {
  return (SinoVector){scale * a.x, scale * a.y, scale * a.z};
}

static inline double sino_dot(SinoVector a, SinoVector b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline SinoVector sino_cross(SinoVector a, SinoVector b) {
  return (SinoVector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

/* Pixel (row, column) is at corner + column across + row down. */
typedef struct {
  SinoVector source; /* of a parallel beam: the rays' direction */
  SinoVector corner, across, down;
} SinoPose;

/* What is known of one view. */
typedef struct {
  double angle_rad; /* along a helix it runs on from turn to turn */
  SinoPose pose;    /* only if the scanner has poses */
} SinoShot;

typedef enum { SINO_BEAM_PARALLEL, SINO_BEAM_CONE, SINO_BEAM_HELICAL } SinoBeamKind;

typedef struct {
  SinoBeamKind kind;
  bool has_poses;    /* each shot has its own, and the numbers below only sum them up */
  bool is_irregular; /* those poses lie on no one circle or helix about the axis */
  int rows, columns; /* of the whole detector */
  double pixel;
  double source_axis, source_detector;  /* not of a parallel beam */
  double center, center_row;            /* where the ray at right angles through the axis lands */
  double tilt_rad;                      /* the axis's column grows by its tangent with each row */
  double feed_per_rad, level_angle_rad; /* the source's z is feed (θ - level angle) */
  /* A helix's rays are regrouped into this many directions in a half turn, counted from this angle.
   * With 0, the views at hand decide. See sino_helix_fix_directions(). */
  int directions;
  double first_direction_rad;
} SinoScanner;

/* A live frame with fewer pixels is not worth waking the CPU's other threads for. */
enum { SINO_PIXELS_FOR_THREADS = 1 << 15 };

/* Which of the detector's pixels a frame holds. Its pixel (0, 0) is the mean of the `bin_rows` by
 * `bin_columns` detector pixels from (top, left). */
typedef struct {
  int top, left;
  int rows, columns; /* of the frame */
  int bin_rows, bin_columns;
  int above, below; /* the detector's rows that were cut off to make it a band, or 0 */
} SinoSampling;

static inline size_t sino_sampling_pixels(SinoSampling sampling) {
  return (size_t)sampling.rows * (size_t)sampling.columns;
}

/* The same pixels, binned further. What does not fill a bin is left out, but one row always stays.
 */
static inline SinoSampling sino_sampling_binned(SinoSampling from, int bin) {
  int rows = SINO_MAX(SINO_MIN(bin, from.rows), 1);
  SinoSampling binned = {from.top,
                         from.left,
                         from.rows / rows,
                         from.columns / bin,
                         from.bin_rows * rows,
                         from.bin_columns * bin,
                         from.above,
                         from.below};
  return binned;
}

/* Only the frame's rows from `first` up to `end`. */
static inline SinoSampling sino_sampling_rows(SinoSampling from, int first, int end) {
  from.top += first * from.bin_rows;
  from.above += first * from.bin_rows;
  from.below += (from.rows - end) * from.bin_rows;
  from.rows = end - first;
  return from;
}

/* The detector's column at the frame's middle. */
static inline double sino_sampling_middle(SinoSampling sampling) {
  return sampling.left + 0.5 * (sampling.columns * sampling.bin_columns - 1);
}

/* A volume of cubes about the axis, as [slice][row][column]. */
typedef struct {
  int size, slices;
  double voxel;
  double first_z; /* of slice 0's centre */
} SinoGrid;

static inline SinoVector sino_voxel_place(const SinoGrid *grid, double slice, double row,
                                          double column) {
  double middle = 0.5 * (grid->size - 1);
  return (SinoVector){(column - middle) * grid->voxel, (middle - row) * grid->voxel,
                      grid->first_z + slice * grid->voxel};
}

/* A box of a grid's voxels, and where they go. */
typedef struct {
  int slice, row, column; /* the first */
  int slices, rows, columns;
  float *values; /* device memory, as [slice][row][column] */
} SinoCut;

static inline SinoCut sino_slab(const SinoGrid *grid, int first_slice, int slices, float *values) {
  return (SinoCut){first_slice, 0, 0, slices, grid->size, grid->size, values};
}

/* What a kernel may take for granted of its views, so that one texture fetch serves several voxels
 * or rays. symmetry.h finds it. The CPU backend has no use for it. */
typedef enum {
  SINO_SYMMETRY_NONE,
  SINO_SYMMETRY_MIRROR,  /* about the plane of the source's circle */
  SINO_SYMMETRY_QUARTERS /* they come in sets of four, each a quarter turn after the one before */
} SinoSymmetryKind;

typedef struct {
  SinoSymmetryKind kind;
  int row_sum, slice_sum; /* of any row or slice and its mirror image; or 0 */
} SinoSymmetry;

static inline bool sino_same_symmetry(SinoSymmetry a, SinoSymmetry b) {
  return a.kind == b.kind && a.row_sum == b.row_sum && a.slice_sum == b.slice_sum;
}

/* How many places from `sum` / 2 up it takes to hold each of `count` items, or its image. */
static inline int sino_folded_count(int count, int sum) {
  return SINO_MAX(count - 1, sum) - sum / 2 + 1;
}

/* A set of views, in any order. */
typedef struct {
  SinoScanner scanner;
  SinoSampling sampling;
  size_t count;
  const SinoShot *shots;         /* host memory */
  const SinoHalf *const *frames; /* a host array of device pointers, each to [row][column] */
  const float *offsets;          /* device memory: a frame to subtract from each; or NULL */
  float unit;                    /* times a stored value is a line integral */
} SinoViews;

/* The whole detector, unbinned. */
SinoSampling sino_sampling_whole(const SinoScanner *scanner);

/* A detector pixel's size, seen at the axis. */
double sino_axis_pixel(const SinoScanner *scanner);

/* The pose of a frame's pixels. */
SinoPose sino_pose(const SinoScanner *scanner, SinoSampling sampling, const SinoShot *shot);

/* Takes (x, y, z, 1) to (column w, row w, w). For a cone, w is the point's depth as a share of the
 * detector's. For a parallel beam it is 1. */
typedef struct {
  double at[3][4];
} SinoProjection;

SinoProjection sino_projection(const SinoPose *pose, bool is_parallel);
/* Returns w. */
double sino_project(const SinoProjection *projection, SinoVector point, double *row,
                    double *column);

/* For a scanner of kind parallel or cone with its rows and columns, whose shots have their poses:
 * sets each shot's angle and the scanner's other fields. A cone may become helical. Returns the
 * index of the first pose that makes no sense, or `count`. */
size_t sino_scanner_from_poses(SinoScanner *scanner, SinoShot *shots, size_t count);

/* How far from the axis a frame sees, on its narrower side and on its wider. */
void sino_reach(const SinoScanner *scanner, SinoSampling sampling, double *narrow, double *wide);

SINO_END_DECLS
