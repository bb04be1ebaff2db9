/* Planes of attenuation as grey pictures. */
#pragma once

#include "formats/picture_ct.h"

/* The values that are shown as black and as white. White is the greater. */
typedef struct {
  float black, white;
} SinoGreys;

/* One window for `count` planes, each of which counts by the area of its box. It suits the bulk of
 * the object, however much air surrounds it, and leaves streaks and specks of metal outside. */
SinoGreys sino_greys_choose(const SinoPlane *planes, const SinoBox *boxes, int count);

/* Fills `box`, which is of whole pixels within the canvas. Shrinking averages by area, and
 * enlarging interpolates. */
void sino_greys_paint(cairo_t *canvas, SinoBox box, const SinoPlane *plane, SinoGreys greys);
