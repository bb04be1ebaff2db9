/* Total-variation denoising, which keeps edges. It moves a volume f towards the u that minimises
 * |u - f|² / 2 + weight Σ |∇u|, by projected gradient steps on the dual (Chambolle, 2005). The dual
 * lasts from run to run, so a few steps are enough for a volume that changes slowly. */
#pragma once

#include "device/device.h"

SINO_BEGIN_DECLS

typedef struct SinoRegulariser SinoRegulariser;

SinoRegulariser *sino_regulariser_create(SinoQueue *queue, int size, int slices, SinoError *error);
void sino_regulariser_destroy(SinoRegulariser *regulariser);

/* The device memory of such a plan. It also takes a volume of floats as workspace. */
size_t sino_regulariser_bytes(int size, int slices);

/* Forgets the dual, before an unrelated volume. */
void sino_regulariser_reset(SinoRegulariser *regulariser);

/* Changes `volume`, in device memory, and keeps it from below 0. */
bool sino_regulariser_run(SinoRegulariser *regulariser, float *volume, float weight, int steps,
                          SinoError *error);

SINO_END_DECLS
