#include "arguments.h"
#include "commands.h"
#include "net/wire.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>

enum { TOPIC, COUNT, TIMEOUT, KEY, SERVER_KEY, OPTIONS };

static const SinoOptionSpec SPECS[OPTIONS] = {
    [TOPIC] = {"topic", 1, SINO_OPTION_CHOICE, "detection|observation|preview|status", NULL, 0, 0,
               "Print only this topic"},
    [COUNT] = {"count", 1, SINO_OPTION_INTEGER, "N", NULL, 1, 1e15,
               "Stop after this many messages"},
    [TIMEOUT] = {"timeout", 1, SINO_OPTION_DURATION, "DURATION", NULL, 0, 1e9,
                 "Stop after this long. It is a failure if --count was not reached"},
    [KEY] = {"key", 1, SINO_OPTION_TEXT, "FILE", NULL, 0, 0,
             "This client's secret key, from keygen"},
    [SERVER_KEY] = {"server-key", 1, SINO_OPTION_TEXT, "FILE", NULL, 0, 0,
                    "The publisher's public key"},
};

static volatile sig_atomic_t interrupted;

static void interrupt(int number) {
  interrupted = number;
}

bool sino_command_listen(char **argv, SinoError *error) {
  g_autoptr(SinoOptions) options = sino_options_new(SPECS, OPTIONS);
  g_autofree char *endpoint = NULL;
  SinoUsage usage = {"listen", "ENDPOINT",
                     "Prints each message from a publisher as a JSON line, until interrupted.", 1};
  g_autoptr(SinoKeys) keys = NULL;
  if (!sino_parse_arguments(argv, &usage, options, &endpoint, error) ||
      !sino_keys_for_client(options->at[KEY].text, options->at[SERVER_KEY].text, &keys, error))
    return false;
  g_autofree char *topic =
      g_ascii_strdown(options->at[TOPIC].given ? options->at[TOPIC].text : "", -1);
  g_autoptr(SinoSocket) subscriber = sino_subscriber_new(endpoint, topic, keys, error);
  if (!subscriber)
    return false;
  (void)signal(SIGINT, interrupt);
  (void)signal(SIGTERM, interrupt);

  double wanted = sino_option_or(options, COUNT, INFINITY), printed = 0;
  double end_us = (double)g_get_monotonic_time() + 1e6 * sino_option_or(options, TIMEOUT, INFINITY);
  while (printed < wanted && !interrupted && (double)g_get_monotonic_time() < end_us) {
    g_autoptr(JsonObject) message = sino_subscriber_receive(subscriber, 100);
    if (!message)
      continue;
    g_autofree char *line = sino_json_print(message, FALSE);
    g_print("%s\n", line);
    if (fflush(stdout) != 0)
      return true; /* main() reports it */
    printed++;
  }
  return printed == wanted || isinf(wanted) || interrupted ||
         SINO_FAIL(error, "%s: only %.0f of %.0f messages came in time.", endpoint, printed,
                   wanted);
}
