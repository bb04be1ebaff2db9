#include "commands.h"
#include "job/json.h"
#include "supervisor.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <stdio.h>

static const struct {
  const char *name, *arguments, *summary;
  bool (*run)(char **argv, SinoError *error);
} COMMANDS[] = {
    {"pulsar", "INPUT", "search a file, or - for standard input, for pulsars", sino_command_pulsar},
    {"ct", "INPUT", "reconstruct a CT scan", sino_command_ct},
    {"run", "FILE.conf", "do either job from a key file", sino_command_run},
    {"merge", "DIR...", "join the results of a job's shards", sino_command_merge},
    {"control", "ORDER", "give an order to a running job", sino_command_control},
    {"simulate", "pulsar|ct", "write a recording, with the truth beside it", sino_command_simulate},
    {"sensitivity", "", "measure how faint a pulsar a search finds", sino_command_sensitivity},
    {"info", "INPUT", "show an input as it is understood", sino_command_info},
    {"archive", "ENDPOINT", "keep and export all that is published", sino_command_archive},
    {"listen", "ENDPOINT", "print published messages as JSON lines", sino_command_listen},
    {"keygen", "NAME", "make a pair of keys for publishing to other machines", sino_command_keygen},
    {"demo", "", "simulate and run both jobs", sino_command_demo},
    {"doctor", "", "check this machine and this build", sino_command_doctor},
    {"bench", "", "time the kernels and the published methods", sino_command_bench},
};

static void print_help(void) {
  g_print("Usage: sinoflow COMMAND [OPTION...]\n\n");
  for (size_t i = 0; i < G_N_ELEMENTS(COMMANDS); i++)
    g_print("  %-13s%-11s%s\n", COMMANDS[i].name, COMMANDS[i].arguments, COMMANDS[i].summary);
  g_print("\n`sinoflow COMMAND --help` lists a command's options.\n"
          "The exit status is 0 for success, 2 for bad options or input, and 1 otherwise.\n");
}

static bool dispatch(char **argv, SinoError *error) {
  const char *name = argv[0];
  if (!name)
    return SINO_REFUSE(error, "no command was given. `sinoflow --help` lists them.");
  if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, name)) {
    print_help();
    return true;
  }
  if (g_str_equal(name, "--version")) {
    g_print("sinoflow %s\n", SINO_VERSION);
    return true;
  }
  for (size_t i = 0; i < G_N_ELEMENTS(COMMANDS); i++)
    if (g_str_equal(name, COMMANDS[i].name))
      return COMMANDS[i].run(argv, error);
  return SINO_REFUSE(error, "unknown command \"%s\". `sinoflow --help` lists them.", name);
}

/* GLib would convert to the locale's character set, and spoil file names and JSON. */
static void print_out(const char *text) {
  (void)fputs(text, stdout);
}

static void print_err(const char *text) {
  (void)fputs(text, stderr);
}

int main(int argc, char **argv) {
  (void)signal(SIGXFSZ, SIG_IGN); /* a limit on file sizes is then told as a full disk is */
  sino_supervisor_init();
  g_set_prgname("sinoflow");
  g_set_print_handler(print_out);
  g_set_printerr_handler(print_err);
  SinoError error = {SINO_ERROR_SYSTEM, "failed."};
  if (dispatch(argv + (argc > 0), &error) &&
      ((fflush(stdout) == 0 && !ferror(stdout)) ||
       SINO_FAIL(&error, "standard output: cannot write: %s.", g_strerror(errno))))
    return EXIT_SUCCESS;
  g_autofree char *message = sino_printable(error.message);
  g_printerr("sinoflow: %s\n", message);
  return (int)error.status;
}
