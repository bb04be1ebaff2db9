#include "arguments.h"
#include "formats/sequence.h"
#include "job/settings.h"

typedef struct {
  gboolean flag;
  char *text, *help;
} Slot;

static void add_entry(GOptionContext *context, const SinoOptionSpec *spec, Slot *slot) {
  bool is_flag = spec->type == SINO_OPTION_FLAG;
  slot->help = spec->fallback && !is_flag
                   ? g_strdup_printf("%s (default: %s)", spec->help, spec->fallback)
                   : g_strdup(spec->help);
  /* A file name is the one kind of text that GLib leaves as it was typed. */
  GOptionEntry entries[] = {{spec->name, 0, 0, is_flag ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME,
                             is_flag ? (gpointer)&slot->flag : (gpointer)&slot->text, slot->help,
                             spec->hint},
                            G_OPTION_ENTRY_NULL};
  g_option_context_add_main_entries(context, entries, NULL);
}

static bool take_operand(GStrv rest, const SinoUsage *usage, char **operand, SinoError *error) {
  if (!rest[0])
    return !usage->operand || usage->operand_optional ||
           SINO_REFUSE(error, "no %s was given. See `sinoflow %s --help`.", usage->operand,
                       usage->command);
  if (usage->operand_is_words) {
    *operand = g_strjoinv(" ", rest);
    return true;
  }
  if (!usage->operand || (rest[1] && !usage->operand_is_list))
    return SINO_REFUSE(error, "unexpected argument \"%s\": `sinoflow %s` takes %s%s.",
                       rest[usage->operand != NULL], usage->command,
                       usage->operand ? "one " : "only options",
                       usage->operand ? usage->operand : "");
  /* The name of one file stands for itself, whatever it holds. */
  bool is_plain = !rest[1] && g_file_test(rest[0], G_FILE_TEST_EXISTS);
  *operand = usage->operand_is_list && !is_plain ? sino_sequence_join(rest) : g_strdup(rest[0]);
  return true;
}

bool sino_parse_options(char **argv, const SinoUsage *usage, SinoOptions *options, GStrv *operands,
                        SinoError *error) {
  g_autofree char *name = g_strconcat("sinoflow ", usage->command, NULL);
  g_set_prgname(name);
  g_autofree char *synopsis =
      g_strconcat(usage->operand ? usage->operand : "", usage->operand_is_list ? "..." : "", NULL);
  g_autoptr(GOptionContext) context = g_option_context_new(usage->operand ? synopsis : NULL);
  g_option_context_set_summary(context, usage->summary);
  g_autofree Slot *slots = g_new0(Slot, options->count);
  for (size_t i = 0; i < options->count; i++)
    if (sino_setting_is_offered(&options->specs[i], usage->owners))
      add_entry(context, &options->specs[i], &slots[i]);

  g_auto(GStrv) rest = g_strdupv(argv);
  g_autoptr(GError) why = NULL;
  bool ok = g_option_context_parse_strv(context, &rest, &why) ||
            SINO_REFUSE(error, "%s. See `%s --help`.", why->message, name);
  for (size_t i = 0; i < options->count; i++) {
    const char *text = slots[i].flag ? "true" : slots[i].text;
    bool is_off = (options->specs[i].owners & SINO_MAY_BE_OFF) && g_strcmp0(text, "off") == 0;
    if (ok && text && !sino_options_set(options, i, is_off ? NULL : text, error))
      ok = SINO_REFUSE(error, "--%s", error->message);
    g_free(slots[i].text);
    g_free(slots[i].help);
  }
  if (ok)
    *operands = g_strdupv(rest + 1 + (g_strcmp0(rest[1], "--") == 0));
  return ok;
}

bool sino_parse_arguments(char **argv, const SinoUsage *usage, SinoOptions *options, char **operand,
                          SinoError *error) {
  g_auto(GStrv) operands = NULL;
  return sino_parse_options(argv, usage, options, &operands, error) &&
         take_operand(operands, usage, operand, error);
}
