/* Filtered backprojection for every geometry: weights, filter and backprojector as one plan.
 *
 * A parallel beam is reconstructed slice by slice, a circle by the method of Feldkamp, Davis and
 * Kress, and a helix as helix.h says. Irregular poses are taken for a circle, which is only rough.
 */
#pragma once

#include "ct/filter.h"
#include "ct/geometry.h"
#include "ct/weights.h"

SINO_BEGIN_DECLS

enum { SINO_MAX_VIEWS = 32768 }; /* a layered texture's height */

typedef struct {
  SinoFilterWindow window;
  size_t max_views;
  size_t scratch_bytes; /* for each of two batches of views in hand. Over 64 MB gains nothing */
} SinoFbpSettings;

typedef struct SinoFbp SinoFbp;

/* A plan takes its memory in its first run, and again only when the shapes change. */
SinoFbp *sino_fbp_create(SinoQueue *queue, const SinoFbpSettings *settings, SinoError *error);
void sino_fbp_destroy(SinoFbp *fbp);

/* About the most device memory, with the workspace, that it takes to make `slices` whole slices at
 * a time; or with 0, cuts through all slices. `views` needs no frames, and only its first shot. */
size_t sino_fbp_bytes(const SinoFbpSettings *settings, const SinoViews *views, const SinoGrid *grid,
                      int slices, SinoBackend backend);

/* Writes the attenuation per unit of length to each cut. The frames must stay as they are until the
 * queue has done it. Cuts that are made together share the filtering. */
bool sino_fbp_run(SinoFbp *fbp, const SinoViews *views, const SinoGrid *grid, const SinoCut *cuts,
                  size_t cut_count, SinoError *error);

/* How the last run went. */
typedef struct {
  const char *weights;       /* such as "short scan" */
  const char *backprojector; /* "tensor cores", "textures" or "vectors" */
  SinoSymmetryKind symmetry; /* that the textures made use of */
  SinoGap gap; /* the widest that other views could not make up for, or of a helix any */
} SinoFbpChoice;

SinoFbpChoice sino_fbp_choice(const SinoFbp *fbp);

SINO_END_DECLS
