/* Backprojection of any views: cone, helical or parallel, and in any pose. Interpolation is
 * bilinear, and sums are in float32. Views are loaded as layers, a few dozen at a time. */
#pragma once

#include "ct/filter.h"
#include "ct/helix.h"

SINO_BEGIN_DECLS

enum { SINO_MAX_LAYERS = 2048, SINO_MAX_LAYER_SIDE = 32768 }; /* of a layered texture */

/* How a view sees a grid. The rows take (x, y, slice, 1), with x and y in voxels from the axis, to
 * a layer's (column w, row w, w). */
typedef struct {
  float column[4], row[4], depth[4];
  float weight;
  int first_slice, end_slice; /* it sees no others */
  float margin; /* in pixels, beyond the outermost, where a relaxation still counts it */
} SinoSight;

/* With a weight of 1, for all slices. */
SinoSight sino_sight(const SinoProjection *projection, const SinoGrid *grid);

typedef enum {
  SINO_CONE_SET,   /* to the sum of weight value / w². A layer continues with its edge values */
  SINO_CONE_ADD,   /* that sum */
  SINO_CONE_RELAX, /* add the mean of weight value, over the views that see it; keep it from below 0
                    */
} SinoConeMode;

typedef struct {
  int rows, columns;
  size_t layers;
  /* With one, cuts are of whole slices. With quarter turns, views are loaded in order and run in
   * whole sets, and a relaxation counts every place of a set. */
  SinoSymmetry symmetry;
} SinoConeShape;

typedef struct SinoCone SinoCone;

SinoCone *sino_cone_create(SinoQueue *queue, const SinoConeShape *shape, SinoError *error);
void sino_cone_destroy(SinoCone *cone);

/* An upper bound on the device memory of such a plan, with any symmetry. It uses no workspace. */
size_t sino_cone_bytes(const SinoConeShape *shape, SinoBackend backend);

/* Takes views as the layers from `first_layer` on. They may have fewer rows than planned, and the
 * last load's number holds for all. Values are kept as half floats on CUDA. */
bool sino_cone_load(SinoCone *cone, size_t first_layer, const SinoFiltered *views,
                    SinoError *error);

/* Backprojects the first `count` layers to a cut of a grid of `size`. `sights` is device memory. */
bool sino_cone_run(SinoCone *cone, const SinoSight *sights, size_t count, SinoConeMode mode,
                   int size, const SinoCut *cut, SinoError *error);

/* What sino_cone_run_wedges() backprojects. The layers' column 0 is the wedges' `first_column`. */
typedef struct {
  SinoHelix helix;
  SinoWedges wedges;
  int first_column;
  float voxel; /* in pixels */
  float weight;
} SinoWedgeRun;

/* For each direction, takes the weighted mean over its half turns. `mode` is set or add. */
bool sino_cone_run_wedges(SinoCone *cone, const SinoWedgeRun *run, SinoConeMode mode, int size,
                          const SinoCut *cut, SinoError *error);

SINO_END_DECLS
