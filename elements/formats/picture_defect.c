#include "formats/picture_defect.h"
#include "formats/canvas.h"
#include "job/defects.h"

#include <math.h>

enum { PANEL = 120, GAP = 6, LINE = 22 };

GBytes *sino_draw_defect(const SinoDefect *defect, const SinoDefectCuts *cuts, double voxel_mm) {
  static const char *const axes[] = {"slice", "row", "column"};
  g_autoptr(cairo_t) canvas = sino_canvas_new(3 * PANEL + 4 * GAP, PANEL + 2 * LINE);
  sino_canvas_text(canvas, GAP, LINE - 7, 12, 0, "%s, %.3g %s across, contrast %+.0f%%",
                   sino_defect_name(defect->kind),
                   defect->diameter_voxels * (isnan(voxel_mm) ? 1 : voxel_mm),
                   isnan(voxel_mm) ? "voxels" : "mm", 100 * defect->difference / defect->material);
  double around = defect->kind == SINO_DEFECT_CHANGE ? 0 : defect->material;
  double margin = 0.5 * fabs(defect->difference);
  SinoRaster raster = {.rows = cuts->side,
                       .columns = cuts->side,
                       .low = (float)(around + fmin(defect->difference, 0) - margin),
                       .high = (float)(around + fmax(defect->difference, 0) + margin)};
  for (int axis = 0; axis < 3; axis++) {
    double left = GAP + axis * (PANEL + GAP);
    raster.values = cuts->values[axis];
    sino_canvas_raster(canvas, (SinoBox){left, LINE, PANEL, PANEL}, &raster);
    sino_canvas_text(canvas, left, PANEL + 2 * LINE - 7, 12, 0, "%s %.0f", axes[axis],
                     defect->voxel[axis]);
  }
  return sino_surface_png(cairo_get_target(canvas));
}
