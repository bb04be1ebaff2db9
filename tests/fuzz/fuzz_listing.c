/* Each line of the input names a file in a folder. */
#include "formats/listing.h"
#include "fuzz.h"

#include <glib/gstdio.h>
#include <unistd.h>

enum { MAX_FILES = 32 };

static void check_listing(const char *folder, SinoNaming naming) {
  g_autoptr(SinoListing) listing = sino_listing_new(folder, &naming);
  for (guint i = 1; i < listing->views->len; i++) {
    int64_t before = sino_listed(listing->views, i - 1)->number,
            after = sino_listed(listing->views, i)->number;
    g_assert_cmpint(before, <=, after);
    g_assert_cmpuint(sino_listing_gap(listing, before, after), <=, (uint64_t)(after - before));
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autofree char *folder = g_path_get_dirname(fuzz_file(".anchor", "", 0));
  g_autofree char *text = g_strdelimit(fuzz_text(data, size), "/", '_');
  g_auto(GStrv) names = g_strsplit(text, "\n", MAX_FILES);
  g_autoptr(GPtrArray) made = g_ptr_array_new_with_free_func(g_free);
  for (GStrv name = names; *name; name++) {
    g_autofree char *path = g_build_filename(folder, *name, NULL);
    if (symlink(".anchor", path) == 0)
      g_ptr_array_add(made, g_steal_pointer(&path));
  }
  check_listing(folder, (SinoNaming){0});
  check_listing(folder, (SinoNaming){.prefix = "part_", .is_growing = size % 2});
  for (guint i = 0; i < made->len; i++)
    g_unlink(made->pdata[i]);
  return 0;
}
