#include "baselines/stack_backend.h"

#include <stdlib.h>

enum { MAX_SIDE = 2048 }; /* of an image, and the most layers */

struct SinoStack {
  SinoQueue *queue;
  const SinoStackOps *ops;
  SinoImages images;
};

bool sino_stack_offered(const SinoQueue *queue, SinoStackWay way) {
  return SINO_PICK(queue, sino_stack)->create || (way.storage == SINO_STACK_PLAIN && !way.in_quads);
}

static bool check(const SinoQueue *queue, const SinoImages *images, SinoError *error) {
  if (!sino_stack_offered(queue, images->way))
    return SINO_REFUSE(error, "textures and thread orders need the CUDA backend.");
  return (images->layers >= 1 && SINO_MIN(images->rows, images->columns) >= 2 &&
          SINO_MAX(images->layers, SINO_MAX(images->rows, images->columns)) <= MAX_SIDE) ||
         SINO_REFUSE(error, "a stack holds 1 to %d images, of 2 to %d pixels a side.", MAX_SIDE,
                     MAX_SIDE);
}

static SinoStack *create(SinoQueue *queue, SinoImages images, SinoError *error) {
  SinoStack *stack = check(queue, &images, error) ? sino_calloc(1, sizeof *stack, error) : NULL;
  if (!stack)
    return NULL;
  *stack = (SinoStack){queue, SINO_PICK(queue, sino_stack), images};
  size_t bytes =
      sino_plain_index(&images, images.layers, 0, 0) * sino_texel_bytes(images.way.texel);
  if (images.way.storage == SINO_STACK_PLAIN)
    stack->images.plain = sino_device_alloc(queue->device, bytes, error);
  if (images.way.storage == SINO_STACK_PLAIN ? stack->images.plain != NULL
                                             : stack->ops->create(queue, &stack->images, error))
    return stack;
  sino_stack_destroy(stack);
  return NULL;
}

SinoStack *sino_stack_of_views(SinoQueue *queue, SinoStackWay way, const float *views, int count,
                               int rows, int columns, SinoError *error) {
  SinoStack *stack = create(queue, (SinoImages){way, count, rows, columns}, error);
  SinoStackSource source = {views, 0, count, (size_t)rows * (size_t)columns, (size_t)columns, 1};
  if (stack)
    stack->ops->load(queue, &stack->images, &source);
  return stack;
}

SinoStack *sino_stack_of_cube(SinoQueue *queue, SinoStackWay way, const float *cube, int size,
                              SinoError *error) {
  SinoStack *stack = create(queue, (SinoImages){way, 2 * size, size, size}, error);
  size_t side = (size_t)size;
  const SinoStackSource sources[] = {{cube, 0, size, 1, side * side, side},
                                     {cube, size, size, side, side * side, 1}};
  for (size_t i = 0; stack && i < SINO_COUNT(sources); i++)
    stack->ops->load(queue, &stack->images, &sources[i]);
  return stack;
}

void sino_stack_destroy(SinoStack *stack) {
  if (!stack)
    return;
  if (stack->images.textured)
    stack->ops->destroy(stack->queue, &stack->images);
  sino_device_free(stack->queue->device, stack->images.plain);
  free(stack);
}

bool sino_stack_backproject(SinoStack *views, const SinoSight *sights, int size, float *cube,
                            SinoError *error) {
  views->ops->backproject(views->queue, &views->images, sights, size, cube);
  return sino_queue_check(views->queue, error);
}

bool sino_stack_project(SinoStack *cube, const SinoProjectRun *run, SinoError *error) {
  cube->ops->project(cube->queue, &cube->images, run);
  return sino_queue_check(cube->queue, error);
}
