/* Zones and rails are numbered in the order that their drivers load, so each is known by its name.
 */
#include "job/platform.h"

#include <math.h>

enum { MOST_CHANNELS = 8 }; /* of one power monitor */

/* NULL if it cannot be read, as with the zone of an engine that is powered down. */
static char *text_of(const char *folder, const char *name) {
  g_autofree char *path = g_build_filename(folder, name, NULL);
  char *text = NULL;
  return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

static double number_of(const char *folder, const char *name) {
  g_autofree char *text = text_of(folder, name);
  char *end = NULL;
  double number = text ? g_ascii_strtod(text, &end) : NAN;
  return text && *text && !*end ? number : NAN;
}

/* Sensors of one name are told apart by a number. */
static void add(JsonObject *sensors, const char *name, double value) {
  if (!name || !*name || !isfinite(value))
    return;
  g_autofree char *printable = sino_printable(name), *unique = g_strdup(printable);
  for (int number = 2; json_object_has_member(sensors, unique); number++) {
    g_free(unique);
    unique = g_strdup_printf("%s %d", printable, number);
  }
  sino_json_number(sensors, unique, value);
}

static void read_zone(const char *folder, JsonObject *temperatures) {
  g_autofree char *name = text_of(folder, "type");
  double celsius = number_of(folder, "temp") / 1e3;
  add(temperatures, name, celsius > -100 ? celsius : NAN); /* one that is off may say -256 */
}

static void read_cores(const char *folder, JsonObject *clocks) {
  g_autofree char *policy = g_path_get_basename(folder);
  g_autofree char *name = g_strconcat("cpu", policy + strlen("policy"), NULL);
  add(clocks, name, number_of(folder, "scaling_cur_freq") / 1e3);
}

/* A device is named ADDRESS.NAME, as in 17000000.gpu. */
static void read_engine(const char *folder, JsonObject *clocks) {
  g_autofree char *device = g_path_get_basename(folder);
  const char *dot = strrchr(device, '.');
  add(clocks, dot ? dot + 1 : device, number_of(folder, "cur_freq") / 1e6);
}

static double channel_number(const char *folder, const char *kind, int channel) {
  g_autofree char *name = g_strdup_printf("%s%d_input", kind, channel);
  return number_of(folder, name);
}

static char *channel_label(const char *folder, const char *kind, int channel) {
  g_autofree char *name = g_strdup_printf("%s%d_label", kind, channel);
  return text_of(folder, name);
}

/* A monitor gives microwatts, or else millivolts and milliamps. */
static void read_rails(const char *folder, JsonObject *power) {
  g_autofree char *chip = text_of(folder, "name");
  for (int channel = 1; channel <= MOST_CHANNELS; channel++) {
    double watts = channel_number(folder, "power", channel) / 1e6;
    g_autofree char *label = channel_label(folder, isnan(watts) ? "in" : "power", channel);
    if (isnan(watts) && label)
      watts = channel_number(folder, "in", channel) * channel_number(folder, "curr", channel) / 1e6;
    add(power, label ? label : chip, watts);
  }
}

static int by_name(gconstpointer a, gconstpointer b) {
  return strcmp(*(char *const *)a, *(char *const *)b);
}

static void visit(const char *root, const char *class, const char *prefix,
                  void (*read)(const char *folder, JsonObject *sensors), JsonObject *sensors) {
  g_autofree char *parent = g_build_filename(root, class, NULL);
  g_autoptr(GDir) listing = g_dir_open(parent, 0, NULL);
  g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
  for (const char *name = NULL; listing && (name = g_dir_read_name(listing));)
    if (g_str_has_prefix(name, prefix))
      g_ptr_array_add(folders, g_build_filename(parent, name, NULL));
  g_ptr_array_sort(folders, by_name);
  for (guint i = 0; i < folders->len; i++)
    read(folders->pdata[i], sensors);
}

void sino_platform_describe(JsonObject *object) {
  const char *root = g_getenv("SINOFLOW_SYSFS") ? g_getenv("SINOFLOW_SYSFS") : "/sys";
  g_autofree char *module = text_of(root, "firmware/devicetree/base/model");
  sino_json_text(object, "module", module);
  visit(root, "class/thermal", "thermal_zone", read_zone,
        sino_json_object(object, "temperatures_c"));
  JsonObject *clocks = sino_json_object(object, "clocks_mhz");
  visit(root, "class/devfreq", "", read_engine, clocks);
  visit(root, "devices/system/cpu/cpufreq", "policy", read_cores, clocks);
  visit(root, "class/hwmon", "hwmon", read_rails, sino_json_object(object, "power_w"));
}
