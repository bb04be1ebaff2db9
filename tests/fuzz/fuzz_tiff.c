/* A TIFF file's sizes, and the descriptions that ImageJ and tifffile put in it. */
#include "formats/tiff_stack.h"
#include "fuzz.h"

enum { MOST_PIXELS_READ = 1 << 16 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  bool is_cut = false;
  SinoError error = {0};
  g_autoptr(SinoStack) stack = sino_tiff_open(fuzz_file("in.tif", data, size), &is_cut, &error);
  if (!stack)
    return 0;
  g_assert_true(stack->frames >= 1 && stack->frames <= SINO_MAX_FRAMES);
  if (stack->rows * stack->columns <= MOST_PIXELS_READ) {
    sino_stack_is_blank(stack, 0, &(bool){false}, &error);
    sino_stack_is_blank(stack, stack->frames - 1, &(bool){false}, &error);
  }
  return 0;
}
