/* Iterative reconstruction for every geometry: ordered-subset SART with total variation.
 *
 * Each subset of views is projected, and what its rays lack is backprojected. After each pass over
 * all subsets the volume is regularised, as strongly as the noise that is left in the rays calls
 * for. Attenuation is kept from below 0. */
#pragma once

#include "ct/geometry.h"
#include "device/device.h"

SINO_BEGIN_DECLS

typedef struct {
  int iterations;
  double tv_weight; /* 1 suits the noise; 0 is none */
  bool resumes;     /* starts from the last run's volume, where that overlaps this one */
  bool (*stops)(void *user, int passes); /* is asked between passes; may be NULL */
  void *user;
  bool holds_object; /* the grid is known to, and is solved for in place of sino_sart_grid() */
} SinoSartSettings;

typedef struct SinoSart SinoSart;

/* A plan takes its memory in its first run, and again only when the shapes change. */
SinoSart *sino_sart_create(SinoQueue *queue, size_t max_views, SinoError *error);
void sino_sart_destroy(SinoSart *sart);

/* The grid that is solved for, to make some slices of `grid`: it must hold all that the rays pass,
 * or they would put that elsewhere. `views` needs no frames. */
SinoGrid sino_sart_grid(const SinoViews *views, const SinoGrid *grid, int first_slice, int slices);

/* About the most device memory, with the workspace, that solving for such a grid takes. */
size_t sino_sart_bytes(const SinoGrid *solved, SinoSampling sampling, size_t max_views,
                       SinoBackend backend);

/* Writes the attenuation per unit of length to a slab of whole slices. `residual` is then the norm
 * of what the rays lack, over the norm of their values. It costs a projection, and may be NULL. */
bool sino_sart_run(SinoSart *sart, const SinoViews *views, const SinoGrid *grid,
                   const SinoCut *slab, const SinoSartSettings *settings, double *residual,
                   SinoError *error);

/* That of the last run's backprojections. */
SinoSymmetryKind sino_sart_symmetry(const SinoSart *sart);

SINO_END_DECLS
