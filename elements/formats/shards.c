#include "formats/shards.h"
#include "formats/sequence.h"

#include <math.h>

#define PREFIX "shard-"

char *sino_shard_folder(const char *out, size_t index) {
  g_autofree char *name = g_strdup_printf(PREFIX "%zu", index);
  return g_build_filename(out, name, NULL);
}

static void clear_folder(gpointer data) {
  SinoShardFolder *folder = data;
  g_free(folder->folder);
  g_clear_pointer(&folder->summary, json_object_unref);
}

static JsonObject *options_of(const SinoShardFolder *folder) {
  return sino_json_get_object(sino_json_get_object(folder->summary, "shard"), "options");
}

static bool read_place(SinoShardFolder *folder, SinoError *error) {
  JsonObject *place = sino_json_get_object(folder->summary, "shard");
  double version = sino_json_get_number(place, "version");
  double index = sino_json_get_number(place, "index"), count = sino_json_get_number(place, "count");
  if (version > SINO_SHARD_VERSION)
    return SINO_REFUSE(error, "%s is a shard of version %g, and this sinoflow reads version %d.",
                       folder->folder, version, SINO_SHARD_VERSION);
  if (!(index >= 0 && index < count && count <= SINO_MOST_SHARDS) || !options_of(folder))
    return SINO_REFUSE(error, "%s is not of a run with --shard.", folder->folder);
  if (*sino_json_get_text(folder->summary, "error"))
    return SINO_REFUSE(error, "%s failed, and must be run again: %.300s", folder->folder,
                       sino_json_get_text(folder->summary, "error"));
  JsonNode *interrupted = json_object_get_member(place, "interrupted");
  if (interrupted && JSON_NODE_HOLDS_VALUE(interrupted) && json_node_get_boolean(interrupted))
    return SINO_REFUSE(error, "%s was interrupted, and must be run again.", folder->folder);
  folder->shard = (SinoShard){(size_t)index, (size_t)count};
  return true;
}

static bool add_shard(GArray *shards, const char *path, SinoError *error) {
  g_autofree char *name = g_build_filename(path, "summary.json", NULL), *text = NULL;
  gsize length = 0;
  if (!g_file_test(path, G_FILE_TEST_IS_DIR))
    return SINO_REFUSE(error, "%s is not a folder.", path);
  if (!g_file_get_contents(name, &text, &length, NULL))
    return SINO_REFUSE(error, "%s has no summary.json to read. Has its shard ended?", path);
  SinoShardFolder folder = {g_strdup(path), sino_json_parse(text, length)};
  g_array_append_val(shards, folder);
  if (!folder.summary)
    return SINO_REFUSE(error, "%s is damaged. Run its shard again.", name);
  return read_place(&g_array_index(shards, SinoShardFolder, shards->len - 1), error);
}

/* Shard 0 tells how many there are, so those of an earlier and larger run are left out. */
static bool add_folder(GArray *shards, const char *path, SinoError *error) {
  g_autofree char *first = sino_shard_folder(path, 0);
  if (!g_file_test(first, G_FILE_TEST_IS_DIR))
    return add_shard(shards, path, error);
  if (!add_shard(shards, first, error))
    return false;
  size_t count = g_array_index(shards, SinoShardFolder, shards->len - 1).shard.count;
  for (size_t index = 1; index < count; index++) {
    g_autofree char *folder = sino_shard_folder(path, index);
    if (g_file_test(folder, G_FILE_TEST_EXISTS) && !add_shard(shards, folder, error))
      return false;
  }
  return true;
}

static int by_index(gconstpointer a, gconstpointer b) {
  size_t left = ((const SinoShardFolder *)a)->shard.index;
  size_t right = ((const SinoShardFolder *)b)->shard.index;
  return (left > right) - (left < right);
}

/* An option that `one` has, and `other` lacks or has otherwise. Nodes may keep the input apart. */
static const char *first_difference(JsonObject *one, JsonObject *other) {
  g_autoptr(GList) names = json_object_get_members(one);
  for (const GList *name = names; name; name = name->next)
    if (!g_str_equal(name->data, "input") &&
        !g_str_equal(sino_json_get_text(one, name->data), sino_json_get_text(other, name->data)))
      return name->data;
  return NULL;
}

const char *sino_shard_digest(const SinoShardFolder *folder) {
  return sino_json_get_text(sino_json_get_object(folder->summary, "shard"), "input_digest");
}

static bool check_alike(const SinoShardFolder *first, const SinoShardFolder *other,
                        SinoError *error) {
  const char *option = first_difference(options_of(first), options_of(other));
  option = option ? option : first_difference(options_of(other), options_of(first));
  if (option || first->shard.count != other->shard.count)
    return SINO_REFUSE(error, "%s and %s are not of one job: they differ in --%.40s.",
                       first->folder, other->folder, option ? option : "shard");
  return g_str_equal(sino_shard_digest(first), sino_shard_digest(other)) ||
         SINO_REFUSE(error, "%s and %s are of different inputs.", first->folder, other->folder);
}

static bool check_set(const GArray *shards, SinoError *error) {
  const SinoShardFolder *at = (const SinoShardFolder *)shards->data;
  if (!shards->len)
    return SINO_REFUSE(error, "no shards were given.");
  for (guint i = 1; i < shards->len; i++) {
    if (!check_alike(at, at + i, error))
      return false;
    if (at[i].shard.index == at[i - 1].shard.index)
      return SINO_REFUSE(error, "%s and %s are both shard %zu.", at[i - 1].folder, at[i].folder,
                         at[i].shard.index);
  }
  for (size_t i = 0; i < at->shard.count; i++)
    if (i == shards->len || at[i].shard.index != i)
      return SINO_REFUSE(error, "shard %zu/%zu is missing. A merge needs them all.", i,
                         at->shard.count);
  return true;
}

GArray *sino_shards_open(const char *list, SinoError *error) {
  g_autoptr(GPtrArray) paths = sino_sequence_split(list);
  g_autoptr(GArray) shards = g_array_new(FALSE, FALSE, sizeof(SinoShardFolder));
  g_array_set_clear_func(shards, clear_folder);
  for (guint i = 0; i < paths->len; i++)
    if (!add_folder(shards, paths->pdata[i], error))
      return NULL;
  g_array_sort(shards, by_index);
  return check_set(shards, error) ? g_steal_pointer(&shards) : NULL;
}

/* What a shard chose for itself must not be chosen anew. */
static bool recall_choice(const SinoShardFolder *first, const char *member, SinoOptions *settings,
                          SinoSetting setting, SinoError *error) {
  double value = sino_json_get_number(sino_json_get_object(first->summary, "settings"), member);
  g_autofree char *text = g_strdup_printf("%.0f", value);
  return settings->at[setting].given || sino_options_set(settings, setting, text, error);
}

bool sino_shards_recall(const GArray *shards, SinoJobKind *kind, SinoOptions *settings,
                        SinoError *error) {
  const SinoShardFolder *first = &g_array_index(shards, SinoShardFolder, 0);
  bool is_ct = g_str_equal(sino_json_get_text(first->summary, "job"), sino_job_name(SINO_JOB_CT));
  g_autoptr(GList) names = json_object_get_members(options_of(first));
  bool ok = true;
  *kind = is_ct ? SINO_JOB_CT : SINO_JOB_PULSAR;
  for (const GList *name = names; ok && name; name = name->next) {
    int index = sino_options_find(settings, sino_job_owners(*kind), name->data);
    g_autofree char *text =
        g_uri_unescape_string(sino_json_get_text(options_of(first), name->data), NULL);
    if (index < 0 || !text)
      return SINO_REFUSE(error, "%s ran with --%.40s, which this sinoflow cannot take.",
                         first->folder, (const char *)name->data);
    ok = settings->at[index].given || sino_options_set(settings, (size_t)index, text, error);
  }
  ok = ok &&
       (is_ct ? recall_choice(first, "memory_bytes", settings, SINO_SET_MEMORY, error)
              : recall_choice(first, "downsample", settings, SINO_SET_DOWNSAMPLE, error) &&
                    recall_choice(first, "series_bits", settings, SINO_SET_SERIES_BITS, error));
  return ok || SINO_REFUSE(error, "%s: its summary is damaged: %s", first->folder, error->message);
}
