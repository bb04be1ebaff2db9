/* Cone-beam backprojection and forward projection, in each of the ways that Schwarz compares in
 * "The Texture Unit as Performance Booster in CT-Reconstruction".
 *
 * Both read a stack of images by bilinear interpolation: the views, or a volume's planes. The ways
 * differ only in how the stack is kept and read. An image continues with its edge values. */
#pragma once

#include "ct/cone.h"
#include "ct/project.h"

SINO_BEGIN_DECLS

typedef enum {
  SINO_STACK_PLAIN,  /* linear memory, interpolated in code. The CPU backend has only this */
  SINO_STACK_ATLAS,  /* the images side by side in one texture */
  SINO_STACK_LAYERS, /* a layered texture */
  SINO_STACK_3D,
  SINO_STACK_STORAGES,
} SinoStackStorage;

typedef enum {
  SINO_TEXEL_FLOAT,
  SINO_TEXEL_HALF,
  SINO_TEXEL_SHORT, /* a 16-bit integer, for values from -1 to 1 */
  SINO_TEXELS,
} SinoTexel;

typedef struct {
  SinoStackStorage storage;
  SinoTexel texel;
  bool in_quads; /* four adjacent GPU threads take a 2 x 2 patch, in place of a row */
} SinoStackWay;

typedef struct SinoStack SinoStack;

bool sino_stack_offered(const SinoQueue *queue, SinoStackWay way);

/* Copies `count` views, from device memory as [view][row][column]. */
SinoStack *sino_stack_of_views(SinoQueue *queue, SinoStackWay way, const float *views, int count,
                               int rows, int columns, SinoError *error);
/* Copies a cube, from device memory as [slice][row][column]. */
SinoStack *sino_stack_of_cube(SinoQueue *queue, SinoStackWay way, const float *cube, int size,
                              SinoError *error);
void sino_stack_destroy(SinoStack *stack);

/* Sets a cube to the sum of value / w² over a stack of views, whose detector must be upright. Both
 * pointers are device memory. */
bool sino_stack_backproject(SinoStack *views, const SinoSight *sights, int size, float *cube,
                            SinoError *error);

/* Joseph's sums through a cube whose outermost voxels are 0, along rays that are within 45° of its
 * slices. Of `run`, only the fans, the shape and the values are used. */
bool sino_stack_project(SinoStack *cube, const SinoProjectRun *run, SinoError *error);

SINO_END_DECLS
